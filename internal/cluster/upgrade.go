package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/servergates"
)

func (c *checker) checkUpgrade(context.Context) error {
	to := c.UpgradeTo
	if to.IsZero() {
		return nil
	}
	_, remark := history.Nearest(to)
	c.fact("upgrade to", to.String(), remark)
	if oldest, _ := c.servers(); to.Minor > oldest.Minor+1 {
		c.add(finding.Finding{
			Rule:     finding.VersionSkew,
			Severity: finding.Error,
			Subject:  apiServer,
			Fix:      "upgrade to " + kubever.Minor(oldest.Minor+1).String() + " first",
			Message:  fmt.Sprintf("an API server may not skip a minor version, as from v%s to %s", oldest, to),
		})
	}
	chosen := c.chosenGates()
	for _, fault := range history.Faults(chosen, to) {
		if !slices.ContainsFunc(c.findings, func(f finding.Finding) bool { return f.Rule == finding.InvalidGate && f.Missing == fault.Gate }) {
			c.add(finding.Finding{
				Rule:     finding.InvalidGate,
				Severity: finding.Error,
				Subject:  apiServer,
				Missing:  fault.Gate,
				Fix:      fault.Fix,
				Message:  fmt.Sprintf("the API server has %s=%t, and %s", fault.Gate, chosen[fault.Gate], fault.Problem),
			})
		}
	}
	for _, x := range c.components {
		if known := c.Catalog.Component(x.name); known != nil && !x.version.IsZero() {
			c.compareNeeds(x, c.Catalog.Instance(known, x.version, nil), c.Catalog.Instance(known, to, nil))
		}
	}
	return nil
}

// chosenGates returns the gates that are off their defaults. They have been set,
// even where no manifest shows it.
func (c *checker) chosenGates() map[string]bool {
	chosen := map[string]bool{}
	for _, name := range c.gates.Names() {
		gate, now := c.gates.Gate(name), history.At(name, c.gates.Version)
		if gate.Enabled != nil && gate.Source != servergates.Assumed && now.Exists && *gate.Enabled != now.Default {
			chosen[name] = *gate.Enabled
		}
	}
	return chosen
}

func (c *checker) compareNeeds(x *component, now, later catalog.Instance) {
	add := func(f finding.Finding) {
		f.Subject = x.name
		if !slices.ContainsFunc(c.findings, func(other finding.Finding) bool { return other.Message == f.Message }) {
			c.add(f)
		}
	}
	mode := cmp.Or(x.mode, cmp.Or(now.AvailableModes()...))
	if err := later.CheckMode(mode); err != nil {
		add(finding.Finding{
			Rule:     finding.UnavailableMode,
			Severity: finding.Error,
			Message:  err.Error(),
			Fix:      "move to another mode before the upgrade",
		})
		return
	}
	if m := later.Mode(mode); m != nil && m.Caution != "" && later.Within(m.CautionVersions) {
		add(finding.Finding{
			Rule:     finding.UnavailableMode,
			Severity: finding.Warning,
			Message:  m.Caution,
			Fix:      "plan the move to another mode",
		})
	}
	before, after := now.NeedsIn(mode), later.NeedsIn(mode)
	for _, need := range lacking(after, before) {
		f := finding.Finding{
			Rule:     finding.ChangedNeeds,
			Severity: finding.Note,
			Message:  fmt.Sprintf("%s newly needs %s %s", later.Title(), need.Kind, need.Choice()),
			Evidence: need.Reasons(later.Title()),
			Fix:      "run kubeneeds node --kube-version " + later.Version.Series() + " on the nodes",
		}
		if need.Severity.Level() == finding.Error && need.Feature == "" {
			f.Severity = finding.Warning
		}
		add(f)
	}
	for _, need := range lacking(before, after) {
		if need.Kind != catalog.KernelVersion {
			add(finding.Finding{
				Rule:     finding.ChangedNeeds,
				Severity: finding.Note,
				Message:  fmt.Sprintf("%s no longer needs %s %s", later.Title(), need.Kind, need.Choice()),
			})
		}
	}
}

// lacking returns the needs that others does not hold with the same severity.
func lacking(needs, others []catalog.Need) []catalog.Need {
	return slices.DeleteFunc(slices.Clone(needs), func(need catalog.Need) bool {
		return slices.ContainsFunc(others, func(other catalog.Need) bool {
			return other.Name() == need.Name() && other.Severity == need.Severity
		})
	})
}
