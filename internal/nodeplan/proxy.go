package nodeplan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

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

func (p *Plan) detectProxy(running map[string]command) error {
	// What the DaemonSet's pod has mounted shows the cluster's configuration.
	volumes := p.kubeletDir + "/pods/*/volumes/kubernetes.io~configmap/"
	for _, name := range slices.Concat(p.root.Glob(volumes+"kube-proxy/config.conf"), p.root.Glob(volumes+"config/config")) {
		err := p.eachDocument(p.root, name, func(document *yaml.Node) error {
			if kindOf(document) != "KubeProxyConfiguration" {
				return nil
			}
			p.KubeProxy.Set(InPod, "its ConfigMap volume")
			return p.applyProxyConfig(document, name)
		})
		// Another pod's volume of that name may hold anything.
		if err != nil && strings.HasSuffix(name, ".conf") {
			return err
		}
	}
	if err := p.detectStaticPods(); err != nil {
		return err
	}
	c, found := running["kube-proxy"]
	if !found {
		c, found = unit(p.root, "kube-proxy.service")
		if !found {
			return nil
		}
	}
	if !c.contained {
		p.KubeProxy.Set(OnHost, c.source)
		p.ProxyPath = c.env["PATH"]
		p.ProxyBinary = c.binary(p.root, p.root, p.ProxyPath)
		if p.Version.Value == "" {
			p.readVersion(p.root, p.ProxyBinary)
		}
		return p.applyProxyCommand(c, p.root)
	}
	p.KubeProxy.Set(InPod, c.source)
	own, err := rootfs.OpenDir(rootDirOf(p.root, c.pid))
	if err != nil {
		own = rootfs.Empty()
		if c.flag("--config") != "" && p.Mode.Source == defaultMode {
			p.Unreadable = append(p.Unreadable, path.Join("/proc", c.pid, "root", c.flag("--config")))
		}
	}
	return p.applyProxyCommand(c, own)
}

// applyProxyCommand follows kube-proxy: with --config, the file replaces all flags.
func (p *Plan) applyProxyCommand(c command, from files) error {
	if name := c.resolve(p.root, c.flag("--config")); name != "" {
		return p.eachDocument(from, name, func(document *yaml.Node) error { return p.applyProxyConfig(document, name) })
	}
	p.Scheduler = c.flag("--ipvs-scheduler")
	p.setNetworks(c.flag("--cluster-cidr"))
	if err := p.setMode(word{text: cmp.Or(c.flag("--proxy-mode"), p.modes[0])}, c.source); err != nil {
		return fmt.Errorf("%s: %w", c.source, err)
	}
	return nil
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
	p.Scheduler = config.IPVS.Scheduler
	p.setNetworks(config.ClusterCIDR)
	if config.Mode.text == "" {
		config.Mode.text, source = p.modes[0], "the default, as "+source+" names none"
	}
	return p.setMode(config.Mode, source)
}

func (p *Plan) detectStaticPods() error {
	for _, name := range filesIn(p.root, p.StaticPodDir()+"/kube-*") {
		if strings.HasPrefix(path.Base(name), "kube-apiserver") {
			p.Role.Set(ControlPlane, name)
		}
		if !strings.HasPrefix(path.Base(name), "kube-proxy") {
			continue
		}
		err := p.eachDocument(p.root, name, func(document *yaml.Node) error {
			var pod struct {
				Spec struct {
					Containers []struct {
						Image         string
						Command, Args []string
					}
				}
			}
			if err := yamlfile.Decode(document, &pod); err != nil || len(pod.Spec.Containers) == 0 {
				return err
			}
			container := pod.Spec.Containers[0]
			if image, _, _ := strings.Cut(container.Image, "@"); p.Version.Value == "" {
				p.setVersion(image[strings.LastIndexByte(image, ':')+1:], name)
			}
			p.KubeProxy.Set(InPod, name)
			// Older manifests start it through sh -c.
			args := strings.Fields(strings.Join(slices.Concat(container.Command, container.Args), " "))
			return p.applyProxyCommand(command{args: args, source: name}, p.root)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
