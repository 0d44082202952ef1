// Package cluster checks a running cluster, read-only, through its API.
package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/servergates"
)

// Target is the name of the cluster in a report.
const Target = "cluster"

// Options adjusts a check.
type Options struct {
	// UpgradeTo, if set, is the version that the control plane will move to.
	UpgradeTo kubever.Version
	Catalog   *catalog.Catalog
}

type checker struct {
	Options
	client     *kube.Client
	gates      *servergates.State
	target     finding.Target
	findings   []finding.Finding
	components []*component
	workloads  []workload
}

// Check checks the cluster. What RBAC forbids is unknown; an error means that
// the server could not be reached.
func Check(ctx context.Context, client *kube.Client, options Options) (*finding.Report, error) {
	state, err := servergates.Discover(ctx, client, nil)
	if err != nil {
		return nil, err
	}
	c := &checker{Options: options, client: client, gates: state, target: finding.Target{Name: Target}}
	c.fact("API server", state.Servers[0].GitVersion, client.Server)
	if emulated := state.Servers[0].Emulated; emulated.Minor != state.Servers[0].Binary.Minor {
		c.fact("emulates", emulated.Series(), "")
	}
	if !c.UpgradeTo.IsZero() && c.UpgradeTo.Minor < state.Servers[0].Emulated.Minor {
		return nil, fmt.Errorf("--upgrade-to %s is older than the server, %s", c.UpgradeTo, state.Servers[0].GitVersion)
	}
	for _, step := range []func(context.Context) error{c.readWorkloads, c.readNodes, c.checkManifests, c.checkEvents, c.checkUpgrade} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	c.checkSkew()
	return finding.NewReport([]finding.Target{c.target}, c.findings), nil
}

func (c *checker) fact(name, value, source string) {
	c.target.Facts = append(c.target.Facts, finding.Fact{Name: name, Value: value, Source: source})
}

func (c *checker) add(f finding.Finding) {
	f.Target = Target
	c.findings = append(c.findings, f)
}

// permitted turns a refusal into a finding that names the rule to grant.
func (c *checker) permitted(err error, verb, group, resource string) error {
	if kube.Code(err) != http.StatusForbidden {
		return err
	}
	if !slices.ContainsFunc(c.findings, func(f finding.Finding) bool { return f.Subject == resource }) {
		c.add(finding.Finding{
			Rule:     finding.NotInspected,
			Severity: finding.Unknown,
			Subject:  resource,
			Missing:  verb + " " + resource,
			Message:  resource + " may not be read, so they were not checked",
			Fix:      fmt.Sprintf("grant {apiGroups: [%q], resources: [%s], verbs: [%s]}, as deploy/cluster-role.yaml does", group, resource, verb),
		})
	}
	return nil
}
