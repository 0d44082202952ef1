package cluster_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/cluster"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestSkewAndUpgrades(t *testing.T) {
	const emulating = `v1.34.3", "emulationMinor": "32`
	for _, c := range []struct{ server, kubelet, image, arg, upgrade, want string }{
		{image: "rancher/rke2-cloud-provider:v1.31.2-build1"},
		{image: "rancher/rke2-cloud-provider:v1.32.0-build1", want: "error version-skew cloud-controller-manager"},
		{image: "a/aws-cloud-controller-manager:v0.1.46", want: "unknown version-skew cloud-controller-manager"},
		{image: "a/cloud-provider:v1.35.1-0.20260817230842-2a1e2e8cf41b", want: "unknown version-skew cloud-controller-manager"},
		{image: "docker.io/hetznercloud/hcloud-cloud-controller-manager:v1.26.0", want: "unknown version-skew cloud-controller-manager"},
		{image: "mirror:5000/cloud-provider-gcp/cloud-controller-manager:v31.1.0"},
		{image: "mirror:5000/cloud-provider-gcp/cloud-controller-manager:v32.0.0", want: "error version-skew cloud-controller-manager"},
		{image: "a/cloud-controller-manager:v32.0.0", want: "unknown version-skew cloud-controller-manager"},
		{image: "mirror:5000/kube-scheduler", want: "unknown version-skew kube-scheduler"},
		{image: "k/kube-scheduler:v1.30.0@sha256:1"},
		{image: "k/kube-scheduler:v1.29.0", want: "error version-skew kube-scheduler"},
		{image: "k/kube-apiserver:v1.29.0", kubelet: "v1.29.0", want: "error version-skew kube-apiserver"},
		{image: "k/kube-apiserver:v1.30.0", want: "error version-skew kubelet"},
		{kubelet: "v1.28.15+rke2r1"},
		{kubelet: "v1.27.0", want: "error version-skew kubelet"},
		{kubelet: "v1.28.15+rke2r1", upgrade: "1.32", want: "error version-skew kubelet"},
		{image: "k/kube-proxy:v1.31.2-minimal-eksbuild.3", upgrade: "1.32"},
		{image: "k/kube-proxy:v1.31.2", arg: "--feature-gates=PodHostIPs=true", upgrade: "1.32", want: "error invalid-gate Pod kube-system/p PodHostIPs"},
		{image: "k/kube-proxy@sha256:1", arg: "--feature-gates=PodHostIPs=true", upgrade: "1.32", want: "error invalid-gate Pod kube-system/p PodHostIPs, unknown version-skew kube-proxy"},
		{server: emulating, kubelet: "v1.29.0", image: "k/kube-scheduler:v1.31.0"},
		{server: emulating, kubelet: "v1.33.0", want: "error version-skew kubelet"},
		{server: emulating, image: "k/kube-scheduler:v1.34.0", want: "error version-skew kube-scheduler"},
		{server: emulating, image: "k/kube-scheduler:v1.34.0", arg: "--emulated-version=kube=1.32 --feature-gates=APIServerTracing=false"},
		{server: emulating, upgrade: "1.33"},
		{server: "v1.34.0", kubelet: "v1.34.0", image: "k/kube-scheduler:v1.34.0", arg: "--feature-gates=UserNamespacesSupport=false"},
		{
			server: "v1.34.0", kubelet: "v1.34.0", image: "k/kube-scheduler:v1.34.0", arg: "--feature-gates=UserNamespacesSupport=false",
			upgrade: "1.35", want: "error invalid-gate Pod kube-system/p UserNamespacesSupport",
		},
		{
			server: "v1.34.0", kubelet: "v1.34.0", image: "k/kube-scheduler:v1.34.0",
			arg: "--feature-gates=UserNamespacesSupport=false --feature-gates=ProcMountType=false", upgrade: "1.35",
		},
		{upgrade: "1.33", want: "error version-skew kube-apiserver"},
		{server: "v1.34.0", kubelet: "v1.34.0", image: "k/kube-proxy:v1.34.0", arg: "--proxy-mode=ipvs", upgrade: "1.35", want: "warning unavailable-mode kube-proxy"},
		{server: "v1.32.0", image: "k/kube-proxy:v1.32.0", arg: "--proxy-mode=nftables", upgrade: "1.33", want: "warning changed-needs kube-proxy"},
	} {
		answers := map[string]string{
			"/version":      `{"gitVersion": "` + cmp.Or(c.server, "v1.31.0-eks-a737599") + `"}`,
			"/api/v1/nodes": `{"items": [{"metadata": {"name": "n"}, "status": {"nodeInfo": {"kubeletVersion": "` + cmp.Or(c.kubelet, "v1.31.4") + `"}}}]}`,
			"/api/v1/namespaces/kube-system/pods": fmt.Sprintf(`{"items": [{"metadata": {"namespace": "kube-system", "name": "p"}, "spec": {"containers": [{"image": %q, "args": [%q]}]}}]}`,
				c.image, c.arg),
		}
		for path := range strings.FieldsSeq("/apis/apps/v1/daemonsets /apis/apps/v1/deployments /api/v1/events /api/v1/namespaces/kube-system/configmaps/kube-proxy /api/v1/namespaces/kube-system/configmaps/kubelet-config") {
			answers[path] = "{}"
		}
		options := cluster.Options{UpgradeTo: Must(kubever.ParseKubernetes(c.upgrade)), Catalog: Must(catalog.Load())}
		report := Must(cluster.Check(t.Context(), Must(kube.New(&rest.Config{Host: APIServer(t, answers).URL})), options))
		if got := strings.Join(Brief(report.Findings, finding.Unknown), ", "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
