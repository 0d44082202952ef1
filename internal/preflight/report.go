package preflight

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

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
	n.Fact("kube-proxy", map[string]string{
		nodeplan.InPod:   "in a pod",
		nodeplan.OnHost:  "on the host",
		nodeplan.Nowhere: "none",
	}[p.KubeProxy.Value], p.KubeProxy.Source)
	if p.KubeProxy.Value != nodeplan.Nowhere {
		n.Fact("proxy mode", p.Mode.Value, p.Mode.Source)
	}
	if p.NoKubelet {
		n.Fact("kubelet", "none", p.KubeProxy.Source)
	} else {
		n.Fact("CNI", cmp.Or(p.CNI.Value, "none found"), n.cniSource())
	}
	n.Fact("kernel", cmp.Or(n.kernel.Release, "not known"), "")
}

// cniSource also says if the provider is not known, which shows up a misspelt one.
func (n *Node) cniSource() string {
	cni := n.Plan.CNI
	if slices.Contains([]string{"", "none", "canal"}, cni.Value) || len(n.Plan.Plugins) > 0 || n.Catalog.Component(cni.Value) != nil {
		return cni.Source
	}
	return cni.Source + "; the catalog knows no needs of it"
}

func (n *Node) unseen(subject, message, fix string) {
	n.Add(finding.Finding{Rule: finding.NotInspected, Severity: finding.Unknown, Subject: subject, Message: message, Fix: fix})
}

// unseenLive reports state that only a running system shows.
func (n *Node) unseenLive(subject string) {
	n.Add(finding.Finding{
		Rule:     finding.NotInspected,
		Severity: finding.Unknown,
		Subject:  subject,
		Missing:  "live state",
		Message:  subject + " cannot be seen in this root",
		Fix:      "check the running node as root, with its /proc, /sys and /run under --root",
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
			findings[i].Severity = finding.Warning
			findings[i].Evidence = append(slices.Clip(f.Evidence), "it is only a warning because "+check+" is ignored")
		}
	}
	targets := []finding.Target{target}
	for _, c := range others {
		target, more := c.Result()
		targets = append(targets, target)
		findings = append(findings, more...)
	}
	return finding.NewReport(targets, findings)
}
