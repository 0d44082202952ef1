//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func (l *lab) check(t testing.TB, args string) *finding.Report {
	t.Helper()
	return l.run(t, "kubeneeds -o json "+args).report(t)
}

func TestNodeWithoutIptables(t *testing.T) {
	l := startLab(t, "1.32.3")
	path := pathWith(t, "mount", "umount", "ip", "nsenter", "uname", kubernetesBinary(l.version, "kubelet"))
	l.shell(t, "sysctl -qw net.ipv4.ip_forward=1")
	l.startNode(t, "env PATH="+path)
	config := TempFile(t, "kubeadm.yaml", `
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 10.200.0.1}
nodeRegistration: {criSocket: "unix:///run/containerd/containerd.sock", imagePullPolicy: Never}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.32.3
imageRepository: localhost
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
`)
	kubeadm := l.run(t, `unshare -n sh -c 'ip link set lo up; sysctl -qw net.ipv4.ip_forward=1; PATH=`+path+" "+kubernetesBinary(l.version, "kubeadm")+" init phase preflight --config "+config+"'")
	Contains(t, kubeadm.String(), "exit 1", "[ERROR FileExisting-iptables]")

	report := l.check(t, "node --config "+config)
	Equal(t, Brief(report.Findings, finding.Unknown), nil)
	Contains(t, strings.Join(Brief(report.Findings, finding.Note), "\n"), "note missing-program iptables")
	l.addService(t)
	Equal(t, l.proxyTraffic(t, "nftables", "env PATH="+pathWith(t, "nft")), trafficWorks)

	// Whether the machine's kernel has IPVS or not, the verdict must be kube-proxy's.
	lacking := Brief(l.check(t, "node --mode ipvs").Findings, finding.Error)
	if traffic := l.proxyTraffic(t, "ipvs", ""); (traffic == trafficWorks) != (len(lacking) == 0) {
		t.Errorf("traffic in ipvs mode: %s; findings: %v", traffic, lacking)
	}
	proxyLacksIPVS := strings.Contains(l.shell(t, "cat log/proxy.log"), "Ipvs not supported")
	Equal(t, slices.Contains(lacking, "error missing-kernel-feature ip_vs"), proxyLacksIPVS)

	l.shell(t, `kubectl -n kube-system create configmap kube-proxy --from-literal=config.conf=$'kind: KubeProxyConfiguration\nmode: nftables'`)
	Contains(t, l.run(t, "kubeneeds node --kubeconfig admin.conf --kube-version 1.33").String(), "exit 1", "nftables (the cluster's ConfigMap)", "newer than the API server")
	Contains(t, l.run(t, "kubeneeds node --kubeconfig dev.conf").String(), "exit 0", "may not be read")

	l.shell(t, "iptables-nft -A INPUT -p udp --dport 9 -j DROP; iptables-legacy -L >/dev/null")
	Equal(t, Brief(l.check(t, "node").Findings, finding.Unknown), nil)
	l.shell(t, "iptables-legacy -A INPUT -p udp --dport 9 -j DROP")
	Equal(t, Brief(l.check(t, "node").Findings, finding.Unknown), []string{"warning iptables-backend iptables"})
}

func TestRemovalMatrixOfKubeProxy(t *testing.T) {
	for _, version := range kubernetesVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			l := startLab(t, version)
			l.addService(t)
			l.shell(t, "sysctl -qw net.ipv4.ip_forward=1")
			for _, mode := range []string{"iptables", "nftables"} {
				if mode == "nftables" && version < "1.30" { // absent in 1.25; this kernel refuses 1.29's rules
					continue
				}
				for _, tool := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "conntrack", "nft", "ipset", "modprobe"} {
					path := pathWith(t, append(slices.DeleteFunc(slices.Clone(proxyTools), func(name string) bool { return name == tool }), "mount", "umount")...)
					report := l.check(t, fmt.Sprintf("node --cni none --kube-proxy host --kube-version %s --mode %s --path %s", version, mode, path))
					if traffic := l.proxyTraffic(t, mode, "env PATH="+path); (traffic != trafficWorks) != (report.Summary.Error > 0) {
						t.Errorf("%s mode without %s: traffic: %s; findings: %v", mode, tool, traffic, Brief(report.Findings, finding.Error))
					}
				}
			}
		})
	}
}

func TestRemovalMatrixOfKubelet(t *testing.T) {
	for _, version := range []string{"1.25.3", "1.34.3"} {
		// The first PATH lacks every tool that kubeadm ever asked for, but these two.
		for _, tools := range [][]string{{"mount", "umount"}, {"umount"}, {"mount"}} {
			t.Run(version+"/"+strings.Join(tools, "+"), func(t *testing.T) {
				t.Parallel()
				l := startLab(t, version)
				l.shell(t, "sysctl -qw net.ipv4.ip_forward=1")
				l.startNode(t, "env PATH="+pathWith(t, tools...))
				report := l.check(t, "node")
				l.apply(t, volumePod)
				const failed = `grep -qE 'u?mount\\?": executable file not found' log/kubelet.log`
				l.await(t, failed+" || kubectl wait --for=condition=Ready --timeout=0 pod/volumes")
				l.shell(t, "kubectl delete pod volumes")
				l.await(t, failed+" || ! grep -q 'kubernetes.io~secret' /proc/mounts")
				Equal(t, report.Summary.Error > 0, l.run(t, "grep -E 'MountVolume.SetUp failed|UnmountVolume.TearDown failed|error cleaning subPath' log/kubelet.log | grep 'not found in'").status == 0)
				Equal(t, report.Summary.Error, 2-len(tools))
			})
		}
	}
}
