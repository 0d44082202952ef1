package servergates

import (
	"slices"

	"github.com/kubeneeds/kubeneeds/internal/history"
)

// Align returns the settings that give a component's named gates the servers' state,
// and the gates that differ but must stay. The component still starts with them: a gate
// brings along those that it needs, and takes down those that need it.
func (s *State) Align(own history.Table, names []string) (settings map[string]bool, stuck []string) {
	fixed := map[string]bool{}
	for name, span := range own {
		if span.Locked && span.Default {
			for _, need := range own.WithNeeds(name) {
				fixed[need] = true
			}
		}
	}
	settings = map[string]bool{}
	for _, name := range names {
		related := []string{history.Spelling(name)}
		if on := s.Gate(name).Enabled; on != nil && *on {
			related = own.WithNeeds(related[0])
		}
		for _, name := range related {
			span, known := own[name]
			switch on := s.Gate(name).Enabled; {
			case !known || on == nil || *on == span.Default:
			case span.Locked || fixed[name]:
				stuck = append(stuck, name)
			default:
				settings[name] = *on
			}
		}
	}
	own.Settle(settings)
	return settings, slices.Compact(slices.Sorted(slices.Values(stuck)))
}
