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
	shown := map[string][]finding.Finding{}
	for _, f := range report.Findings {
		if f.Severity != finding.Note || options.Verbose {
			shown[f.Target] = append(shown[f.Target], f)
		}
	}
	for _, target := range report.Targets {
		p.item(0, plain, "", bold, target.Name)
		p.facts(target.Facts)
		p.WriteString("\n")
		for _, c := range groupByCause(shown[target.Name]) {
			p.cause(c)
		}
		delete(shown, target.Name)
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

func (p *page) cause(c cause) {
	f := c.lead()
	p.item(2, severityStyles[f.Severity], string(f.Severity)+": ", bold, f.Message)
	if len(f.Chain) > 1 {
		p.item(4, dim, "chain  ", plain, strings.Join(slices.Concat([]string{f.Subject}, f.Chain[1:]), " -> "))
	} else if f.Line > 0 {
		p.item(4, dim, "at     ", plain, fmt.Sprintf("%s:%d, %s", f.File, f.Line, f.Subject))
	} else if !strings.Contains(f.Message, f.Subject) {
		p.item(4, dim, "at     ", plain, f.Subject)
	}
	if others := c.subjects()[1:]; len(others) > 0 {
		p.item(4, dim, "also   ", plain, p.abridge(others))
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

func (p *page) abridge(names []string) string {
	const shown = 8
	if p.Verbose || len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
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
