package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
)

// section is one target, or one group of them, with its findings by cause.
type section struct {
	Title   string
	Facts   []finding.Fact
	Causes  []cause
	Members []finding.Target
	IsGroup bool
}

func sections(report *finding.Report, withNotes bool) []*section {
	var all []*section
	byTitle, byTarget := map[string]*section{}, map[string]*section{}
	for _, target := range report.Targets {
		title := cmp.Or(target.Group, target.Name)
		if byTitle[title] == nil {
			byTitle[title] = &section{Title: title, Facts: target.Facts, IsGroup: target.Group != ""}
			all = append(all, byTitle[title])
		}
		byTarget[target.Name] = byTitle[title]
		byTitle[title].Members = append(byTitle[title].Members, target)
	}
	findings := map[*section][]finding.Finding{}
	for _, f := range report.Findings {
		if withNotes || f.Severity != finding.Note {
			findings[byTarget[f.Target]] = append(findings[byTarget[f.Target]], f)
		}
	}
	for _, s := range all {
		s.Causes = groupByCause(findings[s])
		if s.IsGroup {
			s.Title = fmt.Sprintf("%s (%d)", s.Title, len(s.Members))
			s.Facts = compareFacts(s.Members)
			slices.SortStableFunc(s.Causes, func(a, b cause) int { return gravity(b.lead().Severity) - gravity(a.lead().Severity) })
		}
	}
	return all
}

func gravity(s finding.Severity) int {
	return slices.Index([]finding.Severity{"", finding.Note, finding.Unknown, finding.Warning, finding.Error}, s)
}

// compareFacts gives each fact's usual value, and names the targets that differ.
func compareFacts(targets []finding.Target) []finding.Fact {
	const mostValues = 4
	var names []string
	holders := map[string]map[string][]string{}
	for _, target := range targets {
		for _, fact := range target.Facts {
			if holders[fact.Name] == nil {
				names = append(names, fact.Name)
				holders[fact.Name] = map[string][]string{}
			}
			holders[fact.Name][fact.Value] = append(holders[fact.Name][fact.Value], target.Name)
		}
	}
	var facts []finding.Fact
	for _, name := range names {
		by := holders[name]
		values := slices.SortedFunc(maps.Keys(by), func(a, b string) int { return cmp.Or(len(by[b])-len(by[a]), cmp.Compare(a, b)) })
		parts := values[:1:1]
		for _, value := range values[1:min(len(values), mostValues)] {
			parts = append(parts, fmt.Sprintf("%s on %s", value, abridge(by[value], 3)))
		}
		if len(values) > mostValues {
			parts = append(parts, Count(len(values)-mostValues, "other value"))
		}
		facts = append(facts, finding.Fact{Name: name, Value: strings.Join(parts, "; but ")})
	}
	return facts
}

// Reach words which members of a group a cause affects, so that the odd one out is plain.
func (s *section) Reach(c cause) string {
	affected := c.distinct(func(f finding.Finding) string { return f.Target })
	switch spared := len(s.Members) - len(affected); {
	case !s.IsGroup:
		return ""
	case spared == 0 && len(affected) > 1:
		return fmt.Sprintf("all %d", len(affected))
	case len(affected) == 1:
		return "only " + affected[0]
	case spared <= 3 && spared < len(affected):
		hit := map[string]bool{}
		for _, name := range affected {
			hit[name] = true
		}
		var rest []string
		for _, member := range s.Members {
			if !hit[member.Name] {
				rest = append(rest, member.Name)
			}
		}
		return "all but " + strings.Join(rest, ", ")
	}
	return fmt.Sprintf("%d of %d: %s", len(affected), len(s.Members), abridge(affected, 8))
}

func abridge(names []string, shown int) string {
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// details words all of a finding but its message, a line each.
func details(f finding.Finding) []string {
	lines := []string{"at: " + f.Subject + ", in " + f.Target}
	if len(f.Chain) > 1 {
		lines = append(lines, "chain: "+strings.Join(f.Chain, " -> "))
	}
	lines = append(lines, f.Evidence...)
	if f.Fix != "" {
		lines = append(lines, "fix: "+f.Fix)
	}
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return lines
}
