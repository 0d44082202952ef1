package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Server is an API server on paper.
type Server struct {
	Version kubever.Version
	// Gates holds the gates whose state is known not to be a guess; the rest are at their defaults.
	Gates map[string]bool
	// Upgrading is set if components will move to Version, whatever their images say.
	Upgrading bool
}

func (s *Server) enabled(gate string) bool {
	status := history.At(gate, s.Version)
	on, chosen := s.Gates[gate]
	if all, ok := s.Gates[map[string]string{"alpha": "AllAlpha", "beta": "AllBeta"}[status.Stage]]; ok && !chosen {
		return all
	}
	return on && chosen || !chosen && status.Default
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
		c.addGated(o, use, use.isRejected())
	}
}

func (c *checker) addUnserved(o *Object, evidence ...string) {
	f := finding.Finding{
		Rule: finding.UnservedAPI, Severity: finding.Error, Missing: o.APIVersion + " " + o.Kind, Evidence: evidence,
		Message: fmt.Sprintf("Kubernetes %s does not serve %s %s", c.Server.Version.Series(), o.APIVersion, o.Kind), Fix: "install its CRD or turn its API on, or leave the object out",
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

func (u gatedUse) isRejected() bool {
	return u.Rejected || slices.ContainsFunc(u.RejectedWith, func(key string) bool { return child(u.Parent, key) != nil })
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
		for _, use := range field.Uses(spec, child) {
			use.Path = prefix + "." + use.Path
			// What lies inside a dropped field is never validated.
			if !slices.ContainsFunc(uses, func(outer gatedUse) bool { return strings.HasPrefix(use.Path, outer.Path) }) {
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
	if u.Values != nil {
		what += ": " + u.Value.Value
	}
	if rejected {
		f.Rule, verb = finding.RejectedField, "rejects"
	}
	f.Message = fmt.Sprintf("Kubernetes %s %s %s, as feature gate %s is off", version.Series(), verb, what, u.Gate)
	state := u.Gate + " is not yet on by default in any known version"
	if from := history.OnFrom(u.Gate); !from.IsZero() {
		state = fmt.Sprintf("%s is on by default from %s", u.Gate, from.Series())
	}
	f.Evidence, f.Fix = append([]string{state}, evidence...), "start the API server with --feature-gates="+u.Gate+"=true, or do without the field"
	if !history.At(u.Gate, version).Exists {
		f.Message, f.Fix = fmt.Sprintf("Kubernetes %s %s %s, which came with feature gate %s", version.Series(), verb, what, u.Gate), "upgrade the cluster, or do without the field"
		if !rejected {
			f.Evidence = append(f.Evidence, "with strict field validation, as in kubectl, the server refuses the object instead")
		}
	}
	if change := replace(u.Value, u.Downgrade); u.Downgrade != "" && change.isPossible(o.Node) {
		f.Fix = c.propose(o, fmt.Sprintf("use %s in place of %s, which loses this: %s", u.Downgrade, u.Value.Value, u.Loses), change)
	}
	c.add(o, u.Value, f)
}

// coreComponent matches the programs whose gates are Kubernetes' own.
var coreComponent = regexp.MustCompile(`^(kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy|kubelet)(-amd64|-arm64)?$`)

// ImageVersion returns the Kubernetes version in an image's tag, or zero.
func ImageVersion(image string) kubever.Version {
	image, _, _ = strings.Cut(image, "@")
	tag := image[strings.LastIndexByte(image, ':')+1:]
	version, _ := kubever.ParseKubernetes(tag)
	// A Go pseudo-version names the release before it, and a low minor is the vendor's own.
	if isPseudo, _ := regexp.MatchString(`[-.]\d{14}-`, tag); isPseudo || version.Minor < 16 {
		return kubever.Version{}
	}
	return version
}

func (c *checker) checkConfiguredGates(o *Object, p *pod) {
	var target kubever.Version
	if c.Server != nil {
		target = c.Server.Version
	}
	if gates := child(o.Node, "featureGates"); gates != nil && (o.Kind == "KubeletConfiguration" || o.Kind == "KubeProxyConfiguration") {
		var settings map[string]bool
		if gates.Decode(&settings) == nil {
			c.checkSettings(o, gates, settings, target)
		}
	}
	if p == nil {
		return
	}
	for _, container := range p.containers {
		words := strings.Fields(strings.Join(container.commandLine(), " "))
		name, _, _ := strings.Cut(path.Base(text(container.node, "image")), ":")
		if !slices.ContainsFunc(append(slices.Clip(words), name), func(word string) bool { return coreComponent.MatchString(path.Base(word)) && word[0] != '-' }) {
			continue
		}
		version := cmp.Or(ImageVersion(text(container.node, "image")), target)
		if c.Server != nil && c.Server.Upgrading {
			version = target
		}
		for i := range words {
			if value, ok := verify.FlagValue(words[i:min(i+2, len(words))], "--feature-gates"); ok && strings.HasPrefix(words[i], "--feature-gates") {
				settings, _ := history.ParseSettings(strings.Trim(value, `"'`))
				c.checkSettings(o, cmp.Or(child(container.node, "args"), child(container.node, "command")), settings, version)
			}
		}
	}
}

func (c *checker) checkSettings(o *Object, at *yaml.Node, settings map[string]bool, version kubever.Version) {
	for _, gate := range slices.Sorted(maps.Keys(settings)) {
		if problem := history.Problem(gate, settings[gate], version); problem != "" && !version.IsZero() {
			if i := slices.IndexFunc(at.Content, func(n *yaml.Node) bool { return strings.Contains(n.Value, gate) }); i >= 0 {
				at = at.Content[i]
			}
			c.add(o, at, finding.Finding{
				Rule: finding.InvalidGate, Severity: finding.Error, Missing: gate, Message: problem + "; the component will not start", Fix: "remove " + gate + " from the feature gates",
			})
		}
	}
}
