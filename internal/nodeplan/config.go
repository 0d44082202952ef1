package nodeplan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

const knownConfigs = "kubeadm's configuration, a KubeProxyConfiguration or KubeletConfiguration, " +
	"an RKE2, k3s or k0s config, a kops Cluster, or an EKS NodeConfig"

// ApplyFile takes in an installer's configuration file, known by its content.
func (p *Plan) ApplyFile(name string, text []byte) error {
	used := false
	err := eachDocumentIn(text, name, func(document *yaml.Node) error {
		known, err := p.applyDocument(document, name)
		used = used || known
		return err
	})
	if err != nil {
		return err
	}
	if !used {
		return p.applyRancherFile(name, text)
	}
	p.applyKubeletFlags(command{args: p.extraKubeletFlags})
	return nil
}

// ApplyText takes in configuration documents that came from a cluster.
func (p *Plan) ApplyText(text []byte, source string) error {
	return eachDocumentIn(text, source, func(document *yaml.Node) error {
		_, err := p.applyDocument(document, source)
		return err
	})
}

func (p *Plan) applyDocument(document *yaml.Node, source string) (known bool, err error) {
	group := groupOf(document)
	switch strings.ToLower(kindOf(document)) {
	case "kubeproxyconfiguration":
		return true, p.applyProxyConfig(document, source)
	case "kubeletconfiguration":
		return true, p.applyKubeletConfig(document)
	case "initconfiguration", "joinconfiguration", "clusterconfiguration":
		return true, p.applyKubeadm(document, source)
	case "clusterconfig":
		if group != "" && group != "k0s.k0sproject.io" { // eksctl has this kind too
			return false, errors.New("it is not " + knownConfigs)
		}
		p.Distribution.Set("k0s", source)
		p.useK0sDefaults("/var/lib/k0s")
		return true, p.applyK0s(document, source)
	case "cluster":
		return true, p.applyKops(document, source)
	case "nodeconfig":
		return true, p.applyNodeadm(document, source)
	case "configmap":
		for _, key := range []string{"config.conf", "config", "kubelet"} {
			if embedded := yamlfile.Field(yamlfile.Field(document, "data"), key); embedded != nil {
				return true, p.ApplyText([]byte(embedded.Value), key+" in "+source)
			}
		}
	default:
		if group == "kubeproxy.config.k8s.io" || group == "kubeadm.k8s.io" && !strings.HasSuffix(kindOf(document), "Configuration") {
			return false, yamlfile.Errorf(document, "%s has no kind %q", group, kindOf(document))
		}
	}
	return false, nil
}

// applyVersion takes kubeadm's labels too: "stable-1.32" is 1.32, and "stable" says nothing.
func (p *Plan) applyVersion(version word, source string) error {
	text := strings.TrimPrefix(strings.TrimPrefix(version.text, "stable-"), "latest-")
	if slices.Contains([]string{"", "1", "stable", "latest"}, text) || p.setVersion(text, source) || strings.Contains(text, "/") {
		return nil
	}
	return fmt.Errorf("line %d: %q is not a Kubernetes version such as v1.32.3", version.line, version.text)
}
