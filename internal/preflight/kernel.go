package preflight

import (
	"cmp"
	"fmt"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kernel"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// checkKernelNeeds judges what a component needs of the kernel, wherever it runs.
func (n *Node) checkKernelNeeds(instance catalog.Instance, mode string, enabled map[string]bool) {
	for _, need := range instance.NeedsIn(mode) {
		if !enabled[need.Feature] {
			continue
		}
		if need.Name() == "ip_vs_rr" && n.Plan.Scheduler != "" {
			need.Names = catalog.Choices{{"ip_vs_" + n.Plan.Scheduler}}
		}
		f := finding.Finding{
			Severity: need.Severity.Level(),
			Subject:  need.Name(),
			Missing:  need.Name(),
			Evidence: need.Reasons(instance.Title()),
		}
		switch need.Kind {
		case catalog.Kernel:
			n.checkModule(need.Choice(), f)
		case catalog.LoadedModule:
			n.checkLoaded(need.LoadedBy, f)
		case catalog.KernelVersion:
			n.checkKernelVersion(instance, f)
		case catalog.Sysctl:
			n.checkSysctl(need.Value, f)
		default:
		}
	}
}

func (n *Node) findModule(name string) (kernel.State, string) {
	module := cmp.Or(n.Catalog.Module(name), &catalog.Module{})
	return n.kernel.Find(name, module.Config, module.Proof)
}

func (n *Node) checkModule(names catalog.Choice, f finding.Finding) {
	n.Count(f.Subject)
	state, proof := n.findModule(names[0])
	for _, name := range names[1:] {
		other, _ := n.findModule(name)
		state = max(state, other)
	}
	switch state {
	case kernel.Absent:
		f.Rule = finding.MissingKernelFeature
		f.Message = "the kernel lacks " + names.String()
		f.Evidence = append(f.Evidence, proof)
		f.Fix = "install the kernel's package of extra modules, boot a kernel that has it, or choose a mode that does not need it"
		n.fail("SystemVerification", f)
	case kernel.Unknown:
		n.Add(finding.Finding{
			Rule:     finding.MissingKernelFeature,
			Severity: finding.Unknown,
			Subject:  f.Subject,
			Missing:  "the kernel's module lists",
			Message:  "nothing shows whether the kernel has " + names.String(),
			Fix:      "make /lib/modules or the kernel's configuration readable under the root",
		})
	default:
	}
}

// checkLoaded judges a module that the component does not load on demand. One that
// is absent altogether is left to checkModule.
func (n *Node) checkLoaded(loadedBy string, f finding.Finding) {
	module, p := f.Subject, n.Plan
	if state, _ := n.findModule(module); state != kernel.Loadable || n.kernel.LoadsAtBoot(module) || p.SelfContained() {
		return
	}
	_, tool := verify.Find(n.withPath(p.KubeletPath), catalog.Choice{loadedBy})
	if tool != nil && !tool.Fatal() && isOn(p.Kubelet.MakeIPTablesUtilChains, true) {
		return
	}
	f.Rule = finding.MissingKernelFeature
	f.Message = module + " is not loaded, and nothing that is known here will load it in time"
	f.Fix = loadCommand(module)
	n.Add(f)
}

// loadCommand loads a module now, and at each boot.
func loadCommand(module string) string {
	return fmt.Sprintf("echo %s >> /etc/modules-load.d/kubernetes.conf && modprobe %[1]s", shellword.Quote(module))
}

func (n *Node) checkKernelVersion(instance catalog.Instance, f finding.Finding) {
	n.Count("kernel version")
	floor, _ := kubever.Parse(f.Subject)
	if n.Kernel.IsZero() {
		n.unseenLive("the kernel's version")
	} else if n.Kernel.Compare(floor) < 0 {
		f.Rule, f.Subject, f.Missing = finding.KernelVersion, "kernel", "Linux "+floor.String()
		f.Message = fmt.Sprintf("kernel %s is older than %s, which %s needs", n.kernel.Release, floor, instance.Name)
		f.Fix = "boot a newer kernel"
		n.fail("SystemVerification", f)
	}
}
