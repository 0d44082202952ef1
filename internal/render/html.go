package render

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/kubeneeds/kubeneeds/finding"
)

//go:embed report.html
var pageTemplate string

type htmlPage struct {
	*finding.Report
	Options
	Verdict  string
	Tone     finding.Severity
	Sections []htmlSection
}

type htmlSection struct {
	*section
	Blocks []htmlBlock
	Rules  []finding.Rule
	Rows   []gridRow
}

type htmlBlock struct {
	finding.Finding
	Reach, Also string
	Tree        *branch
}

// branch is a link of a chain of needs.
type branch struct {
	Name string
	Next *branch
}

// gridRow is the members of a group whose findings are alike.
type gridRow struct {
	Label string
	Names []string
	Cells []finding.Severity
}

// HTML writes one page that needs no other file.
func HTML(w io.Writer, report *finding.Report, options Options) error {
	page := htmlPage{Report: report, Options: options, Verdict: verdict(report.Summary), Tone: "ok"}
	for _, severity := range []finding.Severity{finding.Unknown, finding.Warning, finding.Error} {
		if report.Fails(severity) {
			page.Tone = severity
		}
	}
	for _, s := range sections(report, true) {
		laid := htmlSection{section: s}
		for _, c := range s.Causes {
			block := htmlBlock{Finding: c.lead(), Reach: s.Reach(c), Also: abridge(c.subjects()[1:], 100)}
			for _, name := range slices.Backward(block.Chain) {
				block.Tree = &branch{name, block.Tree}
			}
			laid.Blocks = append(laid.Blocks, block)
		}
		if s.IsGroup {
			laid.Rules, laid.Rows = grid(s)
		}
		page.Sections = append(page.Sections, laid)
	}
	parsed, err := template.New("report").Funcs(template.FuncMap{"text": Printable, "count": Count}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return parsed.Execute(w, page)
}

// grid folds members that are alike into one row, and puts the rarest rows first.
func grid(s *section) (rules []finding.Rule, rows []gridRow) {
	worst := map[string]map[finding.Rule]finding.Severity{}
	for _, c := range s.Causes {
		for _, f := range c {
			if !slices.Contains(rules, f.Rule) {
				rules = append(rules, f.Rule)
			}
			if worst[f.Target] == nil {
				worst[f.Target] = map[finding.Rule]finding.Severity{}
			}
			worst[f.Target][f.Rule] = cmp.Or(worst[f.Target][f.Rule], f.Severity) // causes come gravest first
		}
	}
	position := map[string]int{}
	for _, member := range s.Members {
		cells := make([]finding.Severity, len(rules))
		for i, rule := range rules {
			cells[i] = cmp.Or(worst[member.Name][rule], "ok")
			if member.Checked == 0 && cells[i] == "ok" {
				cells[i] = finding.Unknown
			}
		}
		key := fmt.Sprint(cells)
		if _, seen := position[key]; !seen {
			position[key] = len(rows)
			rows = append(rows, gridRow{Cells: cells})
		}
		rows[position[key]].Names = append(rows[position[key]].Names, member.Name)
	}
	for i, row := range rows {
		rows[i].Label = abridge(row.Names, 1)
	}
	slices.SortStableFunc(rows, func(a, b gridRow) int { return len(a.Names) - len(b.Names) })
	return rules, rows
}
