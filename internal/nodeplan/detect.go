package nodeplan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Sources of what nothing on the node shows.
const (
	// Assumed is the source of a guess.
	Assumed     = "assumed"
	defaultMode = "the default"
)

// distribution is where one keeps its files.
type distribution struct {
	name string
	// markers are files that only this distribution has; installed are those of a set-up node.
	markers, installed []string
	// daemons are its own processes.
	daemons []string
	// embedsKubelet is set if the kubelet is no process of its own.
	embedsKubelet bool
	// kubeletArgs are the kubelet's flags when no unit or process shows them.
	kubeletArgs      []string
	environmentFiles []string
}

// distributions is in the order that settles a tie. The last stands in when none is found.
var distributions = []distribution{
	{
		name:      "rke2",
		markers:   []string{"/etc/rancher/rke2", "/var/lib/rancher/rke2"},
		installed: []string{"/var/lib/rancher/rke2/agent"},
		daemons:   []string{"rke2"},
	},
	{
		name:          "k3s",
		markers:       []string{"/etc/rancher/k3s", "/var/lib/rancher/k3s", "/usr/local/bin/k3s"},
		installed:     []string{"/var/lib/rancher/k3s/agent"},
		daemons:       []string{"k3s", "k3s-server", "k3s-agent"},
		embedsKubelet: true,
	},
	{
		name:      "k0s",
		markers:   []string{"/etc/k0s", "/var/lib/k0s"},
		installed: []string{"/var/lib/k0s/bin"},
		daemons:   []string{"k0s"},
	},
	{
		name:             "kops",
		markers:          []string{"/opt/kops", "/etc/kubernetes/manifests/kube-proxy.manifest"},
		installed:        []string{"/var/lib/kubelet/kubeconfig"},
		kubeletArgs:      []string{"--config=/var/lib/kubelet/kubelet.conf"},
		environmentFiles: []string{"/etc/sysconfig/kubelet"},
	},
	{
		name:             "eks",
		markers:          []string{"/etc/eks", "/etc/kubernetes/kubelet/config.json"},
		installed:        []string{"/var/lib/kubelet/kubeconfig"},
		kubeletArgs:      []string{"--config=/etc/kubernetes/kubelet/config.json", "--config-dir=/etc/kubernetes/kubelet/config.json.d"},
		environmentFiles: []string{"/etc/eks/kubelet/environment"},
	},
	{
		name:             "kubeadm",
		markers:          []string{"/var/lib/kubelet/kubeadm-flags.env", "/etc/kubernetes/kubelet.conf", "/etc/kubernetes/admin.conf", "/usr/bin/kubeadm"},
		installed:        []string{"/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/kubeadm-flags.env", "/etc/kubernetes/admin.conf"},
		kubeletArgs:      []string{"--config=/var/lib/kubelet/config.yaml"},
		environmentFiles: []string{"/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet"},
	},
}

// Distributions returns the names of those that are known.
func Distributions() []string {
	var names []string
	for _, d := range distributions {
		names = append(names, d.name)
	}
	return slices.Sorted(slices.Values(names))
}

// daemon returns the distribution's running process.
func (d distribution) daemon(running map[string]command) (command, bool) {
	for _, name := range d.daemons {
		if c, ok := running[name]; ok {
			return c, true
		}
	}
	return command{}, false
}

// evidence weighs the signs that a node is this distribution's, since a machine
// often keeps the files of one that it ran before.
func (d distribution) evidence(root *rootfs.Root, running map[string]command) (weight int, source string) {
	const absent, present, installed, runs = 0, 1, 2, 3
	if c, ok := d.daemon(running); ok {
		return runs, c.source
	}
	_, kubeletRuns := running["kubelet"]
	i := slices.IndexFunc(d.markers, root.Exists)
	switch {
	case i < 0 || kubeletRuns && d.embedsKubelet:
		return absent, ""
	case slices.ContainsFunc(d.installed, root.Exists) && (len(d.daemons) == 0 || !kubeletRuns):
		return installed, d.markers[i]
	}
	return present, d.markers[i]
}

func (d distribution) kubeletCommand(root *rootfs.Root) command {
	c := command{args: slices.Concat([]string{"kubelet"}, d.kubeletArgs)}
	for _, file := range d.environmentFiles {
		variables := readEnvironment(root, file)
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			c.args = append(c.args, splitWords(variables[name])...)
		}
	}
	return c
}

func chooseDistribution(root *rootfs.Root, running map[string]command, chosen Setting) (distribution, Setting) {
	best, setting, bestWeight := distributions[len(distributions)-1], Setting{}, 0
	for _, d := range distributions {
		if d.name == chosen.Value {
			return d, chosen
		}
		if weight, source := d.evidence(root, running); weight > bestWeight {
			best, setting, bestWeight = d, Setting{d.name, source}, weight
		}
	}
	return best, setting
}

// Detect reads a root's files, then its processes. chosen, if set, names the
// distribution; modes are kube-proxy's, the default first. With an error, the
// plan holds all that the other files showed.
func Detect(root *rootfs.Root, chosen Setting, modes []string) (*Plan, error) {
	p := &Plan{
		root:       root,
		modes:      modes,
		Features:   map[string]bool{},
		APIPort:    6443,
		EtcdDir:    "/var/lib/etcd",
		kubeletDir: "/var/lib/kubelet",
	}
	p.Role.Set(Worker, Assumed)
	p.Mode.Set(modes[0], defaultMode)
	p.KubeProxy.Set(InPod, Assumed)
	running := processes(root)
	var d distribution
	d, p.Distribution = chooseDistribution(root, running, chosen)
	p.Installed = slices.ContainsFunc(d.installed, root.Exists)
	daemon, runs := d.daemon(running)
	p.Running = runs
	var err error
	switch d.name {
	case "rke2", "k3s":
		err = p.detectRancher(daemon)
	case "k0s":
		err = p.detectK0s(daemon)
	case "kops":
		err = p.detectKops()
	}
	err = cmp.Or(err, p.detectKubelet(d, running), p.detectProxy(running))
	if server, ok := running["kube-apiserver"]; ok {
		p.Role.Set(ControlPlane, server.source)
		p.Installed = true
	}
	p.detectVolumes()
	return p, cmp.Or(err, p.detectCNI(running))
}
