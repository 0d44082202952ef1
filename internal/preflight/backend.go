package preflight

import (
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kernel"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

func (n *Node) checkBackends() {
	n.backend = verify.IptablesBackend(n.withPath(n.Plan.KubeletPath))
	if !n.sharesNetwork() {
		if n.root.Text("/proc/net/ip_tables_names") != "" {
			n.unseenLive("which iptables backends hold rules")
		}
		return
	}
	n.Count("backends")
	legacy, err := kernel.LegacyRules()
	var nft bool
	if state, _ := n.findModule("nf_tables"); state == kernel.Active && err == nil {
		nft, err = kernel.NFTRules()
	}
	switch {
	case err != nil:
		n.unseen("iptables rules", "the iptables rules cannot be read: "+err.Error(), "run kubeneeds as root, with CAP_NET_ADMIN and CAP_NET_RAW")
	case legacy && nft:
		n.Add(finding.Finding{
			Rule:     finding.IptablesBackend,
			Severity: finding.Warning,
			Subject:  "iptables",
			Message:  "there are rules in both the legacy and the nft backend of iptables",
			Evidence: []string{"the two sets are not ordered against each other, and each tool sees only one"},
			Fix:      "compare iptables-legacy-save with iptables-nft-save, move the program that writes the odd set to the other backend, and reboot",
		})
	case legacy:
		n.backend, n.backendInUse = "legacy", true
	case nft:
		n.backend, n.backendInUse = "nft", true
	}
}

func (n *Node) checkImageBackend(image *verify.Checker) {
	own := verify.IptablesBackend(image.Loader)
	if own == "" || n.backend == "" || own == n.backend || n.Plan.Mode.Value == "nftables" || n.picksBackend(image) {
		return
	}
	f := finding.Finding{
		Rule:     finding.IptablesBackend,
		Severity: finding.Warning,
		Subject:  "iptables",
		Evidence: []string{"the node's own iptables is the " + n.backend + " one"},
		Message:  "the image's iptables uses the " + own + " backend, and the node uses " + n.backend,
		Fix:      "link the image's iptables to xtables-" + n.backend + "-multi, or put a wrapper in that picks the node's backend",
	}
	if n.backendInUse {
		f.Severity = finding.Error
		f.Evidence = []string{"all of the node's rules are in the " + n.backend + " backend"}
	}
	image.Add(f)
}

// picksBackend reports whether an image's component runs the node's backend by
// its own name, such as iptables-nft-save, whatever the plain name leads to.
func (n *Node) picksBackend(image *verify.Checker) bool {
	isVariant := func(name string) bool {
		_, found := image.Loader.LookPath(name)
		return found && strings.HasPrefix(name, "iptables-"+n.backend)
	}
	return slices.ContainsFunc(image.Running, func(component verify.Running) bool {
		return slices.ContainsFunc(component.NeedsIn(component.Mode), func(need catalog.Need) bool {
			return slices.ContainsFunc(need.Choice(), isVariant)
		})
	})
}

// checkLockFile finds the directory that a hostPath volume without a type leaves behind.
func (n *Node) checkLockFile() {
	if entry, err := n.root.Stat(mounts.LockFile); err != nil || !entry.Mode.IsDir() {
		return
	}
	f := finding.Finding{
		Rule:     finding.MountType,
		Severity: finding.Warning,
		Subject:  mounts.LockFile,
		Message:  mounts.LockFile + " is a directory, and legacy iptables needs a file there",
		Evidence: []string{"the nft backend takes no lock, but a pod that asks for a file there will not start"},
		Fix:      "rmdir " + mounts.LockFile + ", give each volume for it the type FileOrCreate, and restart the pods that mount it",
	}
	if n.backend == "legacy" {
		f.Severity = finding.Error
		f.Evidence = []string{"the node's iptables uses the legacy backend"}
	}
	n.Add(f)
}
