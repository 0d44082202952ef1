package node_test

import (
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/node"
)

func check(t *testing.T, files Tree, options node.Options) *finding.Report {
	t.Helper()
	options.Root = files.TempDir(t)
	report, err := node.Check(options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// plan gives the distribution, role, version, kube-proxy's place and mode, and CNI.
func plan(report *finding.Report) string {
	var values []string
	for _, fact := range report.Targets[0].Facts {
		if fact.Name == "kernel" {
			break
		}
		values = append(values, fact.Value)
	}
	return strings.Join(values, "; ")
}

const proxyConfig = "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: "

func TestDistributions(t *testing.T) {
	const k3s = "/var/lib/rancher/k3s/data/current/bin"
	for want, files := range map[string]Tree{
		"none found, before installation; worker; v1.36; in a pod; iptables; none found": {},
		"kubeadm, installed; control-plane; v1.36; in a pod; nftables; none found": {
			"/etc/kubernetes/kubelet.conf": {}, "/etc/kubernetes/manifests/kube-apiserver.yaml": {}, "/proc/swaps": Text("Filename\n/swap file\n"),
			"/var/lib/kubelet/pods/1/volumes/kubernetes.io~configmap/kube-proxy/config.conf": Text(proxyConfig + "nftables"),
			"/var/lib/kubelet/config.yaml":        Text("failSwapOn: true"),
			"/lib/systemd/system/kubelet.service": Text("[Service]\nExecStart=/usr/bin/kubelet\n"), "/etc/default/kubelet": Text(`EXTRA="--fail-swap-on=false"`),
			"/etc/systemd/system/kubelet.service.d/10.conf": Text("Environment=\"C=--config=/var/lib/kubelet/config.yaml\"\nEnvironmentFile=-/etc/default/kubelet\nExecStart=\nExecStart=/usr/bin/kubelet $C $EXTRA"),
		},
		"kops, installed; worker; v1.29.4; in a pod; ipvs; calico": {
			"/opt/kops/conf/kube_env.yaml": Text("Networking:\n  calico: {}\n"), "/var/lib/kubelet/kubeconfig": Text(""),
			"/etc/kubernetes/manifests/kube-proxy.manifest": Text("spec: {containers: [{image: 'k/kube-proxy:v1.29.4@sha256:1', command: [/go-runner], args: [/usr/local/bin/kube-proxy, --proxy-mode=ipvs]}]}"),
		},
		"rke2, installed; worker; v1.28.15; in a pod; ipvs; cilium": {
			"/etc/rancher/rke2/config.yaml":          Text("cni: [multus, cilium]\nkube-proxy-arg: proxy-mode=nftables"),
			"/etc/rancher/rke2/config.yaml.d/10.yml": Text("kube-proxy-arg: [--proxy-mode=ipvs]"), "/etc/rancher/rke2/config.yaml.d/20.yaml": Text("kube-proxy-arg+: v=2"),
			"/etc/rancher/rke2/config.yaml.d/30.bak": Text("disable-kube-proxy: true"), "/var/lib/rancher/rke2/agent": Dir(0o755),
			"/var/lib/rancher/rke2/bin": Link("data/v1.28.15-rke2r1-abc/bin"), "/var/lib/rancher/rke2/data/v1.28.15-rke2r1-abc/bin": Dir(0o755),
		},
		"k3s, installed; control-plane; v1.36; on the host; nftables; flannel": {
			"/etc/systemd/system/k3s.service": Text("ExecStart=/usr/local/bin/k3s \\\n server \\\n '--kube-proxy-arg' \\\n 'proxy-mode=nftables'"),
			"/var/lib/rancher/k3s/agent":      Dir(0o755), k3s + "/aux/nft": ELF{}.File(),
		},
		"k0s, installed; worker; v1.36; none; kube-router": {"/etc/k0s/k0s.yaml": Text("spec: {network: {kubeProxy: {disabled: true}}}"), "/var/lib/k0s/bin": Dir(0o755)},
		"eks, installed; worker; v1.36; in a pod; ipvs; aws-cni": Process("9", "/kubepods/x", "/bin", "kube-proxy", "--proxy-mode=nftables", "--config=/c").With(Tree{
			"/etc/kubernetes/kubelet/config.json": Text(`{"failSwapOn": true}`), "/etc/kubernetes/kubelet/config.json.d/00.conf": Text(`{"failSwapOn": false}`),
			"/proc/swaps": Text("Filename\n/swap file\n"), "/var/lib/kubelet/kubeconfig": Text(""), "/proc/9/root/c": Text(proxyConfig + "ipvs"),
			"/etc/cni/net.d/10-aws.conflist": Text("{\n\t\"plugins\": [{\"type\": \"aws-cni\"}]\n}"), "/opt/cni/bin/aws-cni": ELF{}.File(),
		}),
		"none found, installed; worker; v1.36; on the host; nftables; none found": Process("7", "/system.slice", "/bin:/usr/bin", "kubelet").With(
			Process("8", "/system.slice", "/opt/tools", "/bin/kube-proxy", "--proxy-mode", "nftables"), Tree{"/opt/tools/nft": ELF{}.File()}),
	} {
		for name, file := range files {
			if file.Mode == 0 {
				files[name] = Text("")
			}
		}
		report := check(t, Node().With(files), node.Options{})
		Equal(t, plan(report), want)
		Equal(t, Brief(report.Findings, finding.Unknown), nil)
	}
}

var configs = map[string]string{
	"kubeadm, before installation; control-plane; v1.32.3; in a pod; nftables; none found": "kind: InitConfiguration\n---\nkind: ClusterConfiguration\nkubernetesVersion: v1.32.3\n---\n" + proxyConfig + "NFTables\n",
	"kubeadm, before installation; worker; v1.36; none; none found":                        "kind: JoinConfiguration\nskipPhases: [addon/kube-proxy]\n",
	"rke2, before installation; worker; v1.36; in a pod; ipvs; calico":                     "server: https://a:9345\ncni: calico\nkube-proxy-arg:\n- proxy-mode=ipvs\n",
	"k3s, before installation; control-plane; v1.36; on the host; iptables; none found":    "flannel-backend: none\n",
	"k0s, before installation; worker; v1.36; in a pod; ipvs; calico":                      "kind: ClusterConfig\nspec: {network: {provider: calico, kubeProxy: {mode: ipvs}}}\n",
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
		"kind: Pod": "it is not kubeadm's", "": "it is not kubeadm's", "a: [": "line 1", "text": "key: value", "kind: KubeletConfiguration\nfailSwapOn: maybe": "line 2",
	} {
		_, err := node.Check(node.Options{Root: Node().TempDir(t), Configs: []string{TempFile(t, "config.yaml", content)}})
		ErrorContains(t, err, cause)
	}
}

func TestFaults(t *testing.T) {
	const modules = "/lib/modules/6.1.0-18-amd64/"
	lists := func(builtIn, loadable string) Tree {
		return Tree{modules + "modules.builtin": Text(builtIn), modules + "modules.dep": Text(loadable)}
	}
	file := func(name, content string) Tree { return Tree{name: Text(content)} }
	controlPlane := node.Options{Role: "control-plane"}
	cgroupV1 := Tree{"/sys/fs/cgroup/cpu,cpuacct/x": {}, "/sys/fs/cgroup/cpuset/x": {}, "/sys/fs/cgroup/memory/x": {}, "/sys/fs/cgroup/pids/x": {}}
	for name, c := range map[string]struct {
		options       node.Options
		broken, mends Tree
		gone, want    string
	}{
		"no mount":            {gone: "/usr/bin/mount", mends: Programs("mount"), want: "error missing-program mount"},
		"mount cannot start":  {broken: Tree{"/usr/bin/mount": Program("libmount.so.1").File()}, mends: Programs("mount"), want: "error missing-library /usr/bin/mount libmount.so.1"},
		"host-run kube-proxy": {options: node.Options{KubeVersion: "1.31", KubeProxy: "host"}, broken: Iptables(), mends: Programs("conntrack"), want: "error missing-program conntrack"},
		"NFS":                 {options: node.Options{Features: []string{"nfs"}}, mends: Programs("mount.nfs"), want: "error missing-program /sbin/mount.nfs"},
		"kubelet account":     {broken: file("/etc/passwd", "kubelet:x:9:9::/:\n"), mends: Programs("getsubids"), want: "error missing-program getsubids"},
		"no IPVS":             {options: node.Options{Mode: "ipvs"}, broken: KernelConfig("IP_VS"), mends: file("/proc/modules", "ip_vs 1 0\n"), want: "error missing-kernel-feature ip_vs"},
		"merged module":       {broken: KernelConfig("NF_CONNTRACK"), mends: lists("", "kernel/net/nf_conntrack.ko.xz:\n"), want: "error missing-kernel-feature nf_conntrack"},
		"blocked module": {
			broken: KernelConfig("NF_NAT").With(lists("", "nf_nat.ko:\n"), file("/etc/modprobe.d/cis.conf", "install nf-nat /bin/false\n")),
			mends:  file("/etc/modprobe.d/cis.conf", "blacklist nf_nat\n"), want: "error missing-kernel-feature nf_nat",
		},
		"no fib": {options: node.Options{Mode: "nftables"}, broken: KernelConfig("NFT_FIB_IPV4"), mends: KernelConfig(), want: "warning missing-kernel-feature nft_fib_ipv4"},
		"no iscsi_tcp": {
			options: node.Options{Features: []string{"iscsi"}}, broken: Programs("iscsiadm", "blkid").With(lists("", "")),
			mends: lists("kernel/drivers/scsi/iscsi_tcp.ko\n", ""), want: "error missing-kernel-feature iscsi_tcp",
		},
		"old kernel": {options: node.Options{Mode: "nftables"}, broken: file("/proc/sys/kernel/osrelease", "5.10.0"), mends: Node(), want: "error kernel-version kernel Linux 5.13"},
		"forwarding": {broken: file("/proc/sys/net/ipv4/ip_forward", "0"), mends: Node(), want: "error sysctl net.ipv4.ip_forward"},
		"flannel":    {options: node.Options{CNI: "flannel"}, gone: "/proc/sys/net/bridge/bridge-nf-call-iptables", mends: Node(), want: "error sysctl net.bridge.bridge-nf-call-iptables"},
		"rootless flannel": {
			options: node.Options{CNI: "flannel"}, gone: "/proc/sys/net/bridge/bridge-nf-call-iptables", broken: file("/proc/1/uid_map", "0 1000 1"),
			mends: Node(), want: "unknown not-inspected net.bridge.bridge-nf-call-iptables",
		},
		"cgroup v1": {
			options: node.Options{KubeVersion: "1.35"}, gone: "/sys/fs/cgroup/cgroup.controllers", broken: cgroupV1,
			mends: file("/var/lib/kubelet/config.yaml", "failCgroupV1: false"), want: "error cgroups /sys/fs/cgroup",
		},
		"controller":  {broken: file("/sys/fs/cgroup/cgroup.controllers", "cpu cpuset pids"), mends: Node(), want: "error cgroups /sys/fs/cgroup memory"},
		"swap":        {broken: file("/proc/swaps", "Filename\n/dev/sda2 partition\n"), mends: Node(), want: "error swap /dev/sda2"},
		"ignored":     {options: node.Options{IgnorePreflightErrors: []string{"swap"}}, broken: file("/proc/swaps", "F\n/s file\n"), mends: Node(), want: "warning swap /s"},
		"by tool":     {options: node.Options{IgnorePreflightErrors: []string{"FileExisting-mount"}}, gone: "/usr/bin/mount", mends: Node(), want: "warning missing-program mount"},
		"no runtime":  {gone: "/run/containerd/containerd.sock", broken: Tree{"/proc/self": Link("1")}, mends: Node(), want: "warning container-runtime /run/containerd/containerd.sock"},
		"host name":   {broken: file("/proc/sys/kernel/hostname", "node_1"), mends: file("/proc/sys/kernel/hostname", "Node.Example"), want: "error node-name node_1"},
		"one CPU":     {options: controlPlane, broken: file("/proc/cpuinfo", "processor : 0"), mends: Node(), want: "error resources CPUs"},
		"port":        {broken: file("/proc/net/tcp6", "\n0: 00:280A 00:0000 0A\n"), mends: Process("7", "/", "", "kubelet"), want: "error port-in-use port 10250"},
		"etcd's data": {options: controlPlane, broken: file("/var/lib/etcd/member/db", ""), mends: file("/etc/kubernetes/admin.conf", ""), want: "error leftover-file /var/lib/etcd"},
		"CNI plugin's tool": {
			broken: Tree{"/etc/cni/net.d/1.conflist": Text(`{"plugins": [{"type": "portmap"}]}`), "/opt/cni/bin/portmap": ELF{}.File()}, mends: Programs("nft"), want: "error missing-program iptables",
		},
		"CNI plugin's CPU": {
			broken: Tree{"/etc/cni/net.d/1.conf": Text(`{"type": "x"}`), "/opt/cni/bin/x": ELF{CPULevel: 3}.File()}, mends: Tree{"/opt/cni/bin/x": ELF{}.File()},
			want: "error cpu-level /opt/cni/bin/x x86-64-v3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			broken := Node().Without(strings.Fields(c.gone)...).With(c.broken)
			Equal(t, Brief(check(t, broken, c.options).Findings, finding.Unknown), []string{c.want})
			Equal(t, Brief(check(t, broken.With(c.mends), c.options).Findings, finding.Unknown), nil)
		})
	}
}

func TestJoin(t *testing.T) {
	options := node.Options{KubeVersion: "1.32", ServerVersion: "v1.31.0-eks-a737599", ClusterConfigs: []string{proxyConfig + "nftables"}}
	report := check(t, Node(), options)
	Contains(t, plan(report), "nftables")
	Equal(t, Brief(report.Findings, finding.Unknown), []string{"error version-skew kubelet"})
	options.KubeVersion = "1.29"
	Equal(t, Brief(check(t, Node(), options).Findings, finding.Unknown), nil)
}

func TestMachineImageIsUnknownNotWrong(t *testing.T) {
	summary := check(t, Base().With(Programs("mount", "umount")), node.Options{Mode: "ipvs"}).Summary
	Equal(t, []bool{summary.Error+summary.Warning == 0, summary.Unknown > 0}, []bool{true, true})
}

func TestFixSuitsTheHost(t *testing.T) {
	options := node.Options{KubeVersion: "1.31", KubeProxy: "host", Mode: "nftables"}
	Contains(t, Prose(check(t, Node(), options).Findings), "apt-get install nftables")
	Contains(t, Prose(check(t, Node().Without("/usr/bin/apt-get").With(Programs("dnf")), options).Findings), "dnf install conntrack-tools")
	Contains(t, Prose(check(t, Node().Without("/usr/bin/apt-get"), options).Findings), "kubeneeds bundle conntrack", "--relocatable")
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
