package nodeplan

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

func (p *Plan) detectK0s(c command) error {
	for _, service := range []string{"k0scontroller.service", "k0sworker.service"} {
		if found, ok := unit(p.root, service); ok && c.args == nil {
			c = found
		}
	}
	data := cmp.Or(c.flag("--data-dir"), "/var/lib/k0s")
	file := cmp.Or(c.resolve(p.root, c.flag("--config", "-c")), "/etc/k0s/k0s.yaml")
	p.useK0sDefaults(data)
	if slices.Contains(c.args, "controller") {
		p.Role.Set(ControlPlane, c.source)
		if !c.isOn("--enable-worker") && !c.isOn("--single") {
			p.runWithoutKubelet(c.source)
		}
	}
	if disabled := strings.Join(c.flagValues("--disable-components"), ","); slices.Contains(strings.Split(disabled, ","), "kube-proxy") {
		p.KubeProxy.Set(Nowhere, c.source)
	}
	p.Kubelet.RuntimeEndpoint = cmp.Or(strings.TrimPrefix(c.flag("--cri-socket"), "remote:"), p.Kubelet.RuntimeEndpoint)
	p.applyKubeletFlags(command{args: strings.Fields(strings.Join(c.flagValues("--kubelet-extra-args"), " "))})
	p.Installed = p.root.Exists(data + "/bin")
	p.readVersion(p.root, findProgram(p.root, "k0s", ""))
	return p.eachDocument(p.root, file, func(document *yaml.Node) error { return p.applyK0s(document, file) })
}

func (p *Plan) useK0sDefaults(data string) {
	p.KubeletPath = data + "/bin:" + loader.DefaultPath
	p.Kubeconfig = data + "/kubelet.conf"
	p.kubeletDir = data + "/kubelet"
	p.Kubelet.FailSwapOn, p.Kubelet.RuntimeEndpoint = new(false), "/run/k0s/containerd.sock"
	p.containerdConfig = "/etc/k0s/containerd.toml"
	p.CNI.Set("kube-router", "k0s's default")
}

func (p *Plan) applyK0s(document *yaml.Node, source string) error {
	var config struct {
		Spec struct {
			Network struct {
				Provider  string
				DualStack struct{ Enabled bool } `yaml:"dualStack"`
				KubeProxy struct {
					Mode     word
					Disabled bool
				} `yaml:"kubeProxy"`
			}
		}
	}
	if err := yamlfile.Decode(document, &config); err != nil {
		return err
	}
	network := config.Spec.Network
	p.CNI.Set(strings.Replace(network.Provider, "kuberouter", "kube-router", 1), source)
	p.IPv6 = network.DualStack.Enabled
	if network.KubeProxy.Disabled {
		p.KubeProxy.Set(Nowhere, source)
	}
	return p.setMode(network.KubeProxy.Mode, source)
}
