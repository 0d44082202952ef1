package preflight

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
)

const containerdSocket = "/run/containerd/containerd.sock"

// RuntimeSockets are the usual sockets of container runtimes that speak CRI.
var RuntimeSockets = []string{
	containerdSocket, "/run/crio/crio.sock", "/run/k3s/containerd/containerd.sock", "/run/k0s/containerd.sock", "/run/cri-dockerd.sock",
}

func (n *Node) checkRuntime() {
	p := n.Plan
	// Every installer but kubeadm starts the runtime itself.
	if p.SelfContained() && !p.Running || n.beforeInstallation() && !n.isKubeadms() {
		return
	}
	n.Count("runtime")
	configured := strings.TrimPrefix(p.Kubelet.RuntimeEndpoint, "unix://")
	sockets := []string{cmp.Or(configured, containerdSocket)}
	found := slices.DeleteFunc(slices.Clone(RuntimeSockets), func(name string) bool { return !n.root.Exists(name) })
	if configured == "" && len(found) > 0 {
		sockets = found
	}
	if slices.ContainsFunc(sockets, func(socket string) bool { return n.probeRuntime(socket) == nil }) {
		return
	}
	socket := sockets[0]
	f := finding.Finding{
		Rule:    finding.ContainerRuntime,
		Subject: socket,
		Fix:     "start the container runtime, or correct containerRuntimeEndpoint",
	}
	// With no sign of Kubernetes, the runtime may be yet to come.
	isGuess := configured == "" && p.Distribution.Value == ""
	if isGuess {
		f.Severity = finding.Warning
	}
	switch err := n.probeRuntime(socket); {
	case errors.Is(err, errNoCRI):
		f.Message = "containerd's CRI plugin is turned off, so the kubelet cannot use it"
		f.Fix = "take it out of disabled_plugins in " + p.CRIDisabledIn + ", and restart containerd"
	case errors.Is(err, syscall.ECONNREFUSED):
		f.Message = "nothing answers on the container runtime's socket, " + socket
	case !errors.Is(err, fs.ErrNotExist), !n.root.Live():
		n.unseenLive("the container runtime")
		return
	case isGuess:
		f.Message = "no container runtime is running"
		f.Fix = "install and start containerd or CRI-O"
	default:
		f.Message = "the container runtime's socket, " + socket + ", is not there"
	}
	n.fail("CRI", f)
}

var errNoCRI = errors.New("CRI is turned off")

// probeRuntime connects to a socket and hangs up, saying nothing.
func (n *Node) probeRuntime(socket string) error {
	if mounts.Canonical(socket) == containerdSocket && n.Plan.CRIDisabledIn != "" && !n.Plan.Running {
		return errNoCRI
	}
	entry, err := n.root.Stat(socket)
	if err != nil {
		entry, err = n.root.Stat(mounts.Canonical(socket))
	}
	switch {
	case err != nil:
		return err
	case entry.Mode.IsDir():
		return fs.ErrNotExist
	case entry.Mode.Type() != fs.ModeSocket || !n.root.Live():
		return nil
	}
	connection, err := net.DialTimeout("unix", entry.HostPath(), time.Second)
	if err != nil {
		return err
	}
	return connection.Close()
}
