package preflight

import (
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

func (n *Node) from(minor int) bool {
	return n.instance("kubelet").Within(kubever.Range{From: kubever.Minor(minor)})
}

func (n *Node) checkCgroups() {
	n.Count("cgroups")
	const mount = "/sys/fs/cgroup"
	f := finding.Finding{Rule: finding.Cgroups, Subject: mount}
	needed := []string{"cpu", "cpuset", "memory", "pids"}
	have := strings.Fields(n.root.Text(mount + "/cgroup.controllers"))
	if !n.root.Exists(mount + "/cgroup.controllers") {
		names, _ := n.root.ReadDir(mount)
		needed = append(needed, "cpuacct")
		have = strings.Split(strings.Join(names, ","), ",")
		if len(names) == 0 {
			n.unseenLive("cgroups")
			return
		}
		old := f
		old.Fix = "boot with systemd.unified_cgroup_hierarchy=1"
		switch config := n.Plan.Kubelet; {
		case isOn(config.FailCgroupV1, n.from(35)):
			old.Message = "the node has cgroup v1, on which this kubelet refuses to start"
			old.Fix += ", or set failCgroupV1: false"
			old.Evidence = []string{"failCgroupV1 is true by default from 1.35"}
			if n.Plan.Version.Value == "" && config.FailCgroupV1 == nil {
				old.Severity = finding.Warning
				old.Message = "the node has cgroup v1, on which the kubelet refuses to start from 1.35"
			}
		case config.MemorySwap.SwapBehavior == "LimitedSwap" && n.from(30):
			old.Message = "swapBehavior is LimitedSwap, which needs cgroup v2"
		default:
			old.Severity = finding.Note
			old.Message = "the node has cgroup v1, which the kubelet refuses by default from 1.35"
		}
		n.fail("SystemVerification", old)
	}
	for _, controller := range needed {
		if !slices.Contains(have, controller) {
			f.Missing = controller
			f.Message = "the cgroup controller " + controller + " is not enabled"
			f.Fix = "boot with cgroup_enable=" + controller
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
