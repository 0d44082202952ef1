package nodeplan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/textfile"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// localFiles are those that the user names, which are not under --root.
type localFiles struct{}

func (localFiles) ReadFile(name string) ([]byte, error) { return textfile.Read(name) }

func (localFiles) Glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern)
	return matches
}

func kindOf(document *yaml.Node) string {
	if kind := yamlfile.Field(document, "kind"); kind != nil {
		return kind.Value
	}
	return ""
}

const knownConfigs = "kubeadm's configuration, a KubeProxyConfiguration or KubeletConfiguration, an RKE2, k3s or k0s config, or a kops Cluster"

// ApplyFile takes in an installer's configuration file, known by its content.
func (p *Plan) ApplyFile(name string) error {
	text, err := textfile.Read(name)
	if err != nil {
		return err
	}
	used, kindless := false, false
	err = eachDocumentIn(text, name, func(document *yaml.Node) error {
		known, err := p.applyDocument(document, name)
		used, kindless = used || known, kindless || kindOf(document) == ""
		return err
	})
	if err != nil || used {
		return err
	}
	config, err := p.readRancherConfig(localFiles{}, name)
	if err != nil {
		return err
	}
	has := func(key string) bool { _, ok := config[key]; return ok }
	isRancherKey := func(key string) bool {
		return strings.HasSuffix(key, "-arg") || strings.HasPrefix(key, "disable") || strings.HasPrefix(key, "node-") || strings.HasPrefix(key, "cluster-") ||
			strings.HasPrefix(key, "flannel-") || slices.Contains([]string{"token", "server", "cni", "tls-san", "data-dir", "profile", "write-kubeconfig-mode", "prefer-bundled-bin"}, key)
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(config)), isRancherKey) {
		return fmt.Errorf("%s: it is not %s", name, knownConfigs)
	}
	switch base := strings.ToLower(filepath.Base(filepath.Dir(name)) + "/" + filepath.Base(name)); {
	case p.Distribution.Source == FromFlag:
	case strings.Contains(base, "rke2") || has("cni") || has("kube-proxy-extra-mount") || has("profile"):
		p.Distribution.Set("rke2", name)
	case strings.Contains(base, "k3s") || has("flannel-backend") || has("prefer-bundled-bin") || has("cluster-init"):
		p.Distribution.Set("k3s", name)
	case p.Distribution.Value != "k3s" && p.Distribution.Value != "rke2":
		p.Distribution.Set("rke2", "assumed for "+name+"; for k3s add --distribution k3s")
	}
	if !has("server") {
		p.Role.Set(ControlPlane, name)
	}
	return p.applyRancher(config)
}

// FromFlag is the source of what the user chose outright.
const FromFlag = "chosen"

// ApplyText takes in configuration documents that came from a cluster.
func (p *Plan) ApplyText(text []byte, source string) error {
	return eachDocumentIn(text, source, func(document *yaml.Node) error {
		_, err := p.applyDocument(document, source)
		return err
	})
}

func (p *Plan) applyDocument(document *yaml.Node, source string) (known bool, err error) {
	switch strings.ToLower(kindOf(document)) {
	case "kubeproxyconfiguration":
		return true, p.applyProxyConfig(document, source)
	case "kubeletconfiguration":
		return true, yamlfile.Decode(document, &p.Kubelet)
	case "initconfiguration", "joinconfiguration", "clusterconfiguration":
		return true, p.applyKubeadm(document, source)
	case "clusterconfig":
		p.Distribution.Set("k0s", source)
		p.useK0sDefaults("/var/lib/k0s")
		return true, p.applyK0s(document, source)
	case "cluster":
		return true, p.applyKops(document, source)
	case "configmap":
		if embedded := yamlfile.Field(yamlfile.Field(document, "data"), "config.conf"); embedded != nil {
			return true, p.ApplyText([]byte(embedded.Value), "config.conf in "+source)
		}
	}
	return false, nil
}

func (p *Plan) applyProxyConfig(document *yaml.Node, source string) error {
	var config struct {
		Mode        word
		ClusterCIDR string `yaml:"clusterCIDR"`
		IPVS        struct{ Scheduler string }
	}
	if err := yamlfile.Decode(document, &config); err != nil {
		return err
	}
	p.Scheduler, p.IPv6 = config.IPVS.Scheduler, p.IPv6 || strings.Contains(config.ClusterCIDR, ":")
	config.Mode.text = cmp.Or(config.Mode.text, p.modes[0])
	return p.setMode(config.Mode, source)
}

func (p *Plan) applyKubeadm(document *yaml.Node, source string) error {
	type endpoint struct {
		BindPort int `yaml:"bindPort"`
	}
	var config struct {
		KubernetesVersion word `yaml:"kubernetesVersion"`
		NodeRegistration  struct {
			Name             string
			CRISocket        string    `yaml:"criSocket"`
			Ignored          []string  `yaml:"ignorePreflightErrors"`
			KubeletExtraArgs yaml.Node `yaml:"kubeletExtraArgs"`
		} `yaml:"nodeRegistration"`
		Endpoint     endpoint `yaml:"localAPIEndpoint"`
		ControlPlane *struct {
			Endpoint endpoint `yaml:"localAPIEndpoint"`
		} `yaml:"controlPlane"`
		SkipPhases []string `yaml:"skipPhases"`
		Proxy      struct{ Disabled bool }
		Etcd       struct{ External *struct{} }
		Networking struct {
			PodSubnet     string `yaml:"podSubnet"`
			ServiceSubnet string `yaml:"serviceSubnet"`
		}
	}
	if err := yamlfile.Decode(document, &config); err != nil {
		return err
	}
	p.Distribution.Set("kubeadm", source)
	isJoin := strings.EqualFold(kindOf(document), "JoinConfiguration")
	if p.Role.Set(ControlPlane, source); isJoin && config.ControlPlane == nil {
		p.Role.Set(Worker, source)
	} else if isJoin {
		config.Endpoint = config.ControlPlane.Endpoint
	}
	if config.Proxy.Disabled || slices.Contains(config.SkipPhases, "addon/kube-proxy") {
		p.KubeProxy.Set(Nowhere, source)
	}
	registration := config.NodeRegistration
	p.NodeName, p.Kubelet.RuntimeEndpoint = cmp.Or(registration.Name, p.NodeName), cmp.Or(registration.CRISocket, p.Kubelet.RuntimeEndpoint)
	p.IgnoredChecks, p.APIPort = append(p.IgnoredChecks, registration.Ignored...), cmp.Or(config.Endpoint.BindPort, p.APIPort)
	p.ExternalEtcd, p.IPv6 = p.ExternalEtcd || config.Etcd.External != nil, p.IPv6 || strings.Contains(config.Networking.PodSubnet+config.Networking.ServiceSubnet, ":")
	p.applyKubeletFlags(command{args: extraArgs(&registration.KubeletExtraArgs)})
	return p.applyVersion(config.KubernetesVersion, source)
}

// extraArgs reads v1beta3's mapping and v1beta4's list of names and values.
func extraArgs(node *yaml.Node) []string {
	var args []string
	for i, item := range node.Content {
		if name, value := yamlfile.Field(item, "name"), yamlfile.Field(item, "value"); name != nil && value != nil {
			args = append(args, "--"+name.Value+"="+value.Value)
		} else if node.Kind == yaml.MappingNode && i%2 == 0 {
			args = append(args, "--"+item.Value+"="+node.Content[i+1].Value)
		}
	}
	return args
}

// applyVersion takes kubeadm's labels too: "stable-1.32" is 1.32, and "stable" says nothing.
func (p *Plan) applyVersion(version word, source string) error {
	text := strings.TrimPrefix(strings.TrimPrefix(version.text, "stable-"), "latest-")
	if slices.Contains([]string{"", "1", "stable", "latest"}, text) || p.setVersion(text, source) || strings.Contains(text, "/") {
		return nil
	}
	return fmt.Errorf("line %d: %q is not a Kubernetes version such as v1.32.3", version.line, version.text)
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
	if p.IPv6 = network.DualStack.Enabled; network.KubeProxy.Disabled {
		p.KubeProxy.Set(Nowhere, source)
	}
	return p.setMode(network.KubeProxy.Mode, source)
}

func (p *Plan) applyKops(document *yaml.Node, source string) error {
	spec := yamlfile.Field(document, "spec")
	if version := yamlfile.Field(document, "apiVersion"); spec == nil || version != nil && !strings.HasPrefix(version.Value, "kops") {
		return errors.New("it is not " + knownConfigs)
	}
	p.Distribution.Set("kops", source)
	return p.applyKopsNode(spec, source)
}

// applyKopsNode reads a cluster spec or nodeup's copy, whose keys are capitalised.
func (p *Plan) applyKopsNode(spec *yaml.Node, source string) error {
	var proxy struct {
		Enabled   *bool
		Mode      word   `yaml:"proxyMode"`
		Scheduler string `yaml:"ipvsScheduler"`
	}
	var version word
	decode := func(key string, into any) error {
		if node := yamlfile.Field(spec, key); node != nil {
			return yamlfile.Decode(node, into)
		}
		return nil
	}
	if err := cmp.Or(decode("kubeProxy", &proxy), decode("kubernetesVersion", &version), decode("kubelet", &p.Kubelet)); err != nil {
		return err
	}
	if p.Scheduler = proxy.Scheduler; proxy.Enabled != nil && !*proxy.Enabled {
		p.KubeProxy.Set(Nowhere, source)
	}
	for _, name := range []string{"flannel", "calico", "canal", "cilium", "kuberouter", "amazonvpc", "kubenet", "kindnet"} {
		if yamlfile.Field(yamlfile.Field(spec, "networking"), name) != nil {
			p.CNI.Set(strings.Replace(name, "kuberouter", "kube-router", 1), source)
		}
	}
	return cmp.Or(p.applyVersion(version, source), p.setMode(proxy.Mode, source))
}
