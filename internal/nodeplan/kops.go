package nodeplan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

func (p *Plan) detectKops() error {
	const file = "/opt/kops/conf/kube_env.yaml"
	return p.eachDocument(p.root, file, func(document *yaml.Node) error { return p.applyKopsSpec(document, file) })
}

func (p *Plan) applyKops(document *yaml.Node, source string) error {
	spec := yamlfile.Field(document, "spec")
	if group := groupOf(document); spec == nil || group != "" && !strings.HasPrefix(group, "kops") {
		return errors.New("it is not " + knownConfigs)
	}
	p.Distribution.Set("kops", source)
	return p.applyKopsSpec(spec, source)
}

// applyKopsSpec reads a cluster spec or nodeup's copy, whose keys are capitalised.
func (p *Plan) applyKopsSpec(spec *yaml.Node, source string) error {
	var proxy struct {
		Enabled   *bool
		Mode      word   `yaml:"proxyMode"`
		Scheduler string `yaml:"ipvsScheduler"`
	}
	var version word
	var role string
	err := cmp.Or(
		decodeField(spec, "kubeProxy", &proxy), decodeField(spec, "kubernetesVersion", &version), decodeField(spec, "instanceGroupRole", &role),
		p.applyKopsKubelet(cmp.Or(yamlfile.Field(spec, "kubelet"), yamlfile.Field(spec, "kubeletConfig"))),
	)
	if err != nil {
		return err
	}
	if slices.Contains([]string{"ControlPlane", "Master", "APIServer"}, role) {
		p.Role.Set(ControlPlane, source)
	}
	p.Scheduler = proxy.Scheduler
	if proxy.Enabled != nil && !*proxy.Enabled {
		p.KubeProxy.Set(Nowhere, source)
	}
	for _, name := range []string{"flannel", "calico", "canal", "cilium", "kuberouter", "amazonvpc", "kubenet", "kindnet"} {
		if yamlfile.Field(yamlfile.Field(spec, "networking"), name) != nil {
			p.CNI.Set(strings.Replace(name, "kuberouter", "kube-router", 1), source)
		}
	}
	return cmp.Or(p.applyVersion(version, source), p.setMode(proxy.Mode, source))
}

// applyKopsKubelet reads kops' own form of the kubelet's settings, in which gates are strings.
func (p *Plan) applyKopsKubelet(spec *yaml.Node) error {
	k := &p.Kubelet
	var gates map[string]string
	err := cmp.Or(
		decodeField(spec, "failSwapOn", &k.FailSwapOn),
		decodeField(spec, "failCgroupV1", &k.FailCgroupV1),
		decodeField(spec, "protectKernelDefaults", &k.ProtectKernelDefaults),
		decodeField(spec, "memorySwapBehavior", &k.MemorySwap.SwapBehavior), decodeField(spec, "featureGates", &gates),
	)
	for name, value := range gates {
		k.setGate(name, value)
	}
	return err
}
