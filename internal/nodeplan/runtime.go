package nodeplan

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// cniDirs is where a container runtime finds its CNI configuration and plugins.
type cniDirs struct {
	conf    string
	plugins []string
}

var (
	tomlComment = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	tomlSetting = regexp.MustCompile(`(\w+)\s*=\s*(\[[^\]]*\]|"[^"\n]*"|'[^'\n]*')`)
	tomlString  = regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'`)
)

// runtimeSettings holds the strings of each key in TOML files, whatever its
// table: the keys that matter here have one meaning in a runtime's files.
type runtimeSettings map[string][]string

// readRuntimeFile lets a file override what was read before. Empty values are defaults.
func (p *Plan) readRuntimeFile(s runtimeSettings, name string) {
	if _, err := p.root.ReadFile(name); errors.Is(err, fs.ErrPermission) {
		p.Unreadable = append(p.Unreadable, name)
	}
	for _, setting := range tomlSetting.FindAllStringSubmatch(tomlComment.ReplaceAllString(plainText(p.root, name), ""), -1) {
		var values []string
		for _, quoted := range tomlString.FindAllString(setting[2], -1) {
			if text := quoted[1 : len(quoted)-1]; text != "" {
				values = append(values, text)
			}
		}
		if values != nil {
			s[setting[1]] = values
		}
	}
}

// detectRuntime reads the configuration of the kubelet's container runtime.
func (p *Plan) detectRuntime(running map[string]command) cniDirs {
	endpoint := p.Kubelet.RuntimeEndpoint
	containerd, containerdRuns := running["containerd"]
	crio, crioRuns := running["crio"]
	settings := p.containerdSettings(containerd)
	if strings.Contains(endpoint, "crio") || endpoint == "" && crioRuns && (!containerdRuns || p.CRIDisabledIn != "") {
		p.RuntimePath, settings = crio.env["PATH"], runtimeSettings{}
		dropIns := p.root.Glob(cmp.Or(crio.flag("--config-dir", "-d"), "/etc/crio/crio.conf.d") + "/*")
		for _, name := range append([]string{cmp.Or(crio.flag("--config", "-c"), "/etc/crio/crio.conf")}, dropIns...) {
			p.readRuntimeFile(settings, name)
		}
		return cniDirs{conf: cmp.Or(settings["network_dir"]...), plugins: settings["plugin_dirs"]}
	}
	// Beside a distribution's own containerd, the oldest may be Docker's.
	if !p.SelfContained() {
		p.RuntimePath = containerd.env["PATH"]
	}
	dirs := cniDirs{conf: cmp.Or(settings["conf_dir"]...), plugins: slices.Concat(settings["bin_dir"], settings["bin_dirs"])}
	if dirs.conf == "" && p.root.Exists(p.cniDefaults.conf) {
		return p.cniDefaults
	}
	return dirs
}

func (p *Plan) containerdSettings(process command) runtimeSettings {
	file := cmp.Or(process.resolve(p.root, process.flag("--config", "-c")), "/etc/containerd/config.toml")
	if endpoint := p.Kubelet.RuntimeEndpoint; p.containerdConfig != "" && !strings.HasSuffix(endpoint, "/run/containerd/containerd.sock") {
		file = p.containerdConfig
	}
	settings := runtimeSettings{}
	p.readRuntimeFile(settings, file)
	for _, pattern := range settings["imports"] {
		if !path.IsAbs(pattern) {
			pattern = path.Join(path.Dir(file), pattern)
		}
		for _, name := range p.root.Glob(pattern) {
			p.readRuntimeFile(settings, name)
		}
	}
	if disabled := settings["disabled_plugins"]; slices.Contains(disabled, "cri") || slices.Contains(disabled, "io.containerd.grpc.v1.cri") {
		p.CRIDisabledIn = file
	}
	return settings
}
