package nodeplan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// distribution is where one keeps its files.
type distribution struct {
	name string
	// markers are files that only this distribution has; installed are those of a set-up node.
	markers, installed []string
	// kubeletArgs are the kubelet's flags when no unit or process shows them.
	kubeletArgs      []string
	environmentFiles []string
}

var distributions = []distribution{
	{name: "rke2", markers: []string{"/etc/rancher/rke2", "/var/lib/rancher/rke2"}},
	{name: "k3s", markers: []string{"/etc/rancher/k3s", "/var/lib/rancher/k3s", "/usr/local/bin/k3s"}},
	{name: "k0s", markers: []string{"/etc/k0s", "/var/lib/k0s"}},
	{
		name: "kops", markers: []string{"/opt/kops", "/etc/kubernetes/manifests/kube-proxy.manifest"}, installed: []string{"/var/lib/kubelet/kubeconfig"},
		kubeletArgs: []string{"--config=/var/lib/kubelet/kubelet.conf"}, environmentFiles: []string{"/etc/sysconfig/kubelet"},
	},
	{
		name: "eks", markers: []string{"/etc/eks", "/etc/kubernetes/kubelet/config.json"}, installed: []string{"/var/lib/kubelet/kubeconfig"},
		kubeletArgs:      []string{"--config=/etc/kubernetes/kubelet/config.json", "--config-dir=/etc/kubernetes/kubelet/config.json.d"},
		environmentFiles: []string{"/etc/eks/kubelet/environment"},
	},
	{
		name: "kubeadm", markers: []string{"/var/lib/kubelet/kubeadm-flags.env", "/etc/kubernetes/kubelet.conf", "/etc/kubernetes/admin.conf", "/usr/bin/kubeadm"},
		installed:   []string{"/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/kubeadm-flags.env", "/etc/kubernetes/admin.conf"},
		kubeletArgs: []string{"--config=/var/lib/kubelet/config.yaml"}, environmentFiles: []string{"/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet"},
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

// Detect reads a root's files, then its processes. chosen, if set, names the
// distribution; modes are kube-proxy's, the default first.
func Detect(root *rootfs.Root, chosen Setting, modes []string) (*Plan, error) {
	p := &Plan{root: root, modes: modes, APIPort: 6443}
	p.Role.Set(Worker, "assumed")
	p.Mode.Set(modes[0], "the default")
	p.KubeProxy.Set(InPod, "assumed")
	running := processes(root, "kubelet", "kube-proxy", "kube-apiserver", "containerd", "k3s", "k3s-server", "k3s-agent", "rke2", "k0s")
	d := distributions[len(distributions)-1]
	for _, candidate := range slices.Backward(distributions) {
		if i := slices.IndexFunc(candidate.markers, root.Exists); i >= 0 && chosen.Value == "" {
			d, p.Distribution = candidate, Setting{candidate.name, candidate.markers[i]}
		} else if candidate.name == chosen.Value {
			d, p.Distribution = candidate, chosen
		}
	}
	p.Installed = slices.ContainsFunc(d.installed, root.Exists)
	var err error
	switch d.name {
	case "rke2", "k3s":
		err = p.detectRancher(running)
	case "k0s":
		err = p.detectK0s(running)
	case "kops":
		err = p.eachDocument(root, "/opt/kops/conf/kube_env.yaml", func(document *yaml.Node) error { return p.applyKopsNode(document, "/opt/kops/conf/kube_env.yaml") })
	}
	if err == nil {
		err = p.detectKubelet(d, running)
	}
	if err == nil {
		err = p.detectProxy(running)
	}
	if server, ok := running["kube-apiserver"]; ok {
		p.Role.Set(ControlPlane, server.source)
		p.Installed = true
	}
	return p, cmp.Or(err, p.detectCNI(running["containerd"]))
}

func (p *Plan) detectKubelet(d distribution, running map[string]command) error {
	c, found := running["kubelet"]
	if p.Running = p.Running || found; !found {
		c, found = unit(p.root, "kubelet.service")
	}
	if !found {
		c.args = slices.Concat([]string{"kubelet"}, d.kubeletArgs)
		for _, file := range d.environmentFiles {
			for _, value := range readEnvironment(p.root, file) {
				c.args = append(c.args, splitWords(value)...)
			}
		}
	}
	p.Installed, p.KubeletPath = p.Installed || p.Running, cmp.Or(c.env["PATH"], p.KubeletPath)
	if binary := p.findBinary(c, p.KubeletPath); binary != "" {
		p.KubeletBinary = binary
		p.readVersion(binary)
	}
	// The file, then the directory, then the flags.
	names := []string{c.resolve(p.root, c.flag("--config"))}
	if dir := c.flag("--config-dir"); dir != "" {
		names = append(names, p.root.Glob(c.resolve(p.root, dir)+"/*.conf")...)
	}
	for _, name := range names {
		if err := p.eachDocument(p.root, name, func(document *yaml.Node) error { return yamlfile.Decode(document, &p.Kubelet) }); err != nil {
			return err
		}
	}
	p.applyKubeletFlags(c)
	p.Kubeconfig = c.resolve(p.root, c.flag("--kubeconfig"))
	return nil
}

func (p *Plan) applyKubeletFlags(c command) {
	k := &p.Kubelet
	k.FailSwapOn, k.FailCgroupV1 = cmp.Or(c.toggle("--fail-swap-on"), k.FailSwapOn), cmp.Or(c.toggle("--fail-cgroupv1"), k.FailCgroupV1)
	k.MakeIPTablesUtilChains = cmp.Or(c.toggle("--make-iptables-util-chains"), k.MakeIPTablesUtilChains)
	k.ProtectKernelDefaults = cmp.Or(c.toggle("--protect-kernel-defaults"), k.ProtectKernelDefaults)
	k.RuntimeEndpoint, k.StaticPodPath = cmp.Or(c.flag("--container-runtime-endpoint"), k.RuntimeEndpoint), cmp.Or(c.flag("--pod-manifest-path"), k.StaticPodPath)
	p.NodeName = cmp.Or(c.flag("--hostname-override"), p.NodeName)
	for pair := range strings.SplitSeq(c.flag("--feature-gates"), ",") {
		name, value, _ := strings.Cut(pair, "=")
		if on, err := strconv.ParseBool(strings.TrimSpace(value)); err == nil {
			if k.FeatureGates == nil {
				k.FeatureGates = map[string]bool{}
			}
			k.FeatureGates[strings.TrimSpace(name)] = on
		}
	}
}

// findBinary returns the program of a command, or "".
func (p *Plan) findBinary(c command, searchPath string) string {
	if exe, err := p.root.Lstat("/proc/" + c.pid + "/exe"); err == nil && p.root.Exists(exe.Link) {
		return exe.Link
	}
	elsewhere := ":/opt/bin:/opt/kubernetes/bin:/home/kubernetes/bin:/opt/rke2/bin"
	if found, ok := loader.New(p.root, loader.Env{Vars: []string{"PATH=" + cmp.Or(searchPath, loader.DefaultPath) + elsewhere}}).LookPath(c.args[0]); ok {
		return found
	}
	return ""
}

func (p *Plan) readVersion(binary string) {
	if entry, err := p.root.Stat(binary); err == nil {
		_ = slices.ContainsFunc(entry.GoVersions(), func(text string) bool { return p.setVersion(text, binary) })
	}
}

func (p *Plan) detectProxy(running map[string]command) error {
	// What the DaemonSet's pod has mounted shows the cluster's configuration.
	volumes := "/var/lib/kubelet/pods/*/volumes/kubernetes.io~configmap/"
	for _, name := range slices.Concat(p.root.Glob(volumes+"kube-proxy/config.conf"), p.root.Glob(volumes+"config/config")) {
		err := p.eachDocument(p.root, name, func(document *yaml.Node) error {
			if kindOf(document) != "KubeProxyConfiguration" {
				return nil
			}
			p.KubeProxy.Set(InPod, "its ConfigMap volume")
			return p.applyProxyConfig(document, name)
		})
		// Another pod's volume of that name may hold anything.
		if err != nil && strings.HasSuffix(name, ".conf") {
			return err
		}
	}
	if err := p.detectStaticPods(); err != nil {
		return err
	}
	c, found := running["kube-proxy"]
	if !found {
		if c, found = unit(p.root, "kube-proxy.service"); !found {
			return nil
		}
	}
	if !c.contained {
		p.KubeProxy.Set(OnHost, c.source)
		p.ProxyPath = c.env["PATH"]
		if p.ProxyBinary = p.findBinary(c, p.ProxyPath); p.Version.Value == "" {
			p.readVersion(p.ProxyBinary)
		}
		return p.applyProxyCommand(c, p.root)
	}
	p.KubeProxy.Set(InPod, c.source)
	proc, _ := p.root.Stat("/proc/" + c.pid)
	own, err := rootfs.OpenDir(proc.HostPath() + "/root")
	if err != nil {
		own = rootfs.Empty()
	}
	return p.applyProxyCommand(c, own)
}

// applyProxyCommand follows kube-proxy: with --config, the file replaces all flags.
func (p *Plan) applyProxyCommand(c command, from files) error {
	if name := c.resolve(p.root, c.flag("--config")); name != "" {
		return p.eachDocument(from, name, func(document *yaml.Node) error { return p.applyProxyConfig(document, name) })
	}
	p.Scheduler, p.IPv6 = c.flag("--ipvs-scheduler"), p.IPv6 || strings.Contains(c.flag("--cluster-cidr"), ":")
	if err := p.setMode(word{text: cmp.Or(c.flag("--proxy-mode"), p.modes[0])}, c.source); err != nil {
		return fmt.Errorf("%s: %w", c.source, err)
	}
	return nil
}

func (p *Plan) detectStaticPods() error {
	for _, name := range p.root.Glob(cmp.Or(p.Kubelet.StaticPodPath, "/etc/kubernetes/manifests") + "/kube-*") {
		if strings.HasPrefix(path.Base(name), "kube-apiserver") {
			p.Role.Set(ControlPlane, name)
		}
		if !strings.HasPrefix(path.Base(name), "kube-proxy") {
			continue
		}
		err := p.eachDocument(p.root, name, func(document *yaml.Node) error {
			var pod struct {
				Spec struct {
					Containers []struct {
						Image         string
						Command, Args []string
					}
				}
			}
			if err := yamlfile.Decode(document, &pod); err != nil || len(pod.Spec.Containers) == 0 {
				return err
			}
			container := pod.Spec.Containers[0]
			if image, _, _ := strings.Cut(container.Image, "@"); p.Version.Value == "" {
				p.setVersion(image[strings.LastIndexByte(image, ':')+1:], name)
			}
			p.KubeProxy.Set(InPod, name)
			// Older manifests start it through sh -c.
			return p.applyProxyCommand(command{args: strings.Fields(strings.Join(slices.Concat(container.Command, container.Args), " ")), source: name}, p.root)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
