package nodeplan

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// daemonWords gives the programs to look for, and for those that are also
// command-line tools, the subcommands that run the node.
var daemonWords = map[string][]string{
	"kubelet": nil, "kube-proxy": nil, "kube-apiserver": nil, "containerd": nil, "crio": nil, "k3s-server": nil, "k3s-agent": nil,
	"k3s": {"server", "agent"}, "rke2": {"server", "agent"}, "k0s": {"controller", "worker"},
}

// From another cgroup namespace only the end of a path may show, such as ../../podUID/ID.
var containerCgroup = regexp.MustCompile(`kubepods|/pod[0-9a-f-]{32,}/|/k8s\.io/|docker[-/][0-9a-f]{12}|libpod-|crio-|[0-9a-f]{64}`)

// nesting counts the marks of containers in a process's cgroups. A node that is
// itself a container leaves some on all of its processes.
func nesting(root *rootfs.Root, pid string) int {
	return len(containerCgroup.FindAllStringIndex(root.Text("/proc/"+pid+"/cgroup"), -1))
}

// processes returns the oldest running process of each program that bears on the plan.
func processes(root *rootfs.Root) map[string]command {
	found := map[string]command{}
	pids, _ := root.ReadDir("/proc")
	slices.SortFunc(pids, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	nodesNesting := nesting(root, "1")
	for _, pid := range pids {
		if strings.Trim(pid, "0123456789") != "" {
			continue
		}
		args := strings.Split(strings.TrimRight(root.Text("/proc/"+pid+"/cmdline"), "\x00"), "\x00")
		if len(args) == 1 {
			args = append(strings.Fields(args[0]), "") // k3s rewrites its title
		}
		name := path.Base(args[0])
		words, wanted := daemonWords[name]
		isTool := words != nil && !slices.ContainsFunc(words, func(word string) bool { return slices.Contains(args, word) })
		if _, seen := found[name]; seen || !wanted || isTool {
			continue
		}
		c := command{
			args:      args,
			env:       map[string]string{},
			pid:       pid,
			source:    "process " + pid + ", " + name,
			contained: nesting(root, pid) > nodesNesting,
		}
		for pair := range strings.SplitSeq(root.Text("/proc/"+pid+"/environ"), "\x00") {
			key, value, _ := strings.Cut(pair, "=")
			c.env[key] = value
		}
		// A kubelet in a container is another node's, as with kind.
		if !c.contained || name == "kube-proxy" {
			found[name] = c
		}
	}
	return found
}

// rootDirOf returns where a process's root is on this machine, or "".
func rootDirOf(root *rootfs.Root, pid string) string {
	if proc, err := root.Stat("/proc/" + pid); err == nil && pid != "" {
		return filepath.Join(proc.HostPath(), "root")
	}
	return ""
}

// ownRoot returns the root of a process that does not have the host's, or nil.
func (c command) ownRoot(host *rootfs.Root) *rootfs.Root {
	dir := rootDirOf(host, c.pid)
	own, ownErr := os.Stat(dir)
	first, firstErr := os.Stat(rootDirOf(host, "1"))
	if ownErr != nil || firstErr != nil || os.SameFile(own, first) {
		return nil
	}
	root, _ := rootfs.OpenDir(dir)
	return root
}
