package cluster

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/manifest"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

const (
	apiServer       = "kube-apiserver"
	cloudController = "cloud-controller-manager"
	kubelet         = "kubelet"
	kubeProxy       = "kube-proxy"
)

// component is all copies of a program at one version.
type component struct {
	name    string
	version kubever.Version
	// tag is the image, where that shows no Kubernetes version.
	tag string
	// places names the objects or nodes, and nodes holds the nodes of pods.
	places, nodes []string
	mode          string
}

func (c *component) String() string { return c.name + " v" + c.version.String() }

func (c *component) isController() bool {
	return c.name != apiServer && c.name != kubelet && c.name != kubeProxy
}

func (c *component) where() string {
	const shown = 3
	if len(c.places) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(c.places[:shown], ", "), len(c.places)-shown)
	}
	return strings.Join(c.places, ", ")
}

func (c *checker) note(name string, version kubever.Version, tag, place string) *component {
	i := slices.IndexFunc(c.components, func(x *component) bool { return x.name == name && x.version == version && x.tag == tag })
	if i < 0 {
		i = len(c.components)
		c.components = append(c.components, &component{name: name, version: version, tag: tag})
	}
	c.components[i].places = append(c.components[i].places, place)
	return c.components[i]
}

var componentName = regexp.MustCompile(`^(kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy)(-amd64|-arm64)?$` +
	`|(cloud-controller-manager|cloud-provider)$`)

// noteComponents goes by the spec alone, so a pod that is not running counts too.
func (c *checker) noteComponents(w *workload) (found bool) {
	for _, container := range w.pod().Containers {
		image := catalog.ImageName(container.Image)
		words := strings.Fields(strings.Join(slices.Concat(container.Command, container.Args), " "))
		for _, clue := range slices.Concat([]string{image, container.Name}, words[:min(1, len(words))]) {
			match := componentName.FindStringSubmatch(path.Base(clue))
			if match == nil {
				continue
			}
			name, version, tag := match[1], cmp.Or(verify.EmulatedVersion(words), c.Catalog.KubernetesVersion(container.Image)), ""
			if name == "" {
				name = cloudController
			}
			if version.IsZero() {
				tag = container.Image
			}
			noted := c.note(name, version, tag, w.kind+" "+w.Metadata.Namespace+"/"+w.Metadata.Name)
			if mode, ok := verify.FlagValue(words, "--proxy-mode"); ok {
				noted.mode = mode
			}
			noted.nodes = append(noted.nodes, w.pod().NodeName)
			found = true
			break
		}
	}
	return found
}

func (c *checker) noteProxyConfig(file *manifest.File) {
	for _, o := range file.Objects {
		var config struct{ Mode string }
		for _, proxy := range c.components {
			if o.Kind == "KubeProxyConfiguration" && proxy.name == kubeProxy && o.Node.Decode(&config) == nil && config.Mode != "" {
				proxy.mode = strings.ToLower(config.Mode)
			}
		}
	}
}

func (c *checker) readNodes(ctx context.Context) error {
	nodes, err := kube.List[struct {
		Metadata struct{ Name string }
		Status   struct {
			NodeInfo struct{ KubeletVersion string }
		}
	}](ctx, c.client, "/api/v1/nodes")
	for _, node := range nodes {
		reported := node.Status.NodeInfo.KubeletVersion
		version, _ := kubever.ParseKubernetes(reported)
		if !version.IsZero() {
			reported = ""
		}
		noted := c.note(kubelet, version, reported, node.Metadata.Name)
		noted.nodes = append(noted.nodes, node.Metadata.Name)
	}
	if err == nil {
		c.fact("nodes", fmt.Sprint(len(nodes)), "")
	}
	return c.permitted(err, "list", "", "nodes")
}

// isCoreController is true for what is upgraded along with the API server.
func (c *component) isCoreController() bool { return c.isController() && c.name != cloudController }
