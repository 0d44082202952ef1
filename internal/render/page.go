package render

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf8"
)

// style is an ANSI graphics code.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	blue   style = "1;34"
	cyan   style = "1;36"
)

// page builds terminal text. All that it is given is made printable.
type page struct {
	strings.Builder
	Options
}

func (p *page) width() int { return cmp.Or(p.Width, 80) }

func (p *page) paint(s style, text string) string {
	if !p.Color || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// item writes a label, then text wrapped under itself.
func (p *page) item(indent int, labelStyle style, label string, textStyle style, text string) {
	label = Printable(label)
	margin := indent + utf8.RuneCountInString(label)
	continuation, room := "", p.width()-margin
	if strings.HasPrefix(text, "kubeneeds ") {
		continuation, room = ` \`, room-2 // so that a command can be pasted
	}
	lines := wrap(Printable(text), room)
	for i, line := range lines {
		if i == 0 {
			p.WriteString(strings.Repeat(" ", indent) + p.paint(labelStyle, label))
		} else {
			p.WriteString(strings.Repeat(" ", margin))
		}
		if i < len(lines)-1 {
			line += continuation
		}
		p.WriteString(p.paint(textStyle, line) + "\n")
	}
}

func (p *page) flush(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// wrap breaks text at spaces. A word longer than the width stays whole, and so
// does a <placeholder of several words>.
func wrap(text string, width int) []string {
	lines := []string{""}
	words := strings.Split(text, " ")
	for i := 0; i < len(words); i++ {
		word := words[i]
		for n := 0; n < 6 && strings.HasPrefix(word, "<") && !strings.Contains(word, ">") && i+1 < len(words); n++ {
			i++
			word += " " + words[i]
		}
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case utf8.RuneCountInString(*last)+1+utf8.RuneCountInString(word) > width:
			lines = append(lines, word)
		default:
			*last += " " + word
		}
	}
	return lines
}
