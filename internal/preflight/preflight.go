// Package preflight checks a node against its plan. It asks for each thing only
// where the component that needs it really runs.
package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kernel"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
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

// Node is a node under check.
type Node struct {
	*verify.Checker
	Plan *nodeplan.Plan

	options Options
	root    *rootfs.Root
	kernel  *kernel.Kernel
	// backend is the iptables backend that the node uses; inUse is set if rules prove it.
	backend      string
	backendInUse bool
	// checkNames gives kubeadm's name for the check behind a rule and subject.
	checkNames map[[2]string]string
}

// Open works out the node's plan.
func Open(o Options) (*Node, error) {
	known, err := catalog.Load(o.Catalogs...)
	if err != nil {
		return nil, err
	}
	choices, err := verify.ParseChoices(known, o.Mode, o.KubeVersion, o.Features)
	if err := cmp.Or(err, o.normalize()); err != nil {
		return nil, err
	}
	root, err := rootfs.OpenDir(cmp.Or(o.Root, "/"))
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc([]string{"/etc", "/usr", "/bin", "/sbin", "/proc"}, root.Exists) {
		return nil, fmt.Errorf("%s is not a system's root: it has no etc, usr or proc", o.Root)
	}
	plan, err := nodeplan.Detect(root, nodeplan.Setting{Value: o.Distribution, Source: nodeplan.FromFlag}, known.Component("kube-proxy").ModeNames())
	if err == nil {
		err = o.apply(plan, choices)
	}
	if err != nil {
		return nil, err
	}
	name := "node"
	if host := cmp.Or(root.Text("/proc/sys/kernel/hostname"), root.Text("/etc/hostname")); host != "" {
		plan.NodeName = cmp.Or(plan.NodeName, host)
		name += " " + plan.NodeName
	}
	return &Node{Checker: verify.NewHost(name, root, known), Plan: plan, options: o, root: root, kernel: kernel.Read(root), checkNames: map[[2]string]string{}}, nil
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
	plan.KubeletPath, plan.ProxyPath = cmp.Or(o.Path, plan.KubeletPath), cmp.Or(o.Path, plan.ProxyPath)
	return nil
}

// beforeInstallation is true if the node is yet to be set up, or set up again.
func (n *Node) beforeInstallation() bool {
	return !n.Plan.Running && (!n.Plan.Installed || len(n.options.Configs) > 0 || n.options.ServerVersion != "")
}

// Check runs the node's own checks.
func (n *Node) Check() {
	n.describePlan()
	for _, name := range n.Plan.Unreadable {
		n.unseen(name, name+" cannot be read, so the plan may be wrong", "run kubeneeds as root")
	}
	n.checkBackends()
	n.checkKubelet()
	n.checkProxy()
	n.checkCNI()
	n.checkCgroups()
	n.checkSwap()
	n.checkRuntime()
	n.checkMachine()
	n.checkSkew()
	if n.beforeInstallation() {
		n.checkPorts()
		n.checkLeftovers()
	}
}

func (n *Node) describePlan() {
	p := n.Plan
	version := p.Version
	if version.Value == "" {
		version = nodeplan.Setting{Value: "v" + n.Catalog.Kubernetes.To.String(), Source: "assumed: the newest that is known"}
	}
	state := "installed"
	if n.beforeInstallation() {
		state = "before installation"
	}
	n.Fact("distribution", cmp.Or(p.Distribution.Value, "none found")+", "+state, p.Distribution.Source)
	n.Fact("role", p.Role.Value, p.Role.Source)
	n.Fact("Kubernetes", version.Value, version.Source)
	n.Fact("kube-proxy", map[string]string{nodeplan.InPod: "in a pod", nodeplan.OnHost: "on the host", nodeplan.Nowhere: "none"}[p.KubeProxy.Value], p.KubeProxy.Source)
	if p.KubeProxy.Value != nodeplan.Nowhere {
		n.Fact("proxy mode", p.Mode.Value, p.Mode.Source)
	}
	n.Fact("CNI", cmp.Or(p.CNI.Value, "none found"), p.CNI.Source)
	n.Fact("kernel", cmp.Or(n.kernel.Release, "not known"), "")
}

func (n *Node) unseen(subject, message, fix string) {
	n.Add(finding.Finding{Rule: finding.NotInspected, Severity: finding.Unknown, Subject: subject, Message: message, Fix: fix})
}

// unseenLive reports state that only a running system shows.
func (n *Node) unseenLive(subject string) {
	n.Add(finding.Finding{
		Rule: finding.NotInspected, Severity: finding.Unknown, Subject: subject, Missing: "live state",
		Message: subject + " cannot be seen in this root", Fix: "check the running node as root, with its /proc, /sys and /run under --root",
	})
}

// fail adds a finding under the name that kubeadm gives its check.
func (n *Node) fail(check string, f finding.Finding) {
	f.Severity = cmp.Or(f.Severity, finding.Error)
	n.checkNames[[2]string{string(f.Rule), f.Subject}] = check
	n.Add(f)
}

// Report returns the findings of the node and of other places on it. Errors of
// the checks that are to be ignored become warnings, as with kubeadm.
func (n *Node) Report(others ...*verify.Checker) *finding.Report {
	target, findings := n.Result()
	ignored := slices.Concat(n.options.IgnorePreflightErrors, n.Plan.IgnoredChecks)
	for i, f := range findings {
		check := cmp.Or(n.checkNames[[2]string{string(f.Rule), f.Subject}], "FileExisting-"+f.Subject[strings.LastIndexByte(f.Subject, '/')+1:])
		named := func(name string) bool {
			name = strings.TrimSpace(name)
			return strings.EqualFold(name, check) || strings.EqualFold(name, "all") || strings.EqualFold(name, string(f.Rule))
		}
		if f.Severity == finding.Error && slices.ContainsFunc(ignored, named) {
			findings[i].Severity, findings[i].Evidence = finding.Warning, append(slices.Clip(f.Evidence), "it is only a warning because "+check+" is ignored")
		}
	}
	targets := []finding.Target{target}
	for _, c := range others {
		target, more := c.Result()
		targets, findings = append(targets, target), append(findings, more...)
	}
	return finding.NewReport(targets, findings)
}
