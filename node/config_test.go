package node_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/node"
)

func TestPlanSaysWhatItDoesNotKnow(t *testing.T) {
	facts := func(files Tree, options node.Options, config string) string {
		options.Configs = []string{TempFile(t, "c.yaml", config)}
		return fmt.Sprint(check(t, Node().With(files), options).Targets[0].Facts)
	}
	Contains(t, facts(nil, node.Options{}, strings.Replace(proxyConfig, "mode", "proxyMode", 1)+"ipvs"), "iptables the default, as")
	Contains(t, facts(nil, node.Options{}, "cni: Flanel"), "flanel", "knows no needs")
	Contains(t, facts(nil, node.Options{Distribution: "k3s"}, "debug: true"), "k3s, before installation")
	Equal(t, strings.Contains(facts(nil, node.Options{}, "cni: Flannel"), "knows no needs"), false)
}

func TestTracesOfOtherSoftwareDoNotShapeThePlan(t *testing.T) {
	options := node.Options{Configs: []string{TempFile(t, "kubeadm.yaml", "kind: JoinConfiguration")}}
	traces := Node().With(Tree{"/etc/rancher/k3s": Dir(0o755)}, file("/etc/cni/net.d/87-podman-bridge.conflist", `{"plugins": [{"type": "bridge"}]}`))
	Equal(t, Brief(check(t, traces, options).Findings, finding.Unknown), nil)
	Equal(t, Brief(check(t, traces.Without("/usr/bin/mount"), options).Findings, finding.Unknown), []string{"error missing-program mount"})
}

var configs = map[string]string{
	"rke2, before installation; control-plane; v1.37; none; canal":                         "disable-kube-proxy: yes\n",
	"kubeadm, before installation; control-plane; v1.32.3; in a pod; nftables; none found": "kind: InitConfiguration\n---\nkind: ClusterConfiguration\nkubernetesVersion: v1.32.3\n---\n" + proxyConfig + "NFTables\n",
	"kubeadm, before installation; worker; v1.37; none; none found":                        "kind: JoinConfiguration\nskipPhases: [addon/kube-proxy]\n",
	"rke2, before installation; worker; v1.37; in a pod; ipvs; calico":                     "server: https://a:9345\ncni: calico\nkube-proxy-arg:\n- proxy-mode=ipvs\n",
	"k3s, before installation; control-plane; v1.37; on the host; iptables; none found":    "flannel-backend: none\n",
	"k0s, before installation; worker; v1.37; in a pod; ipvs; calico":                      "kind: ClusterConfig\nspec: {network: {provider: calico, kubeProxy: {mode: ipvs}}}\n",
	"kubeadm, before installation; worker; v1.31; none; none found":                        "kind: JoinConfiguration\nskipPhases: [addon]\n---\nkind: ClusterConfiguration\nkubernetesVersion: stable-1.31\n",
	"kops, before installation; worker; v1.37; in a pod; iptables; none found":             "kind: Cluster\nspec: {kubelet: {featureGates: {UserNamespacesSupport: \"true\"}}}\n",
	"eks, before installation; worker; v1.37; in a pod; iptables; none found":              "kind: NodeConfig\nspec: {cluster: {name: a}}\n",
	"none found, before installation; worker; v1.37; in a pod; ipvs; none found":           "kind: ConfigMap\ndata:\n  config: |\n    kind: KubeProxyConfiguration\n    mode: ipvs\n",
	"rke2, before installation; control-plane; v1.37; in a pod; ipvs; canal":               "a: &a [proxy-mode=ipvs]\nkube-proxy-arg: *a\n",
	"kops, before installation; worker; v1.30; in a pod; ipvs; flannel":                    "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec: {kubernetesVersion: 1.30, kubeProxy: {proxyMode: ipvs}, networking: {flannel: {}}}\n",
}

func TestConfigFiles(t *testing.T) {
	for want, text := range configs {
		for _, content := range AsSaved(text) {
			report := check(t, Node(), node.Options{Configs: []string{TempFile(t, "config.yaml", content)}})
			Equal(t, plan(report), want)
			Equal(t, Brief(report.Findings, finding.Unknown), nil)
		}
	}
	for content, cause := range map[string]string{
		proxyConfig + "nftabels":              `config.yaml: line 3: unknown proxy mode "nftabels" (valid: iptables, ipvs, nftables`,
		"a: 1\nkube-proxy-arg: proxy-mode=ip": "config.yaml: line 2: unknown proxy mode", "kind: ClusterConfiguration\nkubernetesVersion: new": "line 2",
		"apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig":                                         "it is not kubeadm's",
		"kind: InitConfiguration\n---\n" + strings.Replace(proxyConfig, "Configuration", "Config", 1): `line 3: kubeproxy.config.k8s.io has no kind "KubeProxyConfig"`,
		"kind: Pod": "it is not kubeadm's", "": "it is not kubeadm's", "a: [": "line 1", "text": "key: value", "kind: KubeletConfiguration\nfailSwapOn: maybe": "line 2",
	} {
		_, err := node.Check(node.Options{Root: Node().TempDir(t), Configs: []string{TempFile(t, "config.yaml", content)}})
		ErrorContains(t, err, cause)
	}
}

// Each pair of files describes one node, which suits only the second.
func TestConfigDecidesTheNeeds(t *testing.T) {
	const initial, cluster, kubelet = "kind: InitConfiguration\n", "kind: ClusterConfiguration\n", "---\nkind: KubeletConfiguration\n"
	live := Tree{"/proc/self": Link("1")}
	for name, c := range map[string]struct {
		node                        Tree
		gone, broken, healthy, want string
	}{
		"extra arguments beat the file": {
			node: swap, broken: initial + kubelet + "failSwapOn: true", want: "error swap /s",
			healthy: initial + "nodeRegistration: {kubeletExtraArgs: [{name: fail-swap-on, value: 'false'}]}\n" + kubelet + "failSwapOn: true",
		},
		"an empty endpoint chooses nothing": {
			node: live, broken: initial + "nodeRegistration: {criSocket: 'unix:///run/a.sock'}\n" + kubelet + "containerRuntimeEndpoint: ''", want: "error container-runtime /run/a.sock",
			healthy: initial + "nodeRegistration: {criSocket: 'unix:///var/run/containerd/containerd.sock'}\n" + kubelet + "containerRuntimeEndpoint: ''",
		},
		"kops starts the runtime": {node: live, gone: "/run/containerd/containerd.sock", broken: initial, healthy: "kind: Cluster\nspec: {}", want: "error container-runtime /run/containerd/containerd.sock"},
		"etcd's directory":        {node: file("/data/member", ""), broken: cluster + "etcd: {local: {dataDir: /data}}", healthy: cluster, want: "error leftover-file /data"},
		"external etcd":           {node: file("/var/lib/etcd/member", ""), broken: cluster, healthy: cluster + "etcd: {external: {}}", want: "error leftover-file /var/lib/etcd"},
		"a CA of one's own":       {node: file("/etc/kubernetes/pki/ca.crt", ""), broken: "kind: JoinConfiguration", healthy: proxyConfig + "iptables", want: "error leftover-file /etc/kubernetes/pki/ca.crt"},
		"a control plane joins": {
			node: file("/etc/kubernetes/kubelet.conf", ""), broken: "kind: JoinConfiguration\ncontrolPlane: {}", healthy: initial, want: "error leftover-file /etc/kubernetes/kubelet.conf",
		},
		"IPv6 alone": {
			node:   file("/proc/sys/net/ipv4/ip_forward", "0").With(file("/proc/sys/net/ipv6/conf/default/forwarding", "1")),
			broken: cluster + "networking: {podSubnet: '10.0.0.0/16,fd00::/56'}", healthy: cluster + "networking: {podSubnet: 'fd00::/56'}", want: "error sysctl net.ipv4.ip_forward",
		},
		"nodeadm's kubelet": {
			node: swap, broken: "kind: NodeConfig\nspec: {kubelet: {config: {failSwapOn: false}, flags: [--v=2 --fail-swap-on]}}",
			healthy: "kind: NodeConfig\nspec: {kubelet: {config: {failSwapOn: false}}}", want: "error swap /s",
		},
		"kops' gates": {
			node: file("/etc/passwd", "kubelet:x:9:9::/:\n"), broken: "kind: Cluster\nspec: {kubelet: {}}",
			healthy: "kind: Cluster\nspec: {kubelet: {featureGates: {UserNamespacesSupport: 'false'}}}", want: "warning missing-program getsubids",
		},
		"k3s without etcd":  {node: file("/proc/net/tcp", "sl\n0: 00:094B 00:0000 0A"), broken: "cluster-init: true", healthy: "flannel-backend: vxlan", want: "error port-in-use port 2379"},
		"k3s without VXLAN": {node: KernelConfig("VXLAN"), broken: "flannel-backend: vxlan", healthy: "flannel-backend: host-gw", want: "warning missing-kernel-feature vxlan"},
	} {
		t.Run(name, func(t *testing.T) {
			findings := func(config string) []string {
				files := Node().Without(strings.Fields(c.gone)...).With(c.node)
				return Brief(check(t, files, node.Options{Configs: []string{TempFile(t, "config.yaml", config)}}).Findings, finding.Unknown)
			}
			Equal(t, findings(c.broken), []string{c.want})
			Equal(t, findings(c.healthy), nil)
		})
	}
}

func TestKubeletNewerThanThePlannedControlPlane(t *testing.T) {
	files := Node().With(Tree{"/usr/bin/kubelet": Exec(string(Must(os.ReadFile(BuildSample(t, nil)))))})
	for version, want := range map[string][]string{"v1.30.9": {"error version-skew kubelet"}, "v1.31.0": nil, "v1.32.0": nil} {
		options := node.Options{Configs: []string{TempFile(t, "config.yaml", "kind: ClusterConfiguration\nkubernetesVersion: "+version)}}
		Equal(t, Brief(check(t, files, options).Findings, finding.Unknown), want)
	}
}

func FuzzConfig(f *testing.F) {
	for _, text := range configs {
		f.Add(text)
	}
	root := Node().TempDir(f)
	f.Fuzz(func(t *testing.T, text string) {
		if report, err := node.Check(node.Options{Root: root, Configs: []string{TempFile(t, "c.yaml", text)}}); err == nil && report.Summary.Checked == 0 {
			t.Error("nothing was checked")
		}
	})
}

func TestConfigFromAPipe(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /dev/fd")
	}
	reader, writer, err := os.Pipe()
	Check(err)
	defer reader.Close()
	Must(writer.WriteString("cni: calico"))
	Check(writer.Close())
	Contains(t, plan(check(t, Node(), node.Options{Configs: []string{fmt.Sprint("/dev/fd/", reader.Fd())}})), "rke2", "calico")
}
