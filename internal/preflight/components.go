package preflight

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

func (n *Node) withPath(searchPath string) *loader.Loader {
	return n.Loader.In(n.Loader.Env.With("PATH=" + searchPath))
}

func (n *Node) instance(name string) catalog.Instance {
	return n.Catalog.Instance(n.Catalog.Component(name), n.Plan.KubernetesVersion(), nil)
}

func (n *Node) enabled(component *catalog.Component, more ...string) map[string]bool {
	features := slices.Concat(n.options.Features, more, []string{n.backend + "-backend"})
	if n.Plan.IPv6 {
		features = append(features, "ipv6")
	}
	enabled := component.Enabled(nil, nil)
	maps.Copy(enabled, n.Plan.Features)
	for _, feature := range features {
		enabled[strings.ToLower(feature)] = true
	}
	return enabled
}

func isOn(setting *bool, byDefault bool) bool {
	if setting == nil {
		return byDefault
	}
	return *setting
}

func (n *Node) checkKubelet() {
	instance, config := n.instance("kubelet"), n.Plan.Kubelet
	if instance.Remark != "" && !instance.Version.IsZero() {
		n.Fact("catalog", instance.Remark, "")
	}
	enabled := n.enabled(instance.Component)
	userNamespaces, chosen := config.FeatureGates["UserNamespacesSupport"]
	if !chosen {
		userNamespaces = instance.Within(kubever.Range{From: kubever.Minor(33)})
	}
	enabled["iptables-chains"] = isOn(config.MakeIPTablesUtilChains, true)
	enabled["protect-kernel-defaults"] = isOn(config.ProtectKernelDefaults, false)
	enabled["log-query"] = enabled["log-query"] || config.EnableSystemLogQuery
	l := n.withPath(n.Plan.KubeletPath)
	if own := n.Plan.KubeletRoot; own != nil {
		env := l.Env
		env.Where = "in the kubelet's own root"
		l = loader.New(own, env)
	}
	enabled["kubelet-account"] = userNamespaces && strings.Contains("\n"+l.Root.Text("/etc/passwd"), "\nkubelet:")
	n.checkPrograms(l, instance, n.Plan.KubeletBinary, "", enabled)
	n.checkKernelNeeds(instance, "", enabled)
}

func (n *Node) checkPrograms(l *loader.Loader, instance catalog.Instance, binary, mode string, enabled map[string]bool) {
	if n.Plan.Bundled {
		n.Fact("tools", n.Plan.Distribution.Value+" brings its own", "")
		return
	}
	if binary != "" {
		n.Require(l, verify.Demand{Names: []string{binary}, Why: []string{"it is the node's " + instance.Name}})
	}
	n.CheckNeeds(l, instance, mode, enabled)
}

func (n *Node) checkProxy() {
	p, instance := n.Plan, n.instance("kube-proxy")
	if p.KubeProxy.Value == nodeplan.Nowhere {
		return
	}
	if err := instance.CheckMode(p.Mode.Value); err != nil {
		n.fail("KubeProxyMode", finding.Finding{
			Rule:    finding.UnavailableMode,
			Subject: instance.Name,
			Message: err.Error(),
			Fix:     "choose another mode or version",
		})
		return
	}
	if mode := instance.Mode(p.Mode.Value); mode.Caution != "" && instance.Within(mode.CautionVersions) {
		n.Add(finding.Finding{Rule: finding.UnavailableMode, Severity: finding.Note, Subject: instance.Name, Message: mode.Caution})
	}
	enabled := n.enabled(instance.Component)
	if p.KubeProxy.Value == nodeplan.OnHost {
		n.checkPrograms(n.withPath(p.ProxyPath), instance, p.ProxyBinary, p.Mode.Value, enabled)
	}
	n.checkKernelNeeds(instance, p.Mode.Value, enabled)
}
