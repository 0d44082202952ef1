package nodeplan

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// Kubelet is the part of the kubelet's configuration that bears on its needs.
type Kubelet struct {
	FailSwapOn             *bool  `yaml:"failSwapOn"`
	FailCgroupV1           *bool  `yaml:"failCgroupV1"`
	MakeIPTablesUtilChains *bool  `yaml:"makeIPTablesUtilChains"`
	ProtectKernelDefaults  *bool  `yaml:"protectKernelDefaults"`
	EnableSystemLogQuery   bool   `yaml:"enableSystemLogQuery"`
	RuntimeEndpoint        string `yaml:"containerRuntimeEndpoint"`
	StaticPodPath          string `yaml:"staticPodPath"`
	MemorySwap             struct {
		SwapBehavior string `yaml:"swapBehavior"`
	} `yaml:"memorySwap"`
	FeatureGates map[string]bool `yaml:"featureGates"`
}

func (p *Plan) detectKubelet(d distribution, running map[string]command) error {
	c, found := running["kubelet"]
	p.Running = p.Running || found
	p.Installed = p.Installed || p.Running
	if !found && p.SelfContained() {
		// A unit or a binary of the host's is left from another installer.
		if own := strings.Split(p.KubeletPath, ":")[0] + "/kubelet"; p.root.Exists(own) {
			p.useKubeletBinary(p.root, own)
		}
		return nil
	}
	if !found {
		c, found = unit(p.root, "kubelet.service")
		if !found {
			c = d.kubeletCommand(p.root)
		}
	}
	p.KubeletPath, p.KubeletRoot = cmp.Or(c.env["PATH"], p.KubeletPath), c.ownRoot(p.root)
	from := cmp.Or(p.KubeletRoot, p.root)
	if binary := c.binary(p.root, from, p.KubeletPath); binary != "" {
		p.useKubeletBinary(from, binary)
	}
	return p.applyKubeletCommand(c, from)
}

func (p *Plan) useKubeletBinary(root *rootfs.Root, binary string) {
	p.KubeletBinary = binary
	if p.readVersion(root, binary) {
		p.KubeletVersion = p.Version
	}
}

// applyKubeletCommand follows the kubelet: the file, then the drop-ins, then the flags.
func (p *Plan) applyKubeletCommand(c command, from *rootfs.Root, dropInDirs ...string) error {
	names := []string{c.resolve(p.root, c.flag("--config"))}
	for _, dir := range append([]string{c.resolve(p.root, c.flag("--config-dir"))}, dropInDirs...) {
		p.noteIfUnreadable(from, dir)
		from.Walk(dir, func(entry rootfs.Entry) {
			if !entry.Mode.IsDir() && path.Ext(entry.Path) == ".conf" {
				names = append(names, entry.Path)
			}
		})
	}
	for _, name := range names {
		if err := p.eachDocument(from, name, p.applyKubeletConfig); err != nil {
			return err
		}
	}
	p.applyKubeletFlags(c)
	return nil
}

func (p *Plan) applyKubeletConfig(document *yaml.Node) error {
	// Generated files spell out the endpoint as "", which chooses nothing.
	endpoint := p.Kubelet.RuntimeEndpoint
	err := yamlfile.Decode(document, &p.Kubelet)
	p.Kubelet.RuntimeEndpoint = cmp.Or(p.Kubelet.RuntimeEndpoint, endpoint)
	return err
}

func (p *Plan) applyKubeletFlags(c command) {
	k := &p.Kubelet
	k.FailSwapOn = cmp.Or(c.toggle("--fail-swap-on"), k.FailSwapOn)
	k.FailCgroupV1 = cmp.Or(c.toggle("--fail-cgroupv1"), k.FailCgroupV1)
	k.MakeIPTablesUtilChains = cmp.Or(c.toggle("--make-iptables-util-chains"), k.MakeIPTablesUtilChains)
	k.ProtectKernelDefaults = cmp.Or(c.toggle("--protect-kernel-defaults"), k.ProtectKernelDefaults)
	k.RuntimeEndpoint = cmp.Or(c.flag("--container-runtime-endpoint"), k.RuntimeEndpoint)
	k.StaticPodPath = cmp.Or(c.flag("--pod-manifest-path"), k.StaticPodPath)
	p.NodeName = cmp.Or(c.flag("--hostname-override"), p.NodeName)
	p.kubeletDir = cmp.Or(c.resolve(p.root, c.flag("--root-dir")), p.kubeletDir)
	p.Kubeconfig = cmp.Or(c.resolve(p.root, c.flag("--kubeconfig")), p.Kubeconfig)
	for pair := range strings.SplitSeq(strings.Join(c.flagValues("--feature-gates"), ","), ",") {
		name, value, _ := strings.Cut(pair, "=")
		k.setGate(name, value)
	}
}

func (k *Kubelet) setGate(name, value string) {
	if on, err := strconv.ParseBool(strings.TrimSpace(value)); err == nil {
		if k.FeatureGates == nil {
			k.FeatureGates = map[string]bool{}
		}
		k.FeatureGates[strings.TrimSpace(name)] = on
	}
}

// volumeFeatures gives the feature behind each directory that the kubelet makes
// for a pod's volumes. It stays there when the mount fails.
var volumeFeatures = map[string]string{
	"volumes/kubernetes.io~nfs":   "nfs",
	"volumes/kubernetes.io~iscsi": "iscsi",
	"volumes/kubernetes.io~fc":    "fibre-channel",
	"volumeDevices":               "block-volumes",
}

func (p *Plan) detectVolumes() {
	p.noteIfUnreadable(p.root, p.kubeletDir+"/pods")
	for dir, feature := range volumeFeatures {
		if len(p.root.Glob(p.kubeletDir+"/pods/*/"+dir)) > 0 {
			p.Features[feature] = true
		}
	}
}
