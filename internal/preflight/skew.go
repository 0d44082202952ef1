package preflight

import (
	"cmp"
	"fmt"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
)

// checkSkew compares the kubelet with the API server that it will join, or that
// an installer's configuration will set up.
func (n *Node) checkSkew() {
	p := n.Plan
	kubelet, planned := p.Version, ""
	if p.KubeletVersion.Value != "" && p.Version.Source != nodeplan.FromFlag {
		kubelet, planned = p.KubeletVersion, p.ControlPlaneVersion.Value
	}
	server, _ := kubever.ParseKubernetes(cmp.Or(n.options.ServerVersion, planned))
	if server.IsZero() {
		return
	}
	n.Count("skew")
	if n.options.ServerVersion != "" {
		n.Fact("API server", n.options.ServerVersion, "")
	}
	version, _ := kubever.Parse(kubelet.Value)
	if problem := kubever.NodeSkew(version, server); problem != "" {
		n.fail("KubeletVersion", finding.Finding{
			Rule:     finding.VersionSkew,
			Subject:  "kubelet",
			Message:  fmt.Sprintf("kubelet %s is %s the API server, v%s", kubelet.Value, problem, server),
			Evidence: []string{"its version is from " + kubelet.Source},
			Fix:      "install kubelet " + server.Series(),
		})
	}
}
