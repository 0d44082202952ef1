package render

import (
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// Document is a title with tables and remarks, for output that is no report.
type Document struct {
	Title   string
	Tables  []Table
	Remarks []string
}

// Table is rows under a caption. Its first column holds names.
type Table struct {
	Caption string
	Header  []string
	Rows    [][]string
}

// Text writes the document for a terminal, wrapping cells to fit.
func (d Document) Text(w io.Writer, options Options) error {
	p := &page{Options: options}
	if d.Title != "" {
		p.item(0, plain, "", bold, d.Title)
		p.WriteString("\n")
	}
	for _, table := range d.Tables {
		if table.Caption != "" {
			p.item(0, plain, "", cyan, table.Caption)
		}
		p.table(table)
		p.WriteString("\n")
	}
	for _, remark := range d.Remarks {
		p.item(0, plain, "", plain, remark)
	}
	_, err := io.WriteString(w, strings.TrimRight(p.String(), "\n")+"\n")
	return err
}

const gutter = 2

func (p *page) table(t Table) {
	rows := [][]string{nil}
	for _, name := range t.Header {
		rows[0] = append(rows[0], strings.ToUpper(name))
	}
	for _, row := range t.Rows {
		rows = append(rows, nil)
		for _, cell := range row {
			rows[len(rows)-1] = append(rows[len(rows)-1], Printable(cell))
		}
	}
	widths := columnWidths(rows, p.width())
	for n, row := range rows {
		cells, height := make([][]string, len(row)), 0
		for i, cell := range row {
			cells[i] = wrap(cell, widths[i])
			height = max(height, len(cells[i]))
		}
		look := plain
		if n == 0 {
			look = dim
		}
		for line := range height {
			var text strings.Builder
			for i, cell := range cells {
				part := append(cell, make([]string, height)...)[line]
				text.WriteString(part + strings.Repeat(" ", max(1, widths[i]+gutter-utf8.RuneCountInString(part))))
			}
			p.WriteString(p.paint(look, strings.TrimRight(text.String(), " ")) + "\n")
		}
	}
}

// columnWidths narrows the widest columns until the table fits, but never below
// a column's longest word.
func columnWidths(rows [][]string, room int) []int {
	widths, least := make([]int, len(rows[0])), make([]int, len(rows[0]))
	total := gutter * (len(widths) - 1)
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
			for word := range strings.FieldsSeq(row[i]) {
				least[i] = max(least[i], utf8.RuneCountInString(word))
			}
		}
		total += widths[i]
	}
	for ; total > room; total-- {
		widest := -1
		for i, width := range widths {
			if width > least[i] && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

var markdownEscapes = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "`", "\\`", "[", `\[`, "<", "&lt;", "&", "&amp;")

// Markdown writes the document with its title at the given heading level.
func (d Document) Markdown(w io.Writer, level int) error {
	escape := func(text string) string { return markdownEscapes.Replace(Printable(text)) }
	var blocks []string
	if d.Title != "" {
		blocks = append(blocks, strings.Repeat("#", level)+" "+escape(d.Title))
	}
	for _, table := range d.Tables {
		if table.Caption != "" {
			blocks = append(blocks, "**"+escape(table.Caption)+"**")
		}
		var lines []string
		for _, row := range slices.Concat([][]string{table.Header, slices.Repeat([]string{"---"}, len(table.Header))}, table.Rows) {
			line := "|"
			for _, cell := range row {
				line += " " + escape(cell) + " |"
			}
			lines = append(lines, line)
		}
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	for _, remark := range d.Remarks {
		blocks = append(blocks, escape(remark))
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n\n")+"\n")
	return err
}
