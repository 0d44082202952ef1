package preflight

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
)

var validNodeName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

// hostName returns the running system's name, or else the one that it will boot with.
func (n *Node) hostName() string {
	if name := n.root.Text("/proc/sys/kernel/hostname"); name != "" && !n.isOutsideNamespace("uts") {
		return name
	}
	return cmp.Or(slices.Concat(n.wordsOfLines("/etc/hostname")...)...)
}

// wordsOfLines returns a file's lines that are not empty, without their comments.
func (n *Node) wordsOfLines(name string) [][]string {
	var lines [][]string
	for line := range strings.Lines(n.root.Text(name)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, words)
		}
	}
	return lines
}

func (n *Node) checkName() {
	// The name is also the value of the label kubernetes.io/hostname.
	const longestLabel = 63
	name := n.Plan.NodeName
	if name == "" {
		return
	}
	n.Count("name")
	if !validNodeName.MatchString(strings.ToLower(name)) || len(name) > longestLabel {
		n.fail("Hostname", finding.Finding{
			Rule: finding.NodeName, Subject: name, Fix: "set another host name, or the kubelet's --hostname-override",
			Message: fmt.Sprintf("%q cannot name a Node: it must be a DNS name of at most %d characters", name, longestLabel),
		})
	}
}

// checkNameResolves is kubeadm's lookup of the node's name, as far as files settle it.
func (n *Node) checkNameResolves() {
	const resolvedStub = "127.0.0.53"
	name := n.Plan.NodeName
	// A machine image gets its name and its resolver when it boots.
	if !validNodeName.MatchString(strings.ToLower(name)) || net.ParseIP(name) != nil || !n.root.Exists("/proc/sys/kernel/hostname") {
		return
	}
	isName := func(other string) bool { return strings.EqualFold(strings.TrimSuffix(other, "."), name) }
	if slices.ContainsFunc(n.wordsOfLines("/etc/hosts"), func(words []string) bool { return slices.ContainsFunc(words[1:], isName) }) {
		return
	}
	var servers []string
	for _, words := range n.wordsOfLines("/etc/resolv.conf") {
		if words[0] == "nameserver" {
			servers = append(servers, words[1:]...)
		}
	}
	asksNoServer := slices.ContainsFunc(n.wordsOfLines("/etc/nsswitch.conf"), func(words []string) bool {
		return slices.Equal(words, []string{"hosts:", "files"})
	})
	f := finding.Finding{Rule: finding.NodeName, Subject: name, Fix: "add " + name + " to /etc/hosts, with the node's address"}
	switch {
	case len(servers) == 0 || asksNoServer:
		f.Severity = finding.Warning
		f.Message = name + " does not resolve: it is not in /etc/hosts, and no name server is asked"
		f.Evidence = []string{"kubeadm warns of this; without --node-ip, the kubelet then takes the address of the default route"}
	case servers[0] == resolvedStub && isName(n.hostName()): // systemd-resolved knows its own host
		return
	default:
		f.Severity = finding.Unknown
		f.Message = name + " is not in /etc/hosts, and kubeneeds asks no name server whether it resolves"
		f.Fix = "try getent hosts " + name + ", or " + f.Fix
	}
	n.fail("Hostname", f)
}
