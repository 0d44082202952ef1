// Package node is a preflight check for a Kubernetes node. It works out how the
// node is or will be set up, and asks only for what that set-up needs, where it
// needs it. It changes nothing, and runs no program.
//
// It imports neither client-go nor a registry client: an installer that knows
// the cluster passes what it knows as plain values.
package node

import (
	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/preflight"
)

// Options says what is known of the node. What is left empty is detected, or
// else assumed; the report's facts say which.
type Options struct {
	// Root is the directory under which everything, /proc and /sys included,
	// is read. The default is "/".
	Root string

	// Distribution is "kubeadm", "kops", "rke2", "k3s", "k0s" or "eks".
	Distribution string
	// Role is "control-plane" or "worker".
	Role string
	// KubeVersion is the kubelet's version, such as "v1.32.3".
	KubeVersion string
	// Mode is the kube-proxy mode.
	Mode string
	// KubeProxy is where kube-proxy runs: "pod", "host" or "none".
	KubeProxy string
	// CNI names the network provider, such as "flannel".
	CNI string
	// Path is the PATH of the components that run on the host.
	Path string

	// Features turns on optional needs, such as "nfs" or "block-volumes".
	Features []string
	// Configs names installers' configuration files, which override what is detected.
	Configs []string
	// Catalogs names files that extend the built-in catalog.
	Catalogs []string
	// IgnorePreflightErrors makes warnings of the errors of these checks,
	// named as kubeadm names them.
	IgnorePreflightErrors []string

	// ServerVersion is the version of the API server that the node will join.
	ServerVersion string
	// ClusterConfigs holds that cluster's KubeProxyConfiguration and
	// KubeletConfiguration, as YAML.
	ClusterConfigs []string
}

// Check checks a node. An error means that the options, the root or a
// configuration file could not be read.
func Check(options Options) (*finding.Report, error) {
	n, err := preflight.Open(preflight.Options(options))
	if err != nil {
		return nil, err
	}
	n.Check()
	return n.Report(), nil
}
