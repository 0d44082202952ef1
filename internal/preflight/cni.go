package preflight

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/gobin"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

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
}

// checkPlugins judges the CNI plugins as the container runtime starts them.
func (n *Node) checkPlugins() {
	l := n.withPath(cmp.Or(n.Plan.RuntimePath, n.Plan.KubeletPath))
	plugins := n.withPath(strings.Join(n.Plan.PluginDirs, ":"))
	for _, plugin := range n.Plan.Plugins {
		why := []string{plugin.Source + " names the CNI plugin " + plugin.Type}
		found, ok := plugins.LookPath(plugin.Type)
		if !ok {
			n.Count(plugin.Type)
			n.fail("CNI", finding.Finding{
				Rule:     finding.MissingProgram,
				Subject:  path.Join(n.Plan.PluginDirs[0], plugin.Type),
				Missing:  plugin.Type,
				Evidence: why,
				Message:  fmt.Sprintf("the CNI plugin %s is not in %s", plugin.Type, strings.Join(n.Plan.PluginDirs, " or ")),
				Fix:      "install the plugin there",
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
			instance := n.Catalog.Instance(component, kubever.Version{}, binary)
			enabled := n.enabled(component, plugin.Features...)
			n.CheckNeeds(l, instance, "", enabled)
			n.checkKernelNeeds(instance, "", enabled)
		}
	}
}
