package nodeplan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/loader"
)

// rancherConfig is the merged configuration of RKE2 or k3s.
type rancherConfig map[string][]rancherValue

type rancherValue struct {
	word
	file string
}

func (c rancherConfig) last(key string) rancherValue {
	if values := c[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return rancherValue{}
}

func (c rancherConfig) isTrue(key string) bool { return strings.EqualFold(c.last(key).text, "true") }

// readRancherConfig merges a file and its .d directory: the last value of a key
// wins, whole lists included, and "key+" appends.
func (p *Plan) readRancherConfig(from files, name string) (rancherConfig, error) {
	config := rancherConfig{}
	dropIns := slices.DeleteFunc(from.Glob(name+".d/*"), func(file string) bool {
		extension := strings.ToLower(path.Ext(file))
		return extension != ".yaml" && extension != ".yml"
	})
	for _, file := range append([]string{name}, dropIns...) {
		err := p.eachDocument(from, file, func(document *yaml.Node) error {
			for pair := range slices.Chunk(document.Content, 2) {
				key, appends := strings.CutSuffix(pair[0].Value, "+")
				if !appends {
					config[key] = nil
				}
				items := []*yaml.Node{pair[1]}
				if pair[1].Kind == yaml.SequenceNode {
					items = pair[1].Content
				}
				for _, item := range items {
					config[key] = append(config[key], rancherValue{word{item.Value, item.Line}, file})
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return config, nil
}

func (p *Plan) detectRancher(running map[string]command) error {
	name := p.Distribution.Value
	var c command
	for _, process := range []string{name, name + "-server", name + "-agent"} {
		if found, ok := running[process]; ok {
			c, p.Running = found, true
		}
	}
	// k3s hides its arguments from /proc, so its unit tells more.
	for _, service := range []string{name + "-agent.service", name + "-server.service", name + ".service"} {
		enabled := p.root.Exists("/etc/systemd/system/multi-user.target.wants/"+service) || name == "k3s"
		if found, ok := unit(p.root, service); ok && enabled && len(c.args) <= 3 {
			c = found
		}
	}
	file := cmp.Or(c.env[strings.ToUpper(name)+"_CONFIG_FILE"], c.flag("--config", "-c"), "/etc/rancher/"+name+"/config.yaml")
	config, err := p.readRancherConfig(p.root, file)
	if err != nil {
		return err
	}
	for i, arg := range c.args {
		key, value, hasValue := strings.Cut(arg, "=")
		if !hasValue && i+1 < len(c.args) && (!strings.HasPrefix(c.args[i+1], "-") || strings.HasSuffix(key, "-arg")) {
			value = c.args[i+1]
		}
		if key, isFlag := strings.CutPrefix(key, "--"); isFlag {
			config[key] = append(config[key], rancherValue{word{text: cmp.Or(value, "true")}, c.source})
		}
	}
	data := cmp.Or(config.last("data-dir").text, "/var/lib/rancher/"+name)
	if p.root.Exists(data + "/server") {
		p.Role.Set(ControlPlane, data+"/server")
	}
	if slices.Contains(c.args, "server") {
		p.Role.Set(ControlPlane, c.source)
	}
	p.Installed = p.root.Exists(data + "/agent")
	if bin, err := p.root.Stat(data + "/bin"); err == nil {
		p.setVersion(path.Base(path.Dir(bin.Path)), data+"/bin")
	}
	p.readVersion(p.findBinary(command{args: []string{name}}, ""))
	return p.applyRancher(config)
}

func (p *Plan) applyRancher(config rancherConfig) error {
	name := p.Distribution.Value
	data := cmp.Or(config.last("data-dir").text, "/var/lib/rancher/"+name)
	p.Kubelet.FailSwapOn, p.Kubelet.StaticPodPath = new(false), data+"/agent/pod-manifests"
	p.Kubelet.RuntimeEndpoint = cmp.Or(config.last("container-runtime-endpoint").text, "/run/k3s/containerd/containerd.sock")
	p.Kubelet.ProtectKernelDefaults = new(config.isTrue("protect-kernel-defaults") || strings.HasPrefix(config.last("profile").text, "cis"))
	p.NodeName, p.IPv6 = config.last("node-name").text, strings.Contains(config.last("cluster-cidr").text, ":")
	if name == "rke2" {
		p.KubeletPath = data + "/bin:" + loader.DefaultPath
		p.KubeProxy.Set(InPod, "rke2 runs it as a static pod")
		p.CNI.Set("canal", "rke2's default")
		p.CNI.Set(strings.TrimPrefix(config.last("cni").text, "multus,"), config.last("cni").file)
	} else {
		bin := data + "/data/current/bin"
		if p.KubeletPath = bin + ":" + loader.DefaultPath + ":" + bin + "/aux"; config.isTrue("prefer-bundled-bin") {
			p.KubeletPath = bin + ":" + bin + "/aux:" + loader.DefaultPath
		}
		p.ProxyPath, p.Bundled, p.PluginDirs = p.KubeletPath, !p.root.Exists(bin), []string{data + "/data/cni", bin}
		p.KubeProxy.Set(OnHost, "k3s runs it in its own process")
		if config.last("flannel-backend").text != "none" {
			p.CNI.Set("flannel", "k3s's default")
		}
	}
	if config.isTrue("disable-kube-proxy") {
		p.KubeProxy.Set(Nowhere, config.last("disable-kube-proxy").file)
	}
	asFlag := func(value rancherValue) string { return "--" + strings.TrimLeft(value.text, "-") }
	var kubelet command
	for _, value := range config["kubelet-arg"] {
		kubelet.args = append(kubelet.args, asFlag(value))
	}
	p.applyKubeletFlags(kubelet)
	var mode rancherValue
	var proxyConfig string
	for _, value := range config["kube-proxy-arg"] {
		switch flag, setting, _ := strings.Cut(asFlag(value), "="); flag {
		case "--proxy-mode":
			mode = rancherValue{word{setting, value.line}, value.file}
		case "--ipvs-scheduler":
			p.Scheduler = setting
		case "--config":
			proxyConfig = setting
		}
	}
	if err := p.setMode(mode.word, mode.file); err != nil {
		return fmt.Errorf("%s: %w", mode.file, err)
	}
	return p.eachDocument(p.root, proxyConfig, func(document *yaml.Node) error { return p.applyProxyConfig(document, proxyConfig) })
}

func (p *Plan) detectK0s(running map[string]command) error {
	c, found := running["k0s"]
	if !found {
		if c, found = unit(p.root, "k0scontroller.service"); !found {
			c, _ = unit(p.root, "k0sworker.service")
		}
	}
	data, file := cmp.Or(c.flag("--data-dir"), "/var/lib/k0s"), cmp.Or(c.flag("--config", "-c"), "/etc/k0s/k0s.yaml")
	if slices.Contains(c.args, "controller") {
		p.Role.Set(ControlPlane, c.source)
	}
	p.useK0sDefaults(data)
	p.Installed = p.root.Exists(data + "/bin")
	p.readVersion(p.findBinary(command{args: []string{"k0s"}}, ""))
	return p.eachDocument(p.root, file, func(document *yaml.Node) error { return p.applyK0s(document, file) })
}

func (p *Plan) useK0sDefaults(data string) {
	p.KubeletPath = data + "/bin:" + loader.DefaultPath
	p.Kubelet.FailSwapOn, p.Kubelet.RuntimeEndpoint = new(false), "/run/k0s/containerd.sock"
	p.CNI.Set("kube-router", "k0s's default")
}
