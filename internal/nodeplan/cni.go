package nodeplan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// Plugin is one CNI plugin that the runtime will start.
type Plugin struct {
	Type     string
	Features []string
	Source   string
}

type cniConfig struct {
	Name, Type  string
	IPMasq      bool `yaml:"ipMasq"`
	MacSpoofChk bool `yaml:"macspoofchk"`
	IPAM        struct{ Type string }
	Delegate    struct{ Type string }
	Plugins     []cniConfig
}

// detectCNI reads the first configuration by name, as the runtimes do.
func (p *Plan) detectCNI(running map[string]command) error {
	unreadable := len(p.Unreadable)
	dirs := p.detectRuntime(running)
	if len(p.Unreadable) > unreadable {
		return nil // the runtime may look elsewhere
	}
	p.PluginDirs = dirs.plugins
	if len(dirs.plugins) == 0 {
		p.PluginDirs = []string{"/opt/cni/bin", "/usr/libexec/cni"}
	}
	confDir := cmp.Or(dirs.conf, "/etc/cni/net.d")
	p.noteIfUnreadable(p.root, confDir)
	names := filesIn(p.root, confDir+"/*")
	i := slices.IndexFunc(names, func(name string) bool {
		// Podman's file is numbered to lose against the network that is yet to come.
		isPodmans := !p.Installed && strings.Contains(path.Base(name), "podman")
		return !isPodmans && slices.Contains([]string{".conf", ".conflist", ".json"}, path.Ext(name))
	})
	if i < 0 {
		return nil
	}
	return p.eachDocument(p.root, names[i], func(document *yaml.Node) error {
		var config cniConfig
		if err := yamlfile.Decode(document, &config); err != nil {
			return err
		}
		for _, plugin := range append([]cniConfig{config}, config.Plugins...) {
			p.addPlugin(plugin, names[i])
		}
		if len(p.Plugins) > 0 {
			p.CNI.Set(p.Plugins[0].Type, names[i])
		}
		for _, provider := range []string{"kuberouter", "canal"} {
			if strings.Contains(path.Base(names[i]), provider) {
				p.CNI.Set(strings.Replace(provider, "kuberouter", "kube-router", 1), names[i])
			}
		}
		return nil
	})
}

func (p *Plan) addPlugin(config cniConfig, source string) {
	var features []string
	if config.IPMasq {
		features = append(features, "masquerade")
	}
	if config.MacSpoofChk {
		features = append(features, "mac-spoof-check")
	}
	types := []string{config.Type, config.IPAM.Type}
	if config.Type == "flannel" {
		types = append(types, cmp.Or(config.Delegate.Type, "bridge"), "host-local")
	}
	for _, name := range types {
		if name != "" && !strings.Contains(name, "/") {
			p.Plugins = append(p.Plugins, Plugin{name, features, source})
		}
	}
}
