package preflight

import (
	"fmt"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
)

func (n *Node) checkSize() {
	const leastCPUs, leastMegabytes = 2, 1700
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
		f.Subject = "CPUs"
		f.Message = fmt.Sprintf("a control plane needs %d CPUs, and the machine has %d", leastCPUs, cpus)
		n.fail("NumCPU", f)
	}
	if kilobytes > 0 && kilobytes/1024 < leastMegabytes {
		f.Subject = "memory"
		f.Message = fmt.Sprintf("a control plane needs %d MB of memory, and the machine has %d", leastMegabytes, kilobytes/1024)
		n.fail("Mem", f)
	}
}
