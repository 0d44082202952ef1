package manifest

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// pod is a pod or a pod template.
type pod struct {
	*Object
	// path leads from the object to the spec.
	path           string
	metadata, spec *yaml.Node
	containers     []*podContainer
}

type podContainer struct {
	name   string
	node   *yaml.Node
	mounts []*mount
	// modules holds the Go modules of its command, once its image was read.
	modules map[string]string
}

// mount is a volumeMount with its volume.
type mount struct {
	node, volume *yaml.Node
	container    *podContainer
	destination  string
	subPath      string
}

func (m *mount) hostPath() *yaml.Node { return child(m.volume, "hostPath") }

// source returns the path on the host, or "" for another kind of volume.
func (m *mount) source() string {
	if m.hostPath() == nil {
		return ""
	}
	return path.Join(text(m.hostPath(), "path"), m.subPath)
}

func (c *podContainer) hostMounts() []mounts.Mount {
	var all []mounts.Mount
	for _, m := range c.mounts {
		if m.hostPath() != nil {
			all = append(all, mounts.Mount{
				Source:      m.source(),
				Destination: m.destination,
				Propagation: text(m.node, "mountPropagation"),
				Line:        m.node.Line,
			})
		}
	}
	return all
}

// pod returns nil for an object that holds none. Custom resources with a
// template in one of the usual places count too.
func (o *Object) pod() (*pod, error) {
	for _, route := range []string{"", "spec.template.", "spec.jobTemplate.spec.template.", "template."} {
		template := o.Node
		for key := range strings.FieldsFuncSeq(route, func(c rune) bool { return c == '.' }) {
			template = child(template, key)
		}
		p := &pod{Object: o, path: route + "spec", metadata: child(template, "metadata"), spec: child(template, "spec")}
		if child(p.spec, "containers") != nil {
			return p, p.readContainers()
		}
	}
	return nil, nil
}

func (p *pod) readContainers() error {
	needList := func(parent *yaml.Node, keys ...string) error {
		for _, key := range keys {
			// A custom resource may mean something else by these names.
			if value := child(parent, key); value != nil && value.Kind != yaml.SequenceNode && !strings.Contains(p.APIVersion, ".") {
				return yamlfile.Errorf(value, "%s must be a list", key)
			}
		}
		return nil
	}
	volumes := items(p.spec, "volumes")
	for _, node := range slices.Concat(items(p.spec, "initContainers"), items(p.spec, "containers")) {
		c := &podContainer{name: text(node, "name"), node: node}
		for _, m := range items(node, "volumeMounts") {
			if i := slices.IndexFunc(volumes, func(v *yaml.Node) bool { return text(v, "name") == text(m, "name") }); i >= 0 {
				c.mounts = append(c.mounts, &mount{
					node:        m,
					volume:      volumes[i],
					container:   c,
					destination: path.Clean("/" + text(m, "mountPath")),
					subPath:     text(m, "subPath") + text(m, "subPathExpr"),
				})
			}
		}
		p.containers = append(p.containers, c)
		if needList(node, "volumeMounts") != nil {
			return needList(node, "volumeMounts")
		}
	}
	return needList(p.spec, "containers", "initContainers", "volumes")
}

// commandLine returns a container's command and arguments as the manifest gives them.
func (c *podContainer) commandLine() []string {
	return slices.Concat(texts(c.node, "command"), texts(c.node, "args"))
}

// isReplacedOnChange reports whether the pod is short-lived, or has a checksum
// of its files in its template.
func (p *pod) isReplacedOnChange() bool {
	if annotations := child(p.metadata, "annotations"); annotations != nil {
		for pair := range slices.Chunk(annotations.Content, 2) {
			if strings.Contains(pair[0].Value, "checksum") {
				return true
			}
		}
	}
	return p.Kind == "Job" || p.Kind == "CronJob" || slices.ContainsFunc(p.containers, func(c *podContainer) bool {
		return slices.ContainsFunc(items(c.node, "env"), func(v *yaml.Node) bool { return text(v, "name") == "FILE_HASH" })
	})
}
