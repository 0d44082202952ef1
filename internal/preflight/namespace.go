package preflight

import (
	"cmp"
	"os"
	"path"
)

func (n *Node) isOwnRoot() bool { return path.Clean(cmp.Or(n.options.Root, "/")) == "/" }

// namespaces names this process's namespace of a kind and the node's, or "" where it is not known.
func (n *Node) namespaces(kind string) (own, nodes string) {
	own, _ = os.Readlink("/proc/self/ns/" + kind)
	if first, err := n.root.Lstat("/proc/1/ns/" + kind); err == nil {
		nodes = first.Link
	}
	return own, nodes
}

// sharesNetwork reports whether this process is known to be in the node's network namespace.
func (n *Node) sharesNetwork() bool {
	own, nodes := n.namespaces("net")
	return n.root.Live() && (n.isOwnRoot() || own != "" && own == nodes)
}

// isOutsideNamespace reports whether this process is known to be outside one of
// the node's namespaces. /proc/net and /proc/sys show the reader's, whoever mounted them.
func (n *Node) isOutsideNamespace(kind string) bool {
	own, nodes := n.namespaces(kind)
	return n.root.Live() && !n.isOwnRoot() && own != "" && nodes != "" && own != nodes
}
