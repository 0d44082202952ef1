// Package nodeplan works out how a node is, or will be, set up: which
// distribution and version, which proxy mode, and where each component runs.
package nodeplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Setting is one part of the plan, with where it came from.
type Setting struct{ Value, Source string }

// Set overrides the setting, unless value is empty.
func (s *Setting) Set(value, source string) {
	if value != "" {
		*s = Setting{value, source}
	}
}

// FromFlag is the source of what the user chose outright.
const FromFlag = "chosen"

// Where kube-proxy runs, and the roles.
const (
	InPod   = "pod"
	OnHost  = "host"
	Nowhere = "none"

	ControlPlane = "control-plane"
	Worker       = "worker"
)

// Plan is a node's set-up. Later sources override earlier ones.
type Plan struct {
	Distribution, Role, Version, Mode, KubeProxy, CNI Setting

	// KubeletPath, ProxyPath and RuntimePath are the PATH of each on the host; "" is the usual one.
	KubeletPath, ProxyPath, RuntimePath string
	// KubeletBinary and ProxyBinary are set if they are on the host.
	KubeletBinary, ProxyBinary string
	// KubeletRoot is set if the kubelet runs in an image of its own, as on Talos.
	KubeletRoot *rootfs.Root
	// KubeletVersion is that of the installed binary, whatever a configuration asks for.
	KubeletVersion      Setting
	Kubelet             Kubelet
	Scheduler, NodeName string
	// Kubeconfig is the kubelet's.
	Kubeconfig     string
	IPv6, IPv6Only bool
	// Features holds the catalog's features that the node is seen to use, or to have turned off.
	Features   map[string]bool
	Plugins    []Plugin
	PluginDirs []string
	// CRIDisabledIn is the configuration file that turns off containerd's CRI.
	CRIDisabledIn string

	// Installed is set if there are traces of a set-up node, Running if its kubelet runs.
	Installed, Running bool
	// Bundled is set if the distribution brings its tools, but is not unpacked yet.
	Bundled bool
	// NoKubelet is set on a control plane that runs no pods.
	NoKubelet bool

	// The rest comes from the installer's configuration.
	ControlPlaneVersion Setting
	APIPort             int
	// EtcdDir is "" if the node runs no etcd.
	EtcdDir       string
	Joining       bool
	IgnoredChecks []string

	// Unreadable lists the files that would have told more.
	Unreadable []string

	root       *rootfs.Root
	modes      []string
	kubeletDir string
	// containerdConfig and cniDefaults are set by a distribution that brings its own containerd.
	containerdConfig string
	cniDefaults      cniDirs
	// extraKubeletFlags come from an installer's file, and beat the kubelet configuration in it.
	extraKubeletFlags []string
}

// KubernetesVersion returns the version, which is zero if it is not known.
func (p *Plan) KubernetesVersion() kubever.Version {
	version, _ := kubever.Parse(p.Version.Value)
	return version
}

func (p *Plan) setVersion(text, source string) bool {
	version, err := kubever.ParseKubernetes(text)
	if err != nil || version.IsZero() {
		return false
	}
	p.Version.Set("v"+version.String(), source)
	return true
}

// SelfContained reports whether the distribution loads modules, sets sysctls and
// starts the container runtime by itself.
func (p *Plan) SelfContained() bool {
	return slices.Contains([]string{"k3s", "rke2", "k0s"}, p.Distribution.Value)
}

// setNetworks takes the address families from comma-separated CIDRs.
func (p *Plan) setNetworks(cidrs ...string) {
	if all := strings.Join(cidrs, ""); all != "" {
		p.IPv6 = strings.Contains(all, ":")
		p.IPv6Only = p.IPv6 && !strings.Contains(all, ".")
	}
}

// StaticPodDir returns the directory of the static pods' manifests.
func (p *Plan) StaticPodDir() string {
	return cmp.Or(p.Kubelet.StaticPodPath, "/etc/kubernetes/manifests")
}

// readVersion takes the version that is stamped into a program.
func (p *Plan) readVersion(root *rootfs.Root, binary string) bool {
	entry, err := root.Stat(binary)
	return err == nil && slices.ContainsFunc(entry.GoVersions(), func(text string) bool { return p.setVersion(text, binary) })
}

func (p *Plan) runWithoutKubelet(source string) {
	p.NoKubelet = true
	p.KubeProxy.Set(Nowhere, source)
}
