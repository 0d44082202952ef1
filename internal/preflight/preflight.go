// Package preflight checks a node against its plan. It asks for each thing only
// where the component that needs it really runs.
package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kernel"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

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
	return OpenAnyway(o, func(err error) error { return err })
}

// OpenAnyway is like [Open], but hands a fault in the node's own files to
// judge, and goes on with what the rest show if that returns nil.
func OpenAnyway(o Options, judge func(error) error) (*Node, error) {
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
	plan, err := o.plan(root, known.Component("kube-proxy").ModeNames(), choices, judge)
	if err != nil {
		return nil, err
	}
	n := &Node{Plan: plan, options: o, root: root, kernel: kernel.Read(root), checkNames: map[[2]string]string{}}
	plan.NodeName = cmp.Or(plan.NodeName, n.hostName())
	n.Checker = verify.NewHost(strings.TrimSpace("node "+plan.NodeName), root, known)
	return n, nil
}

// beforeInstallation is true if the node is yet to be set up, or set up again.
func (n *Node) beforeInstallation() bool {
	return !n.Plan.Running && (!n.Plan.Installed || len(n.options.Configs) > 0 || n.options.ServerVersion != "")
}

// isKubeadms is also true if no distribution is known.
func (n *Node) isKubeadms() bool {
	return n.Plan.Distribution.Value == "kubeadm" || n.Plan.Distribution.Value == ""
}

// Check runs the node's own checks.
func (n *Node) Check() {
	n.describePlan()
	for _, name := range n.Plan.Unreadable {
		n.unseen(name, name+" cannot be read, so the plan may be wrong", "run kubeneeds as root")
	}
	if !n.Plan.NoKubelet {
		n.checkBackends()
		n.checkLockFile()
		n.checkKubelet()
		n.checkProxy()
		n.checkCNI()
		n.checkPlugins()
		n.checkCgroups()
		n.checkSwap()
		n.checkRuntime()
		n.checkName()
		n.checkSkew()
	}
	n.checkSize()
	if n.beforeInstallation() {
		n.checkPorts()
	}
	if n.beforeInstallation() && n.isKubeadms() {
		n.checkNameResolves()
		n.checkLeftovers()
	}
}
