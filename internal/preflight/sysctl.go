package preflight

import (
	"fmt"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kernel"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// setsItself reports whether the distribution or kube-proxy will set a sysctl.
func (n *Node) setsItself(key string) bool {
	p := n.Plan
	byProxy := key == "net.ipv4.ip_forward" && p.Mode.Value == "ipvs" && p.KubeProxy.Value != nodeplan.Nowhere
	return byProxy || strings.HasPrefix(key, "net.") && (p.SelfContained() || p.Distribution.Value == "kops") && !p.Running
}

func (n *Node) checkSysctl(want string, f finding.Finding) {
	key := f.Subject
	if n.setsItself(key) || n.Plan.IPv6Only && strings.HasPrefix(key, "net.ipv4.") {
		return
	}
	n.Count(key)
	file := "/proc/sys/" + strings.ReplaceAll(key, ".", "/")
	content, err := n.root.ReadFile(file)
	setting := shellword.Quote(key + "=" + want)
	f.Rule = finding.Sysctl
	f.Fix = fmt.Sprintf("echo %s >> /etc/sysctl.d/90-kubernetes.conf && sysctl -w %[1]s", setting)
	switch have := strings.TrimSpace(string(content)); {
	case strings.HasPrefix(key, "net.") && n.isOutsideNamespace("net"):
		n.unseen(key, key+" cannot be seen from outside the node's network namespace", "run kubeneeds with hostNetwork: true")
		return
	case have == want:
		return
	case err == nil:
		f.Message = fmt.Sprintf("%s is %s, not %s", key, have, want)
	case n.root.Exists(file) || !n.root.Exists("/proc/sys/net") || !strings.HasPrefix(key, "net.bridge."):
		n.unseenLive(key)
		return
	case kernel.InUserNamespace(n.root):
		n.unseen(key, key+" is hidden from this user namespace", "check it on the host")
		return
	default:
		f.Message = key + " does not exist, as br_netfilter is not loaded"
		f.Fix = loadCommand("br_netfilter")
	}
	n.fail("FileContent-"+strings.ReplaceAll(file, "/", "-"), f)
}
