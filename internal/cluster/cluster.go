// Package cluster checks a running cluster, read-only, through its API.
package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/manifest"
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
	if !c.UpgradeTo.IsZero() && c.UpgradeTo.Minor < state.Servers[0].Binary.Minor {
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
			Rule: finding.NotInspected, Severity: finding.Unknown, Subject: resource, Message: resource + " may not be read, so they were not checked",
			Fix: fmt.Sprintf("grant {apiGroups: [%q], resources: [%s], verbs: [%s]}, as deploy/cluster-role.yaml does", group, resource, verb),
		})
	}
	return nil
}

type podSpec struct {
	NodeName   string
	Containers []struct {
		Name, Image   string
		Command, Args []string
	}
	Volumes []struct{ HostPath *struct{} }
}

// workload is a pod or a controller of pods.
type workload struct {
	kind     string
	Metadata kube.Metadata
	Spec     struct {
		podSpec
		Template struct{ Spec podSpec }
	}
	raw json.RawMessage
}

func (w *workload) UnmarshalJSON(data []byte) error {
	type fields workload
	err := json.Unmarshal(data, (*fields)(w))
	// Only the spec is checked later, and statuses and managed fields are large.
	var kept struct {
		Spec json.RawMessage `json:"spec"`
	}
	if !w.isControlled() && err == nil {
		err = json.Unmarshal(data, &kept)
		w.raw = kept.Spec
	}
	return err
}

func (w *workload) isControlled() bool {
	return slices.ContainsFunc(w.Metadata.OwnerReferences, func(o kube.Owner) bool { return o.Kind != "Node" }) && len(w.Spec.Containers) > 0
}

func (w *workload) pod() podSpec {
	if w.kind == "Pod" {
		return w.Spec.podSpec
	}
	return w.Spec.Template.Spec
}

func (c *checker) readWorkloads(ctx context.Context) error {
	for _, source := range []struct{ kind, group, resource, path string }{
		{"DaemonSet", "apps", "daemonsets", "/apis/apps/v1/daemonsets"},
		{"Deployment", "apps", "deployments", "/apis/apps/v1/deployments"},
		{"Pod", "", "pods", "/api/v1/namespaces/kube-system/pods"},
	} {
		listed, err := kube.List[workload](ctx, c.client, source.path)
		if err := c.permitted(err, "list", source.group, source.resource); err != nil {
			return err
		}
		for _, w := range listed {
			w.kind = source.kind
			if isComponent := c.noteComponents(&w); w.raw != nil && (isComponent || w.kind != "Deployment") {
				c.workloads = append(c.workloads, w)
			}
		}
	}
	return nil
}

// checkManifests checks the node components as the manifest command would. Static
// pods that are alike on many nodes are checked once.
func (c *checker) checkManifests(ctx context.Context) error {
	server := &manifest.Server{Version: c.gates.Version, Gates: c.gates.FieldSettings()}
	if !c.UpgradeTo.IsZero() {
		server = &manifest.Server{Version: c.UpgradeTo, Upgrading: true, Gates: map[string]bool{}}
		for name, on := range c.gates.FieldSettings() {
			if on != history.At(name, c.gates.Version).Default && history.Problem(name, on, c.UpgradeTo) == "" {
				server.Gates[name] = on
			}
		}
	}
	var files []*manifest.File
	seen := map[string]bool{}
	for _, w := range c.workloads {
		spec := string(w.raw)
		if node := w.pod().NodeName; node != "" {
			spec = strings.ReplaceAll(spec, node, "NODE")
		}
		if seen[w.kind+spec] {
			continue
		}
		seen[w.kind+spec] = true
		object := fmt.Sprintf(`{"kind": %q, "metadata": {"namespace": %q, "name": %q}, "spec": %s}`, w.kind, w.Metadata.Namespace, w.Metadata.Name, w.raw)
		if file, err := manifest.Parse(Target, []byte(object)); err == nil {
			files = append(files, file)
		}
	}
	for _, config := range []struct{ name, key string }{{"kube-proxy", "config.conf"}, {"kubelet-config", "kubelet"}} {
		data, err := c.client.ConfigMap(ctx, "kube-system", config.name)
		if err := c.permitted(err, "get", "", "configmaps"); err != nil && kube.Code(err) != http.StatusNotFound {
			return err
		}
		if file, err := manifest.Parse(Target, []byte(data[config.key])); err == nil {
			files = append(files, file)
			c.noteProxyConfig(file)
		}
	}
	result, err := manifest.Check(ctx, files, manifest.Options{Server: server})
	if err != nil {
		return err
	}
	for _, f := range result.Findings {
		f.File, f.Line, f.Fix = "", 0, strings.Replace(f.Fix, "(--fix", "(kubeneeds manifest --fix", 1)
		c.add(f)
	}
	c.target.Checked += len(files)
	return nil
}

var gateRejection = regexp.MustCompile(`feature[ -]gate '?"?(\w+)|field label not supported: (status\.hostIPs)`)

func (c *checker) checkEvents(ctx context.Context) error {
	type event struct {
		Message        string
		InvolvedObject struct{ Kind, Namespace, Name string }
		Source         struct{ Component string }
	}
	events, err := kube.List[event](ctx, c.client, "/api/v1/events?fieldSelector="+url.QueryEscape("type=Warning"))
	seen := map[string]bool{}
	for _, e := range events {
		match := gateRejection.FindStringSubmatch(e.Message)
		if match == nil {
			continue
		}
		name := strings.Replace(match[1]+match[2], "status.hostIPs", "PodHostIPs", 1)
		subject := e.InvolvedObject.Kind + " " + strings.TrimPrefix(e.InvolvedObject.Namespace+"/"+e.InvolvedObject.Name, "/")
		if gate := c.gates.Gate(name); seen[subject+name] || gate.Enabled == nil || *gate.Enabled && gate.Source != servergates.Assumed {
			continue // it is on now, so the event is of the past
		}
		seen[subject+name] = true
		f := finding.Finding{
			Rule: finding.RejectedField, Severity: finding.Error, Subject: subject, Missing: name, Evidence: []string{"its event says: " + e.Message},
			Message: fmt.Sprintf("a controller's write for %s was refused, as feature gate %s is off in the API server", subject, name),
			Fix:     fmt.Sprintf("start that controller with --feature-gates=%s=false, or turn the gate on in the API server", name),
		}
		for _, other := range c.components {
			if other.isController() && !other.version.IsZero() && history.At(name, other.version).Default {
				f.Evidence = append(f.Evidence, fmt.Sprintf("%s has %s on by default, and is the likely writer", other, name))
			}
		}
		c.add(f)
	}
	c.target.Checked++
	return c.permitted(err, "list", "", "events")
}
