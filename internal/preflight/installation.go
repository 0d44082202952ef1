package preflight

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

func (n *Node) checkPorts() {
	users := map[int]string{}
	if !n.Plan.NoKubelet {
		users[10250] = "the kubelet"
	}
	if p := n.Plan; p.Role.Value == nodeplan.ControlPlane {
		users[p.APIPort] = "the API server"
		users[10257] = "the controller manager"
		users[10259] = "the scheduler"
		if p.EtcdDir != "" {
			users[2379], users[2380] = "etcd", "etcd"
		}
	}
	table := func(dir string) string {
		return strings.TrimSpace(n.root.Text(dir+"/tcp") + "\n" + n.root.Text(dir+"/tcp6"))
	}
	sockets := table("/proc/net")
	if sockets == "" || n.isOutsideNamespace("net") {
		sockets = table("/proc/1/net")
	}
	n.Count("ports")
	if sockets == "" {
		n.unseenLive("which ports are in use")
	}
	const listening = "0A"
	for line := range strings.Lines(sockets) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening {
			_, hex, _ := strings.Cut(fields[1], ":")
			if port, _ := strconv.ParseInt(hex, 16, 32); users[int(port)] != "" {
				n.fail(fmt.Sprint("Port-", port), finding.Finding{
					Rule:    finding.PortInUse,
					Subject: fmt.Sprint("port ", port),
					Message: fmt.Sprintf("port %d is in use, and %s will need it", port, users[int(port)]),
					Fix:     fmt.Sprintf("stop what listens there; ss -ltnp 'sport = :%d' names it", port),
				})
			}
		}
	}
}

func (n *Node) checkLeftovers() {
	n.Count("leftovers")
	p := n.Plan
	var files []string
	isJoin := p.Joining || n.options.ServerVersion != ""
	if isJoin || p.Role.Value == nodeplan.Worker {
		files = append(files, "kubelet.conf", "bootstrap-kubelet.conf")
	}
	switch {
	case p.Role.Value == nodeplan.ControlPlane:
		for _, pod := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"} {
			files = append(files, "manifests/"+pod+".yaml")
		}
		n.checkEtcdDir()
	case isJoin || p.Role.Source != nodeplan.Assumed: // a control plane may be handed its CA beforehand
		files = append(files, "pki/ca.crt")
	}
	for _, file := range files {
		if name := "/etc/kubernetes/" + file; n.root.Exists(name) {
			n.failLeftover("FileAvailable-", name)
		}
	}
}

func (n *Node) checkEtcdDir() {
	dir := n.Plan.EtcdDir
	names, err := n.root.ReadDir(dir)
	if err != nil && !rootfs.IsAbsent(err) {
		n.unseen(dir, dir+" cannot be read, and may hold the data of an earlier installation", "run kubeneeds as root")
	} else if slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }) {
		n.failLeftover("DirAvailable-", dir)
	}
}

func (n *Node) failLeftover(check, name string) {
	n.fail(check+strings.ReplaceAll(name, "/", "-"), finding.Finding{
		Rule:    finding.LeftoverFile,
		Subject: name,
		Message: name + " is left from an earlier installation",
		Fix:     "kubeadm reset, if nothing of that installation is wanted",
	})
}
