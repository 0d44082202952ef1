package preflight

import (
	"cmp"
	"os"
	"path"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kernel"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// sharesNetwork reports whether this process is in the node's network namespace.
func (n *Node) sharesNetwork() bool {
	own, _ := os.Readlink("/proc/self/ns/net")
	first, err := n.root.Lstat("/proc/1/ns/net")
	return n.root.Live() && (path.Clean(cmp.Or(n.options.Root, "/")) == "/" || err == nil && first.Link == own)
}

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
			Rule: finding.IptablesBackend, Severity: finding.Warning, Subject: "iptables", Message: "there are rules in both the legacy and the nft backend of iptables",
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
	if own == "" || n.backend == "" || own == n.backend || n.Plan.Mode.Value == "nftables" {
		return
	}
	f := finding.Finding{
		Rule: finding.IptablesBackend, Severity: finding.Warning, Subject: "iptables", Evidence: []string{"the node's own iptables is the " + n.backend + " one"},
		Message: "the image's iptables uses the " + own + " backend, and the node uses " + n.backend,
		Fix:     "link the image's iptables to xtables-" + n.backend + "-multi, or put a wrapper in that picks the node's backend",
	}
	if n.backendInUse {
		f.Severity, f.Evidence = finding.Error, []string{"all of the node's rules are in the " + n.backend + " backend"}
	}
	image.Add(f)
}
