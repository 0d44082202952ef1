package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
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
		if *choice.value = strings.ToLower(*choice.value); *choice.value != "" && !slices.Contains(choice.valid, *choice.value) {
			return fmt.Errorf("unknown %s %q (valid: %s)", choice.what, *choice.value, strings.Join(choice.valid, ", "))
		}
	}
	return nil
}

// apply lays the cluster's configuration, the files and the flags over what was detected.
func (o Options) apply(plan *nodeplan.Plan, choices verify.Choices) error {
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
	for _, name := range o.Configs {
		if err := plan.ApplyFile(name); err != nil {
			return err
		}
	}
	if !choices.Version.IsZero() {
		plan.Version.Set("v"+choices.Version.String(), nodeplan.FromFlag)
	}
	if o.CNI != "" && !strings.EqualFold(o.CNI, plan.CNI.Value) {
		plan.Plugins = nil // they belong to the network that was overridden
	}
	for setting, value := range map[*nodeplan.Setting]string{
		&plan.Distribution: o.Distribution, &plan.Role: o.Role, &plan.Mode: choices.Mode, &plan.KubeProxy: o.KubeProxy, &plan.CNI: strings.ToLower(o.CNI),
	} {
		setting.Set(value, nodeplan.FromFlag)
	}
	if o.Path != "" {
		plan.KubeletPath, plan.ProxyPath, plan.RuntimePath = o.Path, o.Path, o.Path
	}
	return nil
}
