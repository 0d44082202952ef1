package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/textfile"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Options mirrors node.Options, where each field is described.
type Options struct {
	Root                                                  string
	Distribution, Role, KubeVersion, Mode, KubeProxy, CNI string
	Path                                                  string
	Features, Configs, Catalogs, IgnorePreflightErrors    []string
	ServerVersion                                         string
	ClusterConfigs                                        []string
}

func (o *Options) normalize() error {
	for _, choice := range []struct {
		what  string
		value *string
		valid []string
	}{
		{"distribution", &o.Distribution, nodeplan.Distributions()},
		{"role", &o.Role, []string{nodeplan.ControlPlane, nodeplan.Worker}},
		{"place for kube-proxy", &o.KubeProxy, []string{nodeplan.InPod, nodeplan.OnHost, nodeplan.Nowhere}},
	} {
		*choice.value = strings.ToLower(*choice.value)
		if *choice.value != "" && !slices.Contains(choice.valid, *choice.value) {
			return fmt.Errorf("unknown %s %q (valid: %s)", choice.what, *choice.value, strings.Join(choice.valid, ", "))
		}
	}
	return nil
}

// plan works out the plan. judge is given any fault in the node's own files.
func (o Options) plan(root *rootfs.Root, modes []string, choices verify.Choices, judge func(error) error) (*nodeplan.Plan, error) {
	configs := make([][]byte, len(o.Configs))
	for i, name := range o.Configs {
		var err error
		if configs[i], err = textfile.Read(name); err != nil {
			return nil, err
		}
	}
	var detected string
	planFor := func(distribution nodeplan.Setting) (*nodeplan.Plan, error) {
		plan, err := nodeplan.Detect(root, distribution, modes)
		detected = plan.Distribution.Value
		if err != nil && judge(err) != nil {
			return nil, err
		}
		return plan, o.apply(plan, choices, configs)
	}
	plan, err := planFor(nodeplan.Setting{Value: o.Distribution, Source: nodeplan.FromFlag})
	if err == nil && detected != "" && detected != plan.Distribution.Value {
		// What another distribution left on the machine says nothing of the configured one.
		return planFor(plan.Distribution)
	}
	return plan, err
}

// apply lays the cluster's configuration, the files and the flags over what was detected.
func (o Options) apply(plan *nodeplan.Plan, choices verify.Choices, configs [][]byte) error {
	if server, err := kubever.ParseKubernetes(o.ServerVersion); err != nil {
		return err
	} else if plan.Version.Value == "" && !server.IsZero() {
		plan.Version.Set("v"+server.String(), "the API server")
	}
	for _, text := range o.ClusterConfigs {
		if err := plan.ApplyText([]byte(text), "the cluster's ConfigMap"); err != nil {
			return err
		}
	}
	for i, name := range o.Configs {
		if err := plan.ApplyFile(name, configs[i]); err != nil {
			return err
		}
	}
	if !choices.Version.IsZero() {
		plan.Version.Set("v"+choices.Version.String(), nodeplan.FromFlag)
	}
	if o.CNI != "" && !strings.EqualFold(o.CNI, plan.CNI.Value) {
		plan.Plugins = nil // they belong to the network that was overridden
	}
	plan.Distribution.Set(o.Distribution, nodeplan.FromFlag)
	plan.Role.Set(o.Role, nodeplan.FromFlag)
	plan.Mode.Set(choices.Mode, nodeplan.FromFlag)
	plan.KubeProxy.Set(o.KubeProxy, nodeplan.FromFlag)
	plan.CNI.Set(o.CNI, nodeplan.FromFlag)
	plan.CNI.Value = strings.ToLower(strings.TrimSpace(plan.CNI.Value))
	if o.Path != "" {
		plan.KubeletPath, plan.ProxyPath, plan.RuntimePath = o.Path, o.Path, o.Path
	}
	return nil
}
