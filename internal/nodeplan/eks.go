package nodeplan

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// applyNodeadm reads the NodeConfig of EKS's nodeadm.
func (p *Plan) applyNodeadm(document *yaml.Node, source string) error {
	spec := yamlfile.Field(document, "spec")
	kubelet := yamlfile.Field(spec, "kubelet")
	var flags []string
	var cidr string
	if err := cmp.Or(decodeField(kubelet, "flags", &flags), decodeField(yamlfile.Field(spec, "cluster"), "cidr", &cidr)); err != nil {
		return err
	}
	p.Distribution.Set("eks", source)
	p.setNetworks(cidr)
	// nodeadm joins the flags into one variable, which systemd splits again.
	p.extraKubeletFlags = append(p.extraKubeletFlags, splitWords(strings.Join(flags, " "))...)
	if config := yamlfile.Field(kubelet, "config"); config != nil {
		return p.applyKubeletConfig(config)
	}
	return nil
}
