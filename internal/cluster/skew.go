package cluster

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/manifest"
	"github.com/kubeneeds/kubeneeds/internal/render"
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
		i, c.components = len(c.components), append(c.components, &component{name: name, version: version, tag: tag})
	}
	c.components[i].places = append(c.components[i].places, place)
	return c.components[i]
}

var componentName = regexp.MustCompile(`^(kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy)(-amd64|-arm64)?$|(cloud-controller-manager|cloud-provider)$`)

// noteComponents goes by the spec alone, so a pod that is not running counts too.
func (c *checker) noteComponents(w *workload) (found bool) {
	for _, container := range w.pod().Containers {
		image, _, _ := strings.Cut(strings.ReplaceAll(path.Base(container.Image), "@", ":"), ":")
		words := strings.Fields(strings.Join(slices.Concat(container.Command, container.Args), " "))
		for _, clue := range slices.Concat([]string{image, container.Name}, words[:min(1, len(words))]) {
			match := componentName.FindStringSubmatch(path.Base(clue))
			if match == nil {
				continue
			}
			name, version, tag := match[1], manifest.ImageVersion(container.Image), ""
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
			noted.nodes, found = append(noted.nodes, w.pod().NodeName), true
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

// servers returns the oldest and the newest version that components must suit.
func (c *checker) servers() (oldest, newest kubever.Version) {
	oldest = c.gates.Servers[0].Binary
	newest = oldest
	include := func(v kubever.Version) {
		if !v.IsZero() && v.Minor < oldest.Minor {
			oldest = v
		} else if v.Minor > newest.Minor {
			newest = v
		}
	}
	for _, server := range c.gates.Servers {
		include(server.Binary)
	}
	for _, x := range c.components {
		if x.name == apiServer {
			include(x.version)
		}
	}
	return oldest, newest
}

func (c *checker) checkSkew() {
	oldest, newest := c.servers()
	if c.target.Checked += len(c.components) + 1; newest.Minor-oldest.Minor > 1 {
		c.add(finding.Finding{
			Rule: finding.VersionSkew, Severity: finding.Error, Subject: apiServer, Fix: "bring the API servers within one minor version",
			Message: fmt.Sprintf("the API servers range from v%s to v%s", oldest, newest),
		})
	}
	for _, x := range c.components {
		if x.version.IsZero() {
			c.add(finding.Finding{
				Rule: finding.VersionSkew, Severity: finding.Unknown, Subject: x.name, Evidence: []string{"at " + x.where()},
				Message: fmt.Sprintf("the version of %s is not known: %q shows no Kubernetes version", x.name, x.tag), Fix: "read it from the binary, with kubeneeds explain",
			})
			continue
		}
		behind := kubever.NodeLag(x.version)
		if x.isController() {
			behind = 1
		}
		switch {
		case x.name == apiServer:
		case c.addSkew(x, oldest, behind, "the API server"), c.addSkew(x, newest, behind, "the API server"):
		case !c.UpgradeTo.IsZero() && x.version.Minor < c.UpgradeTo.Minor && !x.isCoreController():
			c.addSkew(x, c.UpgradeTo, behind, "the API server after the upgrade")
		}
		if x.name == kubeProxy {
			c.checkBesideKubelet(x)
		}
	}
}

// isCoreController is true for what is upgraded along with the API server.
func (c *component) isCoreController() bool { return c.isController() && c.name != cloudController }

func (c *checker) addSkew(x *component, server kubever.Version, behind int, other string) bool {
	problem := kubever.Skew(x.version, server, behind, 0)
	if problem == "" {
		return false
	}
	f := finding.Finding{
		Rule: finding.VersionSkew, Severity: finding.Error, Subject: x.name, Message: fmt.Sprintf("%s is %s %s, v%s", x, problem, other, server),
		Evidence: []string{fmt.Sprintf("%s: %s", render.Count(len(x.places), "instance"), x.where())},
		Fix:      fmt.Sprintf("run %s %s to %s", x.name, kubever.Minor(server.Minor-behind), server.Series()),
	}
	var others []string
	for _, name := range history.Gates() {
		own, gate := history.At(name, x.version), c.gates.Gate(name)
		if x.version.Minor < server.Minor || !own.Exists || !own.Default || gate.Enabled == nil || *gate.Enabled {
			continue
		}
		if fields := history.FieldsOf(name); len(fields) > 0 {
			f.Evidence = append(f.Evidence, fmt.Sprintf("it takes %s to be on, which the server has off; at stake: %s", name, strings.Join(fields, ", ")))
		} else {
			others = append(others, name)
		}
	}
	for _, field := range history.Fields() {
		if x.version.Minor < server.Minor && history.At(field.Gate, server).Default && !history.At(field.Gate, x.version).Default {
			others = append(others, field.Gate+" ("+history.FieldsOf(field.Gate)[0]+")")
		}
	}
	if len(others) > 0 {
		f.Evidence = append(f.Evidence, "defaults also differ for "+strings.Join(others, ", "))
	}
	if x.version.Minor > server.Minor {
		f.Fix += fmt.Sprintf("; until then, give it the flag that \"kubeneeds gates --kube-version %s --as-flag\" prints", x.version.Series())
	}
	c.add(f)
	return true
}

func (c *checker) checkBesideKubelet(proxy *component) {
	lag := kubever.NodeLag(proxy.version)
	for _, other := range c.components {
		problem := kubever.Skew(proxy.version, other.version, lag, lag)
		if other.name != kubelet || other.version.IsZero() || problem == "" {
			continue
		}
		nodes := map[string]bool{"": true} // a DaemonSet's template stands for every node
		for _, node := range other.nodes {
			nodes[node] = true
		}
		if slices.ContainsFunc(proxy.nodes, func(node string) bool { return nodes[node] }) {
			c.add(finding.Finding{
				Rule: finding.VersionSkew, Severity: finding.Error, Subject: kubeProxy, Message: fmt.Sprintf("%s is %s its node's %s", proxy, problem, other),
				Evidence: []string{"on " + other.where()}, Fix: fmt.Sprintf("bring them within %d minor versions", lag),
			})
		}
	}
}
