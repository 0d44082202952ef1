package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

// Server is the API server that manifests are meant for.
type Server struct {
	Version kubever.Version
	// Gates holds the gates whose state is known not to be a guess; the rest are at their defaults.
	Gates map[string]bool
	// Upgrading is set if components will move to Version, whatever their images say.
	Upgrading bool
	// Client is nil for a server on paper.
	Client *kube.Client
}

func (s *Server) enabled(gate string) bool { return history.At(gate, s.Version).Under(gate, s.Gates) }

// toEnable returns the settings that turn a gate on, with those that it needs.
func (s *Server) toEnable(gate string) string {
	settings := map[string]bool{}
	for _, name := range history.TableOf(s.Version).WithNeeds(gate) {
		if !s.enabled(name) {
			settings[name] = true
		}
	}
	return history.FormatSettings(settings)
}

func (c *checker) checkAgainstServer(o *Object, p *pod) {
	c.checkConfiguredGates(o, p)
	if c.Server == nil {
		return
	}
	if versions, builtIn := history.Served(o.APIVersion, o.Kind); builtIn && !versions.Contains(c.Server.Version) {
		c.addUnserved(o, "it is served "+versions.String())
		return
	}
	for _, use := range c.disabledUses(o, p) {
		c.addGated(o, use, use.isRejectedBy(c.Server.Version))
	}
}

func (c *checker) addUnserved(o *Object, evidence ...string) {
	f := finding.Finding{
		Rule:     finding.UnservedAPI,
		Severity: finding.Error,
		Missing:  o.APIVersion + " " + o.Kind,
		Evidence: evidence,
		Message:  fmt.Sprintf("Kubernetes %s does not serve %s %s", c.Server.Version.Series(), o.APIVersion, o.Kind),
		Fix:      "install its CRD or turn its API on, or leave the object out",
	}
	if successor := history.Successor(o.Kind, c.Server.Version); successor != "" && successor != o.APIVersion {
		f.Fix = "convert it to " + successor
	}
	c.add(o, cmp.Or(child(o.Node, "apiVersion"), o.Node), f)
}

// gatedUse is a use of a field whose gate is off.
type gatedUse struct {
	history.Field
	history.Use
}

func (u gatedUse) isRejectedBy(server kubever.Version) bool {
	return u.Rejected || u.RejectedIn != nil && u.RejectedIn.Contains(server) ||
		slices.ContainsFunc(u.RejectedWith, func(key string) bool { return child(u.Parent, key) != nil })
}

// isWithin reports whether a field's path is outer or lies below it.
func isWithin(field, outer string) bool {
	rest, ok := strings.CutPrefix(field, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (c *checker) disabledUses(o *Object, p *pod) []gatedUse {
	kind, spec, prefix := o.Kind, child(o.Node, "spec"), "spec"
	if p != nil {
		kind, spec, prefix = "Pod", p.spec, p.path
	}
	var uses []gatedUse
	for _, field := range history.Fields() {
		if field.Kind != kind || !field.Versions.Contains(c.Server.Version) || c.Server.enabled(field.Gate) {
			continue
		}
		if field.Within != "" && !c.Server.enabled(field.Within) {
			continue
		}
		for _, use := range field.Uses(spec, child) {
			use.Path = prefix + "." + use.Path
			// What lies inside a dropped field is never validated.
			if !slices.ContainsFunc(uses, func(outer gatedUse) bool { return isWithin(use.Path, outer.Path) }) {
				uses = append(uses, gatedUse{field, use})
			}
		}
	}
	return uses
}

func (c *checker) addGated(o *Object, u gatedUse, rejected bool, evidence ...string) {
	version := c.Server.Version
	f := finding.Finding{Rule: finding.DroppedField, Severity: finding.Error, Missing: u.Gate}
	what, verb := u.Path, "silently drops"
	if u.IsValue() {
		what += ": " + u.Value.Value
	}
	for _, key := range slices.Sorted(maps.Keys(u.Beside)) {
		what += fmt.Sprintf(" beside %s: %s", key, u.Beside[key])
	}
	if rejected {
		f.Rule, verb = finding.RejectedField, "rejects"
	}
	f.Message = fmt.Sprintf("Kubernetes %s %s %s, as feature gate %s is off", version.Series(), verb, what, u.Gate)
	state := u.Gate + " is not yet on by default in any known version"
	if from := history.OnFrom(u.Gate); !from.IsZero() {
		state = fmt.Sprintf("%s is on by default from %s", u.Gate, from.Series())
	}
	f.Evidence = append([]string{state}, evidence...)
	f.Fix = "start the API server with --feature-gates=" + c.Server.toEnable(u.Gate) + ", or do without the field"
	if !history.At(u.Gate, version).Exists {
		f.Message = fmt.Sprintf("Kubernetes %s %s %s, which came with feature gate %s", version.Series(), verb, what, u.Gate)
		f.Fix = "upgrade the cluster, or do without the field"
		if !rejected {
			f.Evidence = append(f.Evidence, "with strict field validation, as in kubectl, the server refuses the object instead")
		}
	}
	if change := replace(u.Value, u.Downgrade); u.Downgrade != "" && change.isPossible(o.Node) {
		f.Fix = c.propose(o, fmt.Sprintf("use %s in place of %s, which loses this: %s", u.Downgrade, u.Value.Value, u.Loses), change)
	}
	c.add(o, u.Value, f)
}
