package render

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
)

// cause is the findings that one fault gives rise to. The first of them is the
// one that tells the most.
type cause []finding.Finding

func (c cause) lead() finding.Finding { return c[0] }

// groupByCause keeps the order in which causes first appear.
func groupByCause(findings []finding.Finding) []cause {
	type key struct {
		rule     finding.Rule
		severity finding.Severity
		what     string
	}
	var causes []cause
	position := map[key]int{}
	for _, f := range findings {
		k := key{f.Rule, f.Severity, cmp.Or(f.Missing, strings.TrimPrefix(f.Message, path.Base(f.Subject)))}
		i, seen := position[k]
		if !seen {
			i, causes = len(causes), append(causes, nil)
			position[k] = i
		}
		causes[i] = append(causes[i], f)
	}
	for _, c := range causes {
		slices.SortStableFunc(c, func(a, b finding.Finding) int { return len(b.Evidence) - len(a.Evidence) })
	}
	return causes
}

// distinct returns the different values of a field, in order.
func (c cause) distinct(field func(finding.Finding) string) []string {
	var values []string
	seen := map[string]bool{}
	for _, f := range c {
		if value := field(f); !seen[value] {
			seen[value], values = true, append(values, value)
		}
	}
	return values
}

func (c cause) subjects() []string {
	return c.distinct(func(f finding.Finding) string {
		if f.Line > 0 {
			return fmt.Sprintf("%s (line %d)", f.Subject, f.Line)
		}
		return f.Subject
	})
}

// verdict is a report's one-line result.
func verdict(s finding.Summary) string {
	var parts []string
	for _, tally := range []struct {
		n    int
		noun string
	}{{s.Error, "error"}, {s.Warning, "warning"}, {s.Unknown, "unknown"}} {
		if tally.n > 0 {
			parts = append(parts, Count(tally.n, tally.noun))
		}
	}
	if len(parts) == 0 {
		return "No problems in " + Count(s.Checked, "check")
	}
	return strings.Join(parts, ", ") + " in " + Count(s.Checked, "check")
}
