package nodeplan

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/loader"
)

// detectRancher reads an RKE2 or k3s node. c is its process, if it runs.
func (p *Plan) detectRancher(c command) error {
	name := p.Distribution.Value
	// k3s hides its arguments from /proc, so its unit tells more.
	for _, service := range []string{name + "-agent.service", name + "-server.service", name + ".service"} {
		enabled := p.root.Exists("/etc/systemd/system/multi-user.target.wants/"+service) || name == "k3s"
		if found, ok := unit(p.root, service); ok && enabled && len(c.args) <= 3 {
			c = found
		}
	}
	prefix := strings.ToUpper(name) + "_"
	config, err := p.readRancherConfig(p.root, cmp.Or(c.env[prefix+"CONFIG_FILE"], c.flag("--config", "-c"), "/etc/rancher/"+name+"/config.yaml"))
	if err != nil {
		return err
	}
	config.addFlags(c)
	for key, variable := range map[string]string{"node-name": "NODE_NAME", "data-dir": "DATA_DIR"} {
		if value := c.env[prefix+variable]; value != "" && !config.has(key) {
			config[key] = []rancherValue{{word{text: value}, c.source}}
		}
	}
	data := p.rancherDataDir(config)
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
	p.readVersion(p.root, findProgram(p.root, name, ""))
	return p.applyRancher(config)
}

func (p *Plan) rancherDataDir(config rancherConfig) string {
	return cmp.Or(config.last("data-dir").text, "/var/lib/rancher/"+p.Distribution.Value)
}

func isRancherKey(key string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
	return strings.HasSuffix(key, "-arg") || slices.ContainsFunc([]string{"disable", "node-", "cluster-", "flannel-"}, hasPrefix) ||
		slices.Contains([]string{"token", "server", "cni", "tls-san", "data-dir", "profile", "write-kubeconfig-mode", "prefer-bundled-bin"}, key)
}

// applyRancherFile takes in a file that has no kind, and is known by its keys.
func (p *Plan) applyRancherFile(name string, text []byte) error {
	config, err := p.readRancherConfig(localFiles{name: text}, name)
	if err != nil {
		return err
	}
	isExpected := p.isRancher() && len(config) > 0 && !config.has("kind")
	if !isExpected && !slices.ContainsFunc(slices.Collect(maps.Keys(config)), isRancherKey) {
		return fmt.Errorf("%s: it is not %s", name, knownConfigs)
	}
	switch base := strings.ToLower(filepath.Base(filepath.Dir(name)) + "/" + filepath.Base(name)); {
	case p.Distribution.Source == FromFlag:
	case strings.Contains(base, "rke2") || config.has("cni", "kube-proxy-extra-mount", "profile"):
		p.Distribution.Set("rke2", name)
	case strings.Contains(base, "k3s") || config.has("flannel-backend", "prefer-bundled-bin", "cluster-init"):
		p.Distribution.Set("k3s", name)
	case !p.isRancher():
		p.Distribution.Set("rke2", "assumed for "+name+"; for k3s add --distribution k3s")
	}
	if !p.isRancher() {
		return fmt.Errorf("%s: it is an RKE2 or k3s config, but the distribution is %s", name, p.Distribution.Value)
	}
	if !config.has("server") {
		p.Role.Set(ControlPlane, name)
	}
	return p.applyRancher(config)
}

func (p *Plan) isRancher() bool {
	return p.Distribution.Value == "rke2" || p.Distribution.Value == "k3s"
}

func (p *Plan) applyRancher(config rancherConfig) error {
	data := p.rancherDataDir(config)
	p.Kubelet.FailSwapOn, p.Kubelet.StaticPodPath = new(false), data+"/agent/pod-manifests"
	p.Kubelet.RuntimeEndpoint = cmp.Or(config.last("container-runtime-endpoint").text, "/run/k3s/containerd/containerd.sock")
	p.Kubelet.ProtectKernelDefaults = new(config.isTrue("protect-kernel-defaults") || strings.HasPrefix(config.last("profile").text, "cis"))
	p.NodeName = config.last("node-name").text
	p.Kubeconfig = data + "/agent/kubelet.kubeconfig"
	p.containerdConfig = data + "/agent/etc/containerd/config.toml"
	for _, value := range config["cluster-cidr"] {
		p.setNetworks(value.text, config["cluster-cidr"][0].text)
	}
	if p.Distribution.Value == "rke2" {
		p.KubeletPath = data + "/bin:" + loader.DefaultPath
		p.KubeProxy.Set(InPod, "rke2 runs it as a static pod")
		p.CNI.Set("canal", "rke2's default")
		p.CNI.Set(strings.TrimPrefix(config.last("cni").text, "multus,"), config.last("cni").file)
	} else {
		p.applyK3s(config, data)
	}
	if config.isTrue("disable-kube-proxy") {
		p.KubeProxy.Set(Nowhere, config.last("disable-kube-proxy").file)
	}
	if config.isTrue("disable-etcd") || config.has("datastore-endpoint") {
		p.EtcdDir = ""
	}
	var kubelet command
	for _, value := range config["kubelet-arg"] {
		kubelet.args = append(kubelet.args, value.flag())
	}
	return cmp.Or(p.applyKubeletCommand(kubelet, p.root, data+"/agent/etc/kubelet.conf.d"), p.applyRancherProxy(config["kube-proxy-arg"]))
}

func (p *Plan) applyK3s(config rancherConfig, data string) {
	bin := data + "/data/current/bin"
	p.KubeletPath = bin + ":" + loader.DefaultPath + ":" + bin + "/aux"
	if config.isTrue("prefer-bundled-bin") {
		p.KubeletPath = bin + ":" + bin + "/aux:" + loader.DefaultPath
	}
	p.noteIfUnreadable(p.root, bin)
	p.ProxyPath, p.Bundled = p.KubeletPath, !p.root.Exists(bin)
	p.KubeProxy.Set(OnHost, "k3s runs it in its own process")
	if backend := config.last("flannel-backend").text; backend != "none" {
		p.CNI.Set("flannel", "k3s's default")
		p.Features["vxlan"] = backend == "" || backend == "vxlan"
		p.cniDefaults = cniDirs{conf: data + "/agent/etc/cni/net.d", plugins: []string{data + "/data/cni", bin}}
	}
	if config.isTrue("docker") {
		p.Kubelet.RuntimeEndpoint = "/run/k3s/cri-dockerd/cri-dockerd.sock"
	}
	if config.isTrue("disable-agent") {
		p.runWithoutKubelet(config.last("disable-agent").file)
	}
	// Without either, the data store is SQLite.
	if !config.isTrue("cluster-init") && !config.has("server") {
		p.EtcdDir = ""
	}
	if port, err := strconv.Atoi(config.last("https-listen-port").text); err == nil {
		p.APIPort = port
	}
}

func (p *Plan) applyRancherProxy(args []rancherValue) error {
	var mode rancherValue
	var file string
	for _, value := range args {
		switch flag, setting, _ := strings.Cut(value.flag(), "="); flag {
		case "--proxy-mode":
			mode = rancherValue{word{setting, value.line}, value.file}
		case "--ipvs-scheduler":
			p.Scheduler = setting
		case "--config":
			file = setting
		}
	}
	if err := p.setMode(mode.word, mode.file); err != nil {
		return fmt.Errorf("%s: %w", mode.file, err)
	}
	return p.eachDocument(p.root, file, func(document *yaml.Node) error { return p.applyProxyConfig(document, file) })
}
