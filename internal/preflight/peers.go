package preflight

import (
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// mayUse reports whether a place has a tool, leaving out one that its component
// is known to need only in another mode, or only to clean up.
func mayUse(place *verify.Checker, tool string) bool {
	if _, found := place.Loader.LookPath(tool); !found {
		return false
	}
	names := func(need catalog.Need) bool {
		return need.Kind == catalog.Program && slices.Contains(need.Choice(), tool)
	}
	matters := func(need catalog.Need) bool { return names(need) && need.Severity.Level() != finding.Note }
	known := false
	for _, component := range place.Running {
		if slices.ContainsFunc(component.NeedsIn(component.Mode), matters) {
			return true
		}
		known = known || slices.ContainsFunc(component.NeedsIn(""), names)
	}
	return !known
}

// CheckPeers finds copies of a tool that cannot share one kernel's state, among
// the node's own and those of images or containers in its network namespace.
func (n *Node) CheckPeers(places ...*verify.Checker) {
	for _, tool := range n.Catalog.Tools {
		pairs := slices.DeleteFunc(slices.Clone(tool.BadVersions), func(bad catalog.BadVersion) bool { return bad.Beside == kubever.Range{} })
		if len(pairs) == 0 {
			continue
		}
		users := slices.DeleteFunc(append(slices.Clone(places), n.Checker), func(place *verify.Checker) bool { return !mayUse(place, tool.Name) })
		for _, place := range users {
			for _, peer := range users {
				if place != peer && place != n.Checker {
					checkPair(place, peer, tool.Name, pairs)
				}
			}
		}
	}
}

func checkPair(place, peer *verify.Checker, tool string, pairs []catalog.BadVersion) {
	// A checker compares a tool with its host's, so the peer stands in for that.
	trial := verify.New("", place.Loader, place.Catalog, place.Mend)
	trial.Host = peer
	trial.Require(place.Loader, verify.Demand{Names: []string{tool}, Severity: finding.Warning})
	_, findings := trial.Result()
	other, _ := peer.Result()
	for _, f := range findings {
		if slices.ContainsFunc(pairs, func(bad catalog.BadVersion) bool { return strings.HasSuffix(f.Message, bad.Why) }) {
			f.Evidence = append(f.Evidence, "the other copy is that of "+other.Name)
			place.Add(f)
		}
	}
}
