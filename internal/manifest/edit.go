package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/textfile"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// edit changes a file's own text, so that all else stays as it was written.
type edit struct {
	// node is the scalar to replace by value, or else what to remove from parent.
	node, parent *yaml.Node
	value        string
}

func replace(scalar *yaml.Node, value string) edit { return edit{node: scalar, value: value} }

func removeItem(list, item *yaml.Node) edit { return edit{node: item, parent: list} }

func removeKey(mapping *yaml.Node, key string) edit {
	return edit{node: yamlfile.Field(mapping, key), parent: mapping}
}

// isPossible is false where a change would reach further than meant.
func (e edit) isPossible(object *yaml.Node) bool {
	var ownedBy func(node *yaml.Node) bool
	ownedBy = func(node *yaml.Node) bool {
		return node.Anchor == "" && (node == e.node || slices.ContainsFunc(node.Content, ownedBy))
	}
	if e.node == nil || !ownedBy(object) {
		return false
	}
	isSimple := e.node.Style&(yaml.LiteralStyle|yaml.FoldedStyle|yaml.TaggedStyle) == 0 && !strings.ContainsAny(e.node.Value, "\\'\"\n")
	return isSimple && e.node.Alias == nil
}

// source finds nodes in a text.
type source struct {
	text       string
	lineStarts []int
}

var lineEnd = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

func newSource(text string) source {
	s := source{text: text, lineStarts: []int{len(text) - len(strings.TrimLeft(text, "\ufeff"))}}
	for _, match := range lineEnd.FindAllStringIndex(text, -1) {
		s.lineStarts = append(s.lineStarts, match[1])
	}
	return s
}

func (s source) lineStart(line int) int {
	if line > len(s.lineStarts) {
		return len(s.text)
	}
	return s.lineStarts[line-1]
}

func (s source) start(node *yaml.Node) int {
	column := 1
	for offset := range s.text[s.lineStart(node.Line):] {
		if column == node.Column {
			return s.lineStart(node.Line) + offset
		}
		column++
	}
	return len(s.text)
}

func quoteWidth(node *yaml.Node) int {
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return 1
	}
	return 0
}

var doubleQuoted = regexp.MustCompile(`^(?s)"(\\.|[^"\\])*"`)

func (s source) end(node *yaml.Node) int {
	if node.Style == yaml.DoubleQuotedStyle {
		return s.start(node) + len(doubleQuoted.FindString(s.text[s.start(node):]))
	}
	if len(node.Content) == 0 {
		return min(len(s.text), s.start(node)+len(node.Value)+2*quoteWidth(node))
	}
	end := s.end(node.Content[len(node.Content)-1])
	if node.Style&yaml.FlowStyle != 0 {
		end += strings.IndexAny(s.text[end:], "}]") + 1
	}
	return end
}

func lastLine(node *yaml.Node) int {
	if len(node.Content) == 0 {
		return node.Line
	}
	return lastLine(node.Content[len(node.Content)-1])
}

// span is text to put in place of a range.
type span struct {
	from, to int
	text     string
}

func (s source) span(e edit) span {
	if e.parent == nil {
		return span{s.start(e.node) + quoteWidth(e.node), s.end(e.node) - quoteWidth(e.node), e.value}
	}
	siblings := e.parent.Content
	last := slices.Index(siblings, e.node)
	first := last
	if e.parent.Kind == yaml.MappingNode {
		first--
	}
	before := strings.TrimSpace(s.text[s.lineStart(siblings[first].Line):s.start(siblings[first])])
	ownsLines := e.parent.Style&yaml.FlowStyle == 0 && (before == "" || e.parent.Kind == yaml.SequenceNode)
	switch {
	case ownsLines:
		return span{from: s.lineStart(siblings[first].Line), to: s.lineStart(lastLine(e.node) + 1)}
	case first > 0:
		return span{from: s.end(siblings[first-1]), to: s.end(e.node)}
	}
	return span{from: s.start(siblings[first]), to: s.start(siblings[min(last+1, len(siblings)-1)])}
}

// Fixed returns a file with the changes that mend its findings. It is the same
// file if there are none.
func (r *Result) Fixed(file *File) (*File, error) {
	if len(r.edits[file]) == 0 {
		return file, nil
	}
	raw, err := textfile.Edit(file.Raw, func(text string) string {
		s := newSource(text)
		var spans []span
		for _, e := range r.edits[file] {
			spans = append(spans, s.span(e))
		}
		slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.from-b.from, b.to-a.to) })
		var out strings.Builder
		at := 0
		for _, change := range spans {
			if change.from >= at && change.to >= change.from {
				out.WriteString(text[at:change.from] + change.text)
				at = change.to
			}
		}
		return out.String() + text[at:]
	})
	var fixed *File
	if err == nil {
		fixed, err = Parse(file.Name, raw)
	}
	if err != nil || !r.isAsMeant(file, fixed) {
		return nil, fmt.Errorf("%s is written in a form that cannot be edited in place; it was left alone", file.Name)
	}
	return fixed, nil
}

// isAsMeant compares the edited text with the edits made on the parsed tree.
func (r *Result) isAsMeant(file, fixed *File) bool {
	var dump func(out *bytes.Buffer, node *yaml.Node, edits []edit)
	dump = func(out *bytes.Buffer, node *yaml.Node, edits []edit) {
		value := node.Value
		if i := slices.IndexFunc(edits, func(e edit) bool { return e.node == node && e.parent == nil }); i >= 0 {
			value = edits[i].value
		}
		fmt.Fprintf(out, "%d%q(", node.Kind, value)
		for i, inner := range node.Content {
			owner := inner
			if node.Kind == yaml.MappingNode {
				owner = node.Content[i|1]
			}
			if !slices.ContainsFunc(edits, func(e edit) bool { return e.parent == node && e.node == owner }) {
				dump(out, inner, edits)
			}
		}
		out.WriteString(")")
	}
	return slices.EqualFunc(file.Objects, fixed.Objects, func(before, after *Object) bool {
		var want, got bytes.Buffer
		dump(&want, before.Node, r.edits[file])
		dump(&got, after.Node, nil)
		return bytes.Equal(want.Bytes(), got.Bytes())
	})
}
