package manifest

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// coreComponent matches the programs whose gates are Kubernetes' own.
var coreComponent = regexp.MustCompile(`^(kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy|kubelet)(-amd64|-arm64)?$`)

func (c *checker) checkConfiguredGates(o *Object, p *pod) {
	var target kubever.Version
	if c.Server != nil {
		target = c.Server.Version
	}
	if gates := child(o.Node, "featureGates"); gates != nil && (o.Kind == "KubeletConfiguration" || o.Kind == "KubeProxyConfiguration") {
		var settings map[string]bool
		if gates.Decode(&settings) == nil {
			c.checkSettings(o, gates, settings, target)
		}
	}
	if p == nil {
		return
	}
	for _, container := range p.containers {
		words := strings.Fields(strings.Join(container.commandLine(), " "))
		image := text(container.node, "image")
		isCore := func(word string) bool { return coreComponent.MatchString(path.Base(word)) && word[0] != '-' }
		if !isCore(catalog.ImageName(image)) && !slices.ContainsFunc(words, isCore) {
			continue
		}
		version := cmp.Or(verify.EmulatedVersion(words), c.Catalog.KubernetesVersion(image), target)
		if c.Server != nil && c.Server.Upgrading {
			version = target
		}
		settings := map[string]bool{}
		for i := range words {
			if value, ok := verify.FlagValue(words[i:min(i+2, len(words))], "--feature-gates"); ok && strings.HasPrefix(words[i], "--feature-gates") {
				more, _ := history.ParseSettings(strings.Trim(value, `"'`))
				maps.Copy(settings, more)
			}
		}
		c.checkSettings(o, cmp.Or(child(container.node, "args"), child(container.node, "command")), settings, version)
	}
}

func (c *checker) checkSettings(o *Object, list *yaml.Node, settings map[string]bool, version kubever.Version) {
	if version.IsZero() || len(settings) == 0 {
		return
	}
	for _, fault := range history.Faults(settings, version) {
		at := list
		if i := slices.IndexFunc(list.Content, func(n *yaml.Node) bool { return strings.Contains(n.Value, fault.Gate) }); i >= 0 {
			at = list.Content[i]
		}
		c.add(o, at, finding.Finding{
			Rule:     finding.InvalidGate,
			Severity: finding.Error,
			Missing:  fault.Gate,
			Message:  fault.Problem + "; the component will not start",
			Fix:      fault.Fix,
		})
	}
}
