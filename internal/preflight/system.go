package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
)

func (n *Node) from(minor int) bool {
	return n.instance("kubelet").Within(kubever.Range{From: kubever.Minor(minor)})
}

func (n *Node) checkCgroups() {
	n.Count("cgroups")
	const mount = "/sys/fs/cgroup"
	f := finding.Finding{Rule: finding.Cgroups, Subject: mount}
	needed, have := []string{"cpu", "cpuset", "memory", "pids"}, strings.Fields(n.root.Text(mount+"/cgroup.controllers"))
	if !n.root.Exists(mount + "/cgroup.controllers") {
		names, _ := n.root.ReadDir(mount)
		if needed, have = append(needed, "cpuacct"), strings.Split(strings.Join(names, ","), ","); len(names) == 0 {
			n.unseenLive("cgroups")
			return
		}
		old := f
		old.Fix = "boot with systemd.unified_cgroup_hierarchy=1"
		switch config := n.Plan.Kubelet; {
		case isOn(config.FailCgroupV1, n.from(35)):
			old.Message, old.Fix = "the node has cgroup v1, on which this kubelet refuses to start", old.Fix+", or set failCgroupV1: false"
			if old.Evidence = []string{"failCgroupV1 is true by default from 1.35"}; n.Plan.Version.Value == "" && config.FailCgroupV1 == nil {
				old.Severity, old.Message = finding.Warning, "the node has cgroup v1, on which the kubelet refuses to start from 1.35"
			}
		case config.MemorySwap.SwapBehavior == "LimitedSwap" && n.from(30):
			old.Message = "swapBehavior is LimitedSwap, which needs cgroup v2"
		default:
			old.Severity, old.Message = finding.Note, "the node has cgroup v1, which the kubelet refuses by default from 1.35"
		}
		n.fail("SystemVerification", old)
	}
	for _, controller := range needed {
		if !slices.Contains(have, controller) {
			f.Missing, f.Message, f.Fix = controller, "the cgroup controller "+controller+" is not enabled", "boot with cgroup_enable="+controller
			n.fail("SystemVerification", f)
		}
	}
}

func (n *Node) checkSwap() {
	if !isOn(n.Plan.Kubelet.FailSwapOn, true) {
		return
	}
	n.Count("swap")
	_, devices, _ := strings.Cut(n.root.Text("/proc/swaps"), "\n")
	if words := strings.Fields(devices); len(words) > 0 {
		n.fail("Swap", finding.Finding{
			Rule: finding.Swap, Subject: words[0], Message: "swap is on at " + words[0] + ", so the kubelet refuses to start",
			Fix: "swapoff -a and remove it from /etc/fstab, or set failSwapOn: false",
		})
	} else if !n.root.Exists("/proc/swaps") && !n.root.Exists("/proc/meminfo") {
		n.unseenLive("swap")
	}
}

// RuntimeSockets are the usual sockets of container runtimes that speak CRI.
var RuntimeSockets = []string{
	"/run/containerd/containerd.sock", "/run/crio/crio.sock", "/run/k3s/containerd/containerd.sock", "/run/k0s/containerd.sock", "/run/cri-dockerd.sock",
}

func (n *Node) checkRuntime() {
	p := n.Plan
	if p.SelfContained() && !p.Running {
		return
	}
	n.Count("runtime")
	configured := strings.TrimPrefix(p.Kubelet.RuntimeEndpoint, "unix://")
	socket := cmp.Or(configured, RuntimeSockets[max(0, slices.IndexFunc(RuntimeSockets, n.root.Exists))])
	f := finding.Finding{Rule: finding.ContainerRuntime, Subject: socket, Fix: "start the container runtime, or correct containerRuntimeEndpoint"}
	entry, err := n.root.Stat(socket)
	if err != nil && strings.HasPrefix(socket, "/var/run/") {
		entry, err = n.root.Stat(strings.TrimPrefix(socket, "/var"))
	}
	if err == nil && entry.Mode.Type() == fs.ModeSocket && n.root.Live() {
		var connection net.Conn
		if connection, err = net.DialTimeout("unix", entry.HostPath(), time.Second); err == nil {
			err = connection.Close()
		}
	}
	switch {
	case err == nil && !entry.Mode.IsDir():
		return
	case errors.Is(err, syscall.ECONNREFUSED):
		f.Message = "nothing answers on the container runtime's socket, " + socket
	case err != nil && !errors.Is(err, fs.ErrNotExist), !n.root.Live():
		n.unseenLive("the container runtime")
		return
	case configured == "" && p.Distribution.Value == "":
		f.Severity, f.Message, f.Fix = finding.Warning, "no container runtime is running", "install and start containerd or CRI-O"
	default:
		f.Message = "the container runtime's socket, " + socket + ", is not there"
	}
	n.fail("CRI", f)
}

var validNodeName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

func (n *Node) checkMachine() {
	const longestLabel, leastCPUs, leastMegabytes = 63, 2, 1700
	if name := strings.ToLower(n.Plan.NodeName); name != "" {
		n.Count("name")
		f := finding.Finding{Rule: finding.NodeName, Subject: n.Plan.NodeName, Fix: "set another host name, or the kubelet's --hostname-override"}
		if !validNodeName.MatchString(name) || len(name) > longestLabel {
			f.Message = fmt.Sprintf("%q cannot name a Node: it must be a DNS name of at most %d characters", n.Plan.NodeName, longestLabel)
			n.fail("Hostname", f)
		}
	}
	if n.Plan.Role.Value != nodeplan.ControlPlane || n.Plan.SelfContained() {
		return
	}
	f := finding.Finding{Rule: finding.Resources, Severity: finding.Warning, Fix: "use a larger machine"}
	if n.beforeInstallation() {
		f.Severity = finding.Error
	}
	n.Count("CPUs")
	n.Count("memory")
	cpus := strings.Count("\n"+n.root.Text("/proc/cpuinfo"), "\nprocessor")
	var kilobytes int
	if _, err := fmt.Sscanf(n.root.Text("/proc/meminfo"), "MemTotal: %d", &kilobytes); err != nil || cpus == 0 {
		n.unseenLive("the machine's size")
	}
	if cpus > 0 && cpus < leastCPUs {
		f.Subject, f.Message = "CPUs", fmt.Sprintf("a control plane needs %d CPUs, and the machine has %d", leastCPUs, cpus)
		n.fail("NumCPU", f)
	}
	if kilobytes > 0 && kilobytes/1024 < leastMegabytes {
		f.Subject, f.Message = "memory", fmt.Sprintf("a control plane needs %d MB of memory, and the machine has %d", leastMegabytes, kilobytes/1024)
		n.fail("Mem", f)
	}
}

func (n *Node) checkPorts() {
	users := map[int]string{10250: "the kubelet"}
	if p := n.Plan; p.Role.Value == nodeplan.ControlPlane {
		users[p.APIPort], users[10257], users[10259] = "the API server", "the controller manager", "the scheduler"
		if !p.ExternalEtcd {
			users[2379], users[2380] = "etcd", "etcd"
		}
	}
	table := func(dir string) string {
		return strings.TrimSpace(n.root.Text(dir+"/tcp") + "\n" + n.root.Text(dir+"/tcp6"))
	}
	sockets := cmp.Or(table("/proc/net"), table("/proc/1/net"))
	if n.Count("ports"); sockets == "" {
		n.unseenLive("which ports are in use")
	}
	const listening = "0A"
	for line := range strings.Lines(sockets) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening {
			_, hex, _ := strings.Cut(fields[1], ":")
			if port, _ := strconv.ParseInt(hex, 16, 32); users[int(port)] != "" {
				n.fail(fmt.Sprint("Port-", port), finding.Finding{
					Rule: finding.PortInUse, Subject: fmt.Sprint("port ", port), Message: fmt.Sprintf("port %d is in use, and %s will need it", port, users[int(port)]),
					Fix: fmt.Sprintf("stop what listens there; ss -ltnp 'sport = :%d' names it", port),
				})
			}
		}
	}
}

func (n *Node) checkLeftovers() {
	if name := n.Plan.Distribution.Value; name != "kubeadm" && name != "" {
		return
	}
	files := []string{"kubelet.conf", "bootstrap-kubelet.conf", "pki/ca.crt"}
	leftover := func(check, name string) {
		n.fail(check+strings.ReplaceAll(name, "/", "-"), finding.Finding{
			Rule: finding.LeftoverFile, Subject: name, Message: name + " is left from an earlier installation", Fix: "kubeadm reset, if nothing of that installation is wanted",
		})
	}
	if n.Count("leftovers"); n.Plan.Role.Value == nodeplan.ControlPlane {
		files = []string{"manifests/kube-apiserver.yaml", "manifests/kube-controller-manager.yaml", "manifests/kube-scheduler.yaml", "manifests/etcd.yaml"}
		names, _ := n.root.ReadDir("/var/lib/etcd")
		if !n.Plan.ExternalEtcd && slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }) {
			leftover("DirAvailable-", "/var/lib/etcd")
		}
	}
	for _, file := range files {
		if name := "/etc/kubernetes/" + file; n.root.Exists(name) {
			leftover("FileAvailable-", name)
		}
	}
}
