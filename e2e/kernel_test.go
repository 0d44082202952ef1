//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// variedServices makes kube-proxy write each kind of rule that it has.
const variedServices = `
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec:
  type: LoadBalancer
  sessionAffinity: ClientIP
  externalTrafficPolicy: Local
  loadBalancerSourceRanges: [10.200.0.0/24]
  externalIPs: [10.200.0.77]
  ports: [{name: a, port: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: empty}
spec: {type: NodePort, externalIPs: [10.200.0.78], ports: [{name: a, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: balanced, labels: {kubernetes.io/service-name: balanced}}
addressType: IPv4
ports: [{name: a, port: 80}]
endpoints: [{addresses: [10.200.0.11], nodeName: lab-node}, {addresses: [10.200.0.12], nodeName: lab-node}]
`

// guestLab is a lab whose node is booted anew for each case.
type guestLab struct {
	*lab
	image string
}

func startGuestLab(t *testing.T, version string) guestLab {
	l := startLab(t, version)
	l.apply(t, variedServices)
	l.shell(t, `kubectl patch service balanced --subresource=status --type=merge -p '{"status":{"loadBalancer":{"ingress":[{"ip":"10.200.0.99"}]}}}'`)
	return guestLab{l, l.guestImage(t, kubernetesBinary(version, "kube-proxy"))}
}

// boot starts a node with only these of kube-proxy's tools in /path.
func (l guestLab) boot(t *testing.T, tools ...string) {
	t.Helper()
	l.bootGuest(t, l.image, "")
	l.addService(t)
	l.onNode(t, "mkdir /path; ln -s $(type -P mount umount "+strings.Join(tools, " ")+") /path").succeeded(t)
}

// guestFindings returns what node says of the guest, but for its container runtime.
func (l *lab) guestFindings(t *testing.T, flags string) []finding.Finding {
	t.Helper()
	command := "kubeneeds node -o json --fail-on never --ignore container-runtime --cni none --kube-version " + l.version + " " + flags
	var report finding.Report
	Check(json.Unmarshal([]byte(l.onNode(t, command).succeeded(t)), &report))
	return report.Findings
}

const loadedModules = "cut -d' ' -f1 /proc/modules"

// The tools of each mode. With the others, kube-proxy would load modules to clean up.
var toolsOfMode = map[string][]string{
	"iptables": {"iptables", "iptables-save", "iptables-restore", "conntrack"},
	"ipvs":     {"iptables", "iptables-restore", "ipset", "conntrack", "modprobe"},
	"nftables": {"nft", "conntrack"},
}

func TestKubeProxyLoadsOnlyTheListedModules(t *testing.T) {
	for version, modes := range map[string][]string{"1.25.3": {"ipvs"}, "1.34.3": {"iptables", "ipvs", "nftables"}} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			l := startGuestLab(t, version)
			for _, mode := range modes {
				t.Run(mode, func(t *testing.T) {
					l.boot(t, toolsOfMode[mode]...)
					Equal(t, Brief(l.guestFindings(t, "--path /path --kube-proxy host --mode "+mode), finding.Unknown), nil)
					before := l.onNode(t, "modprobe nf_conntrack; "+loadedModules).succeeded(t)
					Equal(t, l.proxyTraffic(t, mode, strace+" -E PATH=/path"), trafficWorks)

					e, programs := explained(t, "kube-proxy", "--kube-version", version, "--mode", mode)
					expectListed(t, TempFile(t, "trace", l.onNode(t, "cat trace").succeeded(t)), programs)
					var listed []string
					for _, need := range e.Needs {
						if need.Kind == "kernel" {
							listed = append(listed, need.Name)
						}
					}
					implied := l.onNode(t, "modprobe -aD "+strings.Join(listed, " ")+" | sed -E 's|.*/||; s|[.]ko.*||' || true").stdout
					// xt_physdev asks for the first, and the others only feed metrics.
					allowed := strings.Fields(before + implied + "br_netfilter nfnetlink_acct xt_nfacct")
					loaded := strings.Fields(l.onNode(t, loadedModules).succeeded(t))
					Equal(t, slices.DeleteFunc(loaded, func(module string) bool { return slices.Contains(allowed, module) }), nil)
				})
			}
		})
	}
}

func TestRemovalMatrixOfIPVSMode(t *testing.T) {
	const removeModule = "rm $(modprobe -D %s | tail -1 | cut -d' ' -f2); depmod"
	for version, lacking := range map[string][]string{
		"1.31.4": {"ipset", "conntrack", "modprobe", "iptables", "iptables-restore"},
		"1.34.3": {"ip_vs", "ip_vs_rr", "ip_set_hash_ipportnet", "ip_set_hash_ip", "dummy", "xt_set"},
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			l := startGuestLab(t, version)
			for _, name := range lacking {
				t.Run(name, func(t *testing.T) {
					l.boot(t, slices.DeleteFunc(slices.Clone(toolsOfMode["ipvs"]), func(tool string) bool { return tool == name })...)
					if !slices.Contains(proxyTools, name) {
						l.onNode(t, fmt.Sprintf(removeModule, name)).succeeded(t)
					}
					errors := Brief(l.guestFindings(t, "--path /path --kube-proxy host --mode ipvs"), finding.Error)
					l.onNode(t, "modprobe nf_conntrack").succeeded(t) // as the kubelet's rules would
					traffic := l.proxyTraffic(t, "ipvs", "env PATH=/path")
					masquerades := l.onNode(t, "iptables -t nat -S KUBE-POSTROUTING | grep MASQUERADE").status == 0
					if (traffic != trafficWorks || !masquerades) != (len(errors) > 0) {
						t.Errorf("traffic: %s; masquerades: %v; findings: %v", traffic, masquerades, errors)
					}
				})
			}
		})
	}
}

func TestConntrackModuleThatNothingLoads(t *testing.T) {
	t.Parallel()
	l := startGuestLab(t, "1.31.4")
	l.boot(t) // the host has no iptables; kube-proxy brings its own
	findings := l.guestFindings(t, "--path /path --kube-proxy pod")
	Equal(t, Brief(findings, finding.Unknown), []string{"warning missing-kernel-feature nf_conntrack"})
	Equal(t, l.proxyTraffic(t, "iptables", ""), trafficNone)
	Contains(t, l.onNode(t, "cat log/proxy.log").stdout, "nf_conntrack_tcp_timeout_established: no such file")

	i := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Warning })
	l.onNode(t, "mkdir -p /etc/modules-load.d; "+findings[i].Fix).succeeded(t)
	Equal(t, Brief(l.guestFindings(t, "--path /path --kube-proxy pod"), finding.Unknown), nil)
	Equal(t, l.proxyTraffic(t, "iptables", ""), trafficWorks)
}

const standaloneKubelet = `
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
resolvConf: ""
localStorageCapacityIsolation: false
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
`

func TestKubeletOnCgroupV2(t *testing.T) {
	t.Parallel()
	l := startLab(t, "1.34.3")
	kubelet := kubernetesBinary(l.version, "kubelet")
	image := l.guestImage(t, kubelet, "/usr/bin/containerd")
	const swapOn = "modprobe zram; echo 64M >/sys/block/zram0/disksize; mkswap /dev/zram0; swapon /dev/zram0"
	for name, c := range map[string]struct{ kernelArgs, prepare, want, complaint string }{
		"healthy":              {},
		"swap":                 {prepare: swapOn, want: "error swap /dev/zram0", complaint: "running with swap on"},
		"tolerated swap":       {prepare: swapOn + "; echo 'failSwapOn: false' >>kubelet.yaml"},
		"no memory controller": {kernelArgs: "cgroup_disable=memory", want: "error cgroups /sys/fs/cgroup memory", complaint: "kubepods/memory.max"},
		"no cpuset controller": {kernelArgs: "cgroup_disable=cpuset", want: "error cgroups /sys/fs/cgroup cpuset", complaint: "kubepods/cpuset.cpus"},
	} {
		t.Run(name, func(t *testing.T) {
			l.bootGuest(t, image, c.kernelArgs)
			l.onNode(t, "echo '"+standaloneKubelet+"' >kubelet.yaml\n"+c.prepare+`
				mkdir -p /var/lib; mount -t tmpfs lib /var/lib; setsid containerd &>log/containerd.log &
				until grep -qs 'successfully booted' log/containerd.log; do sleep 0.2; done`).succeeded(t)
			findings := l.guestFindings(t, "--kube-proxy none --config kubelet.yaml")
			Equal(t, strings.Join(Brief(findings, finding.Unknown), ", "), c.want)
			complaints := l.onNode(t, "setsid "+kubelet+` --config kubelet.yaml &>log/kubelet.log &
				until grep -qsE 'Eviction manager: starting|command failed' log/kubelet.log; do sleep 0.2; done
				grep -E 'command failed|cgroup manager.Set failed' log/kubelet.log || true`).succeeded(t)
			Contains(t, complaints, c.complaint)
			Equal(t, strings.TrimSpace(complaints) == "", c.want == "")
		})
	}
}
