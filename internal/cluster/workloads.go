package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/manifest"
)

type podSpec struct {
	NodeName   string
	Containers []container
}

type container struct {
	Name, Image   string
	Command, Args []string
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
			isClient := func(x container) bool { return c.Catalog.KnowsImage(x.Image) }
			isKnown := c.noteComponents(&w) || slices.ContainsFunc(w.pod().Containers, isClient)
			if w.raw != nil && (isKnown || w.kind != "Deployment") {
				c.workloads = append(c.workloads, w)
			}
		}
	}
	return nil
}

// checkManifests checks the node components as the manifest command would. Static
// pods that are alike on many nodes are checked once.
func (c *checker) checkManifests(ctx context.Context) error {
	server := &manifest.Server{Version: c.gates.Version, Gates: c.gates.Settings(), Client: c.client}
	if !c.UpgradeTo.IsZero() {
		server = &manifest.Server{Version: c.UpgradeTo, Upgrading: true, Gates: map[string]bool{}}
		for name, on := range c.gates.Settings() {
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
		object := fmt.Sprintf(`{"kind": %q, "metadata": {"namespace": %q, "name": %q}, "spec": %s}`,
			w.kind, w.Metadata.Namespace, w.Metadata.Name, w.raw)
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
	result, err := manifest.Check(ctx, files, manifest.Options{Server: server, Catalog: c.Catalog})
	if err != nil {
		return err
	}
	for _, f := range result.Findings {
		f.File = ""
		f.Line = 0
		f.Fix = strings.Replace(f.Fix, "(--fix", "(kubeneeds manifest --fix", 1)
		c.add(f)
	}
	c.target.Checked += len(files)
	return nil
}
