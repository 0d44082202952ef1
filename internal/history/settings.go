package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

// Problem says why a component of version v would not start with a setting, or returns "".
func Problem(gate string, on bool, v kubever.Version) string {
	switch status := At(gate, v); {
	case gate == "AllAlpha" || gate == "AllBeta", status.Exists && (!status.Locked || status.Default == on):
		return ""
	case status.Exists:
		return fmt.Sprintf("feature gate %s is locked to %t in %s", gate, status.Default, v.Series())
	case status.Stage == "removed":
		return fmt.Sprintf("feature gate %s was removed after %s, so %s does not know it", gate, status.Versions.To.Series(), v.Series())
	case Spelling(gate) != gate:
		return fmt.Sprintf("feature gate %s is spelt %s", gate, Spelling(gate))
	case !status.Known && v.Compare(Newest()) > 0:
		return ""
	}
	return fmt.Sprintf("feature gate %s is not known to %s", gate, v.Series())
}

// Fault is a setting with which a component does not start.
type Fault struct{ Gate, Problem, Fix string }

// Faults returns those of some settings, for a component of version v.
func Faults(settings map[string]bool, v kubever.Version) []Fault {
	var faults []Fault
	valid := maps.Clone(settings)
	for _, gate := range slices.Sorted(maps.Keys(settings)) {
		if problem := Problem(gate, settings[gate], v); problem != "" {
			faults = append(faults, Fault{gate, problem, "remove " + gate + " from the feature gates"})
			delete(valid, gate)
		}
	}
	for _, conflict := range TableOf(v).Conflicts(valid) {
		fault := Fault{conflict.On, fmt.Sprintf("in %s, %s", v.Series(), conflict), "set " + conflict.Off + "=true"}
		if _, chosen := valid[conflict.Off]; chosen {
			fault.Gate = conflict.Off
		}
		if !At(conflict.On, v).Locked {
			fault.Fix += ", or " + conflict.On + "=false"
		}
		faults = append(faults, fault)
	}
	return faults
}

// ParseSettings reads the value of a --feature-gates flag.
func ParseSettings(text string) (map[string]bool, error) {
	settings := map[string]bool{}
	for pair := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' }) {
		name, value, _ := strings.Cut(pair, "=")
		on, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(value)))
		if err != nil {
			return settings, fmt.Errorf("%q is not NAME=true or NAME=false", pair)
		}
		settings[strings.TrimPrefix(strings.TrimSpace(name), "kube:")] = on
	}
	return settings, nil
}

// allOfStage holds the gates that set all others of a stage.
var allOfStage = map[string]string{"alpha": "AllAlpha", "beta": "AllBeta"}

// Under reports whether the gate with this span is on under some settings.
func (s Span) Under(gate string, settings map[string]bool) bool {
	for _, name := range []string{gate, allOfStage[s.Stage]} {
		if on, chosen := settings[name]; chosen {
			return on
		}
	}
	return s.Default
}

// Table is the gates that one component has.
type Table map[string]Span

// TableOf returns the gates of a version's core components.
func TableOf(v kubever.Version) Table {
	table := Table{}
	for name := range load().Gates {
		if status := At(name, v); status.Exists {
			table[name] = status.Span
		}
	}
	return table
}

// Conflict is a gate that is on, and one that it needs that is off.
type Conflict struct{ On, Off string }

func (c Conflict) String() string {
	return fmt.Sprintf("feature gate %s is on and needs %s, which is off", c.On, c.Off)
}

// Conflicts returns what keeps a component from starting with some settings.
func (t Table) Conflicts(settings map[string]bool) []Conflict {
	var conflicts []Conflict
	for name, span := range t {
		for _, need := range span.Needs {
			if needed, known := t[need]; known && span.Under(name, settings) && !needed.Under(need, settings) {
				conflicts = append(conflicts, Conflict{name, need})
			}
		}
	}
	slices.SortFunc(conflicts, func(a, b Conflict) int { return cmp.Or(cmp.Compare(a.On, b.On), cmp.Compare(a.Off, b.Off)) })
	return conflicts
}

// Settle adds to settings until they have no conflict: it turns off each gate that needs one that is off.
func (t Table) Settle(settings map[string]bool) {
	for conflicts := t.Conflicts(settings); len(conflicts) > 0; conflicts = t.Conflicts(settings) {
		settings[conflicts[0].On] = false
	}
}

// WithNeeds returns a gate and all that it needs, directly or not.
func (t Table) WithNeeds(gate string) []string {
	all := []string{gate}
	for i := 0; i < len(all); i++ {
		for _, need := range t[all[i]].Needs {
			if !slices.Contains(all, need) {
				all = append(all, need)
			}
		}
	}
	return all
}

// FormatSettings writes the value of a --feature-gates flag.
func FormatSettings(settings map[string]bool) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		pairs = append(pairs, fmt.Sprintf("%s=%t", name, settings[name]))
	}
	return strings.Join(pairs, ",")
}
