// Package nodeplan works out how a node is, or will be, set up: which
// distribution and version, which proxy mode, and where each component runs.
package nodeplan

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/textfile"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// Setting is one part of the plan, with where it came from.
type Setting struct{ Value, Source string }

// Set overrides the setting, unless value is empty.
func (s *Setting) Set(value, source string) {
	if value != "" {
		*s = Setting{value, source}
	}
}

// Where kube-proxy runs, and the roles.
const (
	InPod   = "pod"
	OnHost  = "host"
	Nowhere = "none"

	ControlPlane = "control-plane"
	Worker       = "worker"
)

// Plan is a node's set-up. Later sources override earlier ones.
type Plan struct {
	Distribution, Role, Version, Mode, KubeProxy, CNI Setting

	// KubeletPath and ProxyPath are the PATH of each on the host; "" is the usual one.
	KubeletPath, ProxyPath string
	// KubeletBinary and ProxyBinary are set if they are on the host.
	KubeletBinary, ProxyBinary string
	Kubelet                    Kubelet
	Scheduler, NodeName        string
	// Kubeconfig is the kubelet's.
	Kubeconfig string
	IPv6       bool
	Plugins    []Plugin
	PluginDirs []string

	// Installed is set if there are traces of a set-up node, Running if its kubelet runs.
	Installed, Running bool
	// Bundled is set if the distribution brings its tools, but is not unpacked yet.
	Bundled bool

	// The rest comes from kubeadm's configuration.
	APIPort       int
	ExternalEtcd  bool
	IgnoredChecks []string

	// Unreadable lists the files that would have told more.
	Unreadable []string

	root  *rootfs.Root
	modes []string
}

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

// KubernetesVersion returns the version, which is zero if it is not known.
func (p *Plan) KubernetesVersion() kubever.Version {
	version, _ := kubever.Parse(p.Version.Value)
	return version
}

func (p *Plan) setVersion(text, source string) bool {
	version, err := kubever.ParseKubernetes(text)
	if err != nil || version.IsZero() {
		return false
	}
	p.Version.Set("v"+version.String(), source)
	return true
}

// SelfContained reports whether the distribution loads modules, sets sysctls and
// starts the container runtime by itself.
func (p *Plan) SelfContained() bool {
	return slices.Contains([]string{"k3s", "rke2", "k0s"}, p.Distribution.Value)
}

// word is a YAML scalar that remembers its line.
type word struct {
	text string
	line int
}

func (w *word) UnmarshalYAML(node *yaml.Node) error {
	w.line = node.Line
	return node.Decode(&w.text)
}

func (p *Plan) setMode(mode word, source string) error {
	name := strings.ToLower(strings.TrimSpace(mode.text))
	if name == "" || slices.Contains(p.modes, name) {
		p.Mode.Set(name, source)
		return nil
	}
	err := fmt.Errorf("unknown proxy mode %q (valid: %s)", mode.text, strings.Join(p.modes, ", "))
	if mode.line > 0 {
		return fmt.Errorf("line %d: %w", mode.line, err)
	}
	return err
}

// files reads configuration: a root's, or this machine's own.
type files interface {
	ReadFile(name string) ([]byte, error)
	Glob(pattern string) []string
}

// eachDocument calls apply for each document of a file. A file that is absent is
// passed over, and one that is out of sight is noted.
func (p *Plan) eachDocument(from files, name string, apply func(*yaml.Node) error) error {
	raw, err := from.ReadFile(name)
	switch {
	case rootfs.IsAbsent(err):
		return nil
	case errors.Is(err, fs.ErrPermission):
		p.Unreadable = append(p.Unreadable, name)
		return nil
	case err != nil:
		return err
	}
	return eachDocumentIn(raw, name, apply)
}

func eachDocumentIn(raw []byte, name string, apply func(*yaml.Node) error) error {
	text, err := textfile.Decode(raw)
	var documents []*yaml.Node
	if err == nil {
		documents, err = yamlfile.Documents(text)
	}
	for i := 0; err == nil && i < len(documents); i++ {
		if documents[i].Kind != yaml.MappingNode {
			err = yamlfile.Errorf(documents[i], "expected \"key: value\" pairs")
		} else {
			err = apply(documents[i])
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
