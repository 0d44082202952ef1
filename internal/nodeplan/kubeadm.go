package nodeplan

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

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
		Etcd       struct {
			External *struct{}
			Local    struct {
				DataDir string `yaml:"dataDir"`
			}
		}
		Networking struct {
			PodSubnet     string `yaml:"podSubnet"`
			ServiceSubnet string `yaml:"serviceSubnet"`
		}
	}
	if err := yamlfile.Decode(document, &config); err != nil {
		return err
	}
	p.Distribution.Set("kubeadm", source)
	switch {
	case strings.EqualFold(kindOf(document), "JoinConfiguration"):
		p.Joining = true
		p.Role.Set(Worker, source)
		if config.ControlPlane != nil {
			p.Role.Set(ControlPlane, source)
			config.Endpoint = config.ControlPlane.Endpoint
		}
	case !p.Joining:
		p.Role.Set(ControlPlane, source)
	}
	if config.Proxy.Disabled || slices.Contains(config.SkipPhases, "addon/kube-proxy") || slices.Contains(config.SkipPhases, "addon") {
		p.KubeProxy.Set(Nowhere, source)
	}
	p.EtcdDir = cmp.Or(config.Etcd.Local.DataDir, p.EtcdDir)
	if config.Etcd.External != nil {
		p.EtcdDir = ""
	}
	registration := config.NodeRegistration
	p.NodeName = cmp.Or(registration.Name, p.NodeName)
	p.IgnoredChecks = append(p.IgnoredChecks, registration.Ignored...)
	p.APIPort = cmp.Or(config.Endpoint.BindPort, p.APIPort)
	p.setNetworks(config.Networking.PodSubnet, config.Networking.ServiceSubnet)
	if registration.CRISocket != "" {
		p.extraKubeletFlags = append(p.extraKubeletFlags, "--container-runtime-endpoint="+registration.CRISocket)
	}
	p.extraKubeletFlags = append(p.extraKubeletFlags, extraArgs(&registration.KubeletExtraArgs)...)
	detected := p.Version
	if err := p.applyVersion(config.KubernetesVersion, source); err != nil {
		return err
	}
	if p.Version != detected {
		p.ControlPlaneVersion = p.Version
	}
	return nil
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
