package preflight

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/gobin"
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
	return component.Enabled(features, nil)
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
	enabled["kubelet-account"] = userNamespaces && strings.Contains("\n"+n.root.Text("/etc/passwd"), "\nkubelet:")
	n.checkOnHost(instance, n.Plan.KubeletBinary, n.Plan.KubeletPath, "", enabled)
	n.checkKernelNeeds(instance, "", enabled)
}

func (n *Node) checkOnHost(instance catalog.Instance, binary, searchPath, mode string, enabled map[string]bool) {
	if n.Plan.Bundled {
		n.Fact("tools", n.Plan.Distribution.Value+" brings its own", "")
		return
	}
	l := n.withPath(searchPath)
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
		n.fail("KubeProxyMode", finding.Finding{Rule: finding.UnavailableMode, Subject: instance.Name, Message: err.Error(), Fix: "choose another mode or version"})
		return
	}
	if mode := instance.Mode(p.Mode.Value); mode.Caution != "" && instance.Within(mode.CautionVersions) {
		n.Add(finding.Finding{Rule: finding.UnavailableMode, Severity: finding.Note, Subject: instance.Name, Message: mode.Caution})
	}
	enabled := n.enabled(instance.Component)
	if p.KubeProxy.Value == nodeplan.OnHost {
		n.checkOnHost(instance, p.ProxyBinary, p.ProxyPath, p.Mode.Value, enabled)
	}
	n.checkKernelNeeds(instance, p.Mode.Value, enabled)
}

func (n *Node) checkCNI() {
	providers := []string{n.Plan.CNI.Value}
	if providers[0] == "canal" {
		providers = []string{"flannel", "calico"}
	}
	for _, name := range providers {
		if component := n.Catalog.Component(name); component != nil {
			instance := n.Catalog.Instance(component, kubever.Version{}, nil)
			enabled := n.enabled(component)
			// Canal has flannel carry traffic between nodes, with no bridge.
			if n.Plan.CNI.Value != "canal" || name != "flannel" {
				n.checkKernelNeeds(instance, cmp.Or(instance.AvailableModes()...), enabled)
			}
		}
	}
	l, plugins := n.withPath(n.Plan.KubeletPath), n.withPath(strings.Join(n.Plan.PluginDirs, ":"))
	for _, plugin := range n.Plan.Plugins {
		why := []string{plugin.Source + " names the CNI plugin " + plugin.Type}
		found, ok := plugins.LookPath(plugin.Type)
		if !ok {
			n.Count(plugin.Type)
			n.fail("CNI", finding.Finding{
				Rule: finding.MissingProgram, Subject: path.Join(n.Plan.PluginDirs[0], plugin.Type), Missing: plugin.Type, Evidence: why,
				Message: fmt.Sprintf("the CNI plugin %s is not in %s", plugin.Type, strings.Join(n.Plan.PluginDirs, " or ")), Fix: "install the plugin there",
			})
			continue
		}
		n.Require(l, verify.Demand{Names: []string{found}, Why: why})
		var binary *gobin.Binary
		component := n.Catalog.Component("cni-" + plugin.Type)
		if entry, err := n.root.Stat(found); err == nil && entry.ELF() != nil {
			n.CheckCPU(found, entry.File, verify.CPULevel(n.root), why)
			binary = entry.GoIdentity()
		}
		if component != nil {
			instance, enabled := n.Catalog.Instance(component, kubever.Version{}, binary), n.enabled(component, plugin.Features...)
			n.CheckNeeds(l, instance, "", enabled)
			n.checkKernelNeeds(instance, "", enabled)
		}
	}
}

func (n *Node) checkSkew() {
	server, _ := kubever.ParseKubernetes(n.options.ServerVersion)
	if server.IsZero() {
		return
	}
	n.Count("skew")
	n.Fact("API server", n.options.ServerVersion, "")
	if problem := kubever.NodeSkew(n.Plan.KubernetesVersion(), server); problem != "" {
		n.fail("KubeletVersion", finding.Finding{
			Rule: finding.VersionSkew, Subject: "kubelet", Message: fmt.Sprintf("kubelet %s is %s the API server, v%s", n.Plan.Version.Value, problem, server),
			Evidence: []string{"its version is from " + n.Plan.Version.Source}, Fix: "install kubelet " + server.Series(),
		})
	}
}
