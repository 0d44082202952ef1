package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
)

var severityStyles = map[finding.Severity]style{finding.Error: red, finding.Warning: yellow, finding.Unknown: blue, finding.Note: dim}

// Text writes a report for people: one block for each cause.
func Text(w io.Writer, report *finding.Report, options Options) error {
	p := &page{Options: options}
	for _, s := range sections(report, options.Verbose) {
		p.item(0, plain, "", bold, s.Title)
		p.facts(s.Facts)
		p.WriteString("\n")
		for _, c := range s.Causes {
			p.cause(c, s.Reach(c))
		}
	}
	if options.Verbose && len(report.Ignored) > 0 {
		for _, f := range report.Ignored {
			p.item(0, dim, "ignored  ", plain, fmt.Sprintf("%s (%s)", f.Message, f.Reason))
		}
		p.WriteString("\n")
	}
	p.summary(report.Summary)
	return p.flush(w)
}

func (p *page) facts(facts []finding.Fact) {
	width := 0
	for _, fact := range facts {
		width = max(width, len(fact.Name))
	}
	for _, fact := range facts {
		value := fact.Value
		if fact.Source != "" {
			value += " (" + fact.Source + ")"
		}
		p.item(2, dim, fmt.Sprintf("%-*s  ", width, fact.Name), plain, value)
	}
}

func (p *page) cause(c cause, reach string) {
	f := c.lead()
	p.item(2, severityStyles[f.Severity], string(f.Severity)+": ", bold, f.Message)
	if reach != "" {
		p.item(4, dim, "on     ", bold, reach)
	}
	switch {
	case len(f.Chain) > 1 && f.Line == 0:
		p.item(4, dim, "chain  ", plain, strings.Join(slices.Concat([]string{f.Subject}, f.Chain[1:]), " -> "))
	case f.Line > 0:
		p.item(4, dim, "at     ", plain, fmt.Sprintf("%s:%d, %s", f.File, f.Line, f.Subject))
	case !strings.Contains(f.Message, f.Subject):
		p.item(4, dim, "at     ", plain, f.Subject)
	}
	if others := c.subjects()[1:]; len(others) > 0 {
		shown := 8
		if p.Verbose {
			shown = len(others)
		}
		p.item(4, dim, "also   ", plain, abridge(others, shown))
	}
	label := "why    "
	for _, line := range f.Evidence {
		p.item(4, dim, label, plain, line)
		label = "       "
	}
	if f.Fix != "" {
		p.item(4, dim, "fix    ", cyan, f.Fix)
	}
	p.item(4, dim, "rule   ", dim, string(f.Rule))
	p.WriteString("\n")
}

// Brief writes one line of at most 80 bytes, which is all that
// node-problem-detector keeps.
func Brief(w io.Writer, report *finding.Report, _ Options) error {
	const limit = 80
	line := verdict(report.Summary)
	if len(report.Findings) > 0 {
		f := slices.MaxFunc(report.Findings, func(a, b finding.Finding) int { return gravity(a.Severity) - gravity(b.Severity) })
		if f.Severity != finding.Note {
			line = Printable(f.Message)
			if others := report.Summary.Error + report.Summary.Warning + report.Summary.Unknown - 1; others > 0 {
				line = fmt.Sprintf("(1 of %d) %s", others+1, line)
			}
		}
	}
	if len(line) > limit {
		line = strings.ToValidUTF8(line[:limit-3], "") + "..."
	}
	_, err := fmt.Fprintln(w, line)
	return err
}

func (p *page) summary(s finding.Summary) {
	tone := green
	switch {
	case s.Error > 0:
		tone = red
	case s.Warning+s.Unknown > 0:
		tone = yellow
	}
	var asides []string
	if s.Note > 0 {
		asides = append(asides, Count(s.Note, "note"))
	}
	if s.Ignored > 0 {
		asides = append(asides, fmt.Sprintf("%d ignored", s.Ignored))
	}
	line := verdict(s)
	if len(asides) > 0 && !p.Verbose {
		line += " (" + strings.Join(asides, ", ") + "; show with -v)"
	} else if len(asides) > 0 {
		line += " (" + strings.Join(asides, ", ") + ")"
	}
	p.item(0, plain, "", tone, line+".")
}
