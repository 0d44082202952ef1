package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/gobin"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

// Instance is a component at one version, perhaps with its binary at hand.
type Instance struct {
	*Component
	// Version is zero if it is not known.
	Version kubever.Version
	// Remark is set if the entries of another version stand in.
	Remark string

	binary *gobin.Binary
	// entries is the version whose entries apply; zero stands for the newest.
	entries kubever.Version
}

// Instance returns a component at a version. If that is zero, it is taken from
// binary, which may be nil.
func (c *Catalog) Instance(component *Component, version kubever.Version, binary *gobin.Binary) Instance {
	if !component.FollowsKubernetes {
		version = kubever.Version{}
	}
	if version.IsZero() && binary != nil {
		version = versionOf(component, binary)
	}
	i := Instance{Component: component, Version: version, binary: binary, entries: version}
	if !component.FollowsKubernetes {
		return i
	}
	switch known := c.Kubernetes; {
	case version.IsZero():
		i.entries = known.To
		i.Remark = fmt.Sprintf("the version is not known, so the entries for %s are used", known.To)
	case version.Compare(known.To) > 0:
		i.entries = known.To
		i.Remark = fmt.Sprintf("%s is newer than the catalog, so the entries for %s are used", version, known.To)
	case version.Compare(known.From) < 0:
		i.entries = known.From
		i.Remark = fmt.Sprintf("%s is older than the catalog, so the entries for %s are used", version, known.From)
	}
	return i
}

func versionOf(component *Component, binary *gobin.Binary) kubever.Version {
	candidates := append(slices.Clone(binary.Versions), binary.Version())
	if component.FollowsKubernetes {
		// A distribution stamps its own version too; its Kubernetes module settles it.
		candidates = slices.Insert(candidates, 0, binary.Modules["k8s.io/kubernetes"])
	}
	for _, text := range candidates {
		if v, err := kubever.Parse(text); err == nil && (v.Major == 1 || !component.FollowsKubernetes) {
			return v
		}
	}
	return kubever.Version{}
}

// Title returns the name with the version, such as "kube-proxy v1.31.4".
func (i Instance) Title() string {
	if i.Version.IsZero() {
		return i.Name
	}
	return i.Name + " v" + i.Version.String()
}

// Within reports whether the instance is in a range of versions.
func (i Instance) Within(r kubever.Range) bool {
	if i.entries.IsZero() {
		return r.To.IsZero()
	}
	return r.Contains(i.entries)
}

// AvailableModes returns the modes of this version, the default first.
func (i Instance) AvailableModes() []string {
	return slices.DeleteFunc(i.ModeNames(), func(name string) bool { return !i.Within(i.Mode(name).Versions) })
}

// CheckMode refuses a mode that this version lacks.
func (i Instance) CheckMode(name string) error {
	switch mode := i.Mode(name); {
	case name == "" || len(i.Modes) == 0:
		return nil
	case mode == nil:
		return fmt.Errorf("%s has no mode %q (valid: %s)", i.Name, name, strings.Join(i.AvailableModes(), ", "))
	case !i.Within(mode.Versions):
		valid := strings.Join(i.AvailableModes(), ", ")
		return fmt.Errorf("%s has no %s mode, which exists %s (valid: %s)", i.Title(), mode.Name, mode.Versions, valid)
	}
	return nil
}

// NeedsIn returns the needs of a mode, or of every mode for "", whatever the
// features. Each has its place filled in, and only the modes that exist.
func (i Instance) NeedsIn(mode string) []Need {
	var needs []Need
	available := i.AvailableModes()
	for _, need := range i.Needs {
		holds := i.Within(need.Versions)
		if len(need.Signature) > 0 && i.binary != nil && i.binary.Has("runtime") {
			holds = slices.ContainsFunc(need.Signature, func(name string) bool {
				name, negated := strings.CutPrefix(name, "!")
				return i.binary.Has(name) != negated
			})
		}
		if len(need.Modes) > 0 {
			need.Modes = slices.DeleteFunc(slices.Clone(need.Modes), func(m string) bool { return !slices.Contains(available, m) })
			holds = holds && len(need.Modes) > 0 && (mode == "" || slices.Contains(need.Modes, strings.ToLower(mode)))
		}
		if holds {
			needs = append(needs, i.Placed(need))
		}
	}
	return needs
}

// Placed returns the need with its place filled in.
func (c *Component) Placed(need Need) Need {
	if need.Kind == Program || need.Kind == Plugin || need.Kind == Mount {
		need.Where = cmp.Or(need.Where, c.Place)
	}
	need.Where = cmp.Or(need.Where, Host)
	return need
}

// Enabled returns the features that are on: the default ones, those chosen, and
// those implied by a program for which present, which may be nil, is true.
func (c *Component) Enabled(chosen []string, present func(program string) bool) map[string]bool {
	enabled := map[string]bool{"": true}
	for _, f := range c.Features {
		enabled[f.Name] = f.Default || slices.ContainsFunc(chosen, func(name string) bool { return strings.EqualFold(name, f.Name) }) ||
			f.ImpliedBy != "" && present != nil && present(f.ImpliedBy)
	}
	return enabled
}

// When words the need's modes and feature; it is empty if there are none.
func (n Need) When() string {
	var parts []string
	if len(n.Modes) > 0 {
		parts = append(parts, "in "+strings.Join(n.Modes, " or ")+" mode")
	}
	if n.Feature != "" {
		parts = append(parts, "with "+n.Feature)
	}
	return strings.Join(parts, " ")
}

// Reasons words who has the need and what happens without it, as evidence.
func (n Need) Reasons(who string) []string {
	verb := "needs"
	if n.Kind == Program {
		verb = "runs"
	}
	first := strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s", who, verb, n.Choice(), n.When())), " ")
	if n.Why != "" {
		first += ": " + n.Why
	}
	if n.Source != "" {
		first += " (" + n.Source + ")"
	}
	if n.Without == "" {
		return []string{first}
	}
	return []string{first, "without it: " + n.Without}
}
