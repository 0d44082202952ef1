package node_test

import (
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/node"
)

func TestFaults(t *testing.T) {
	const modules = "/lib/modules/6.1.0-18-amd64/"
	lists := func(builtIn, loadable string) Tree {
		return Tree{modules + "modules.builtin": Text(builtIn), modules + "modules.dep": Text(loadable)}
	}
	cniConfig := func(plugin string) Tree { return file("/etc/cni/net.d/1.conf", `{"type": "`+plugin+`"}`) }
	plugins := func(dir string, names ...string) Tree {
		tree := Tree{}
		for _, name := range names {
			tree[dir+"/"+name] = ELF{}.File()
		}
		return tree
	}
	unloadedConntrack := KernelConfig("NF_CONNTRACK").With(lists("", "kernel/net/nf_conntrack.ko.xz:\n"))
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
		"kubelet account, 1.34": {
			options: node.Options{KubeVersion: "1.34"},
			broken:  file("/etc/passwd", "kubelet:x:9:9::/:\n"), mends: Programs("getsubids"), want: "error missing-program getsubids",
		},
		"kubelet account":                 {broken: file("/etc/passwd", "kubelet:x:9:9::/:\n"), mends: Programs("getsubids"), want: "warning missing-program getsubids"},
		"no IPVS":                         {options: node.Options{Mode: "ipvs"}, broken: KernelConfig("IP_VS"), mends: file("/proc/modules", "ip_vs 1 0\n"), want: "error missing-kernel-feature ip_vs"},
		"merged module":                   {broken: KernelConfig("NF_CONNTRACK"), mends: unloadedConntrack.With(Iptables()), want: "error missing-kernel-feature nf_conntrack"},
		"no set type":                     {options: node.Options{Mode: "ipvs"}, broken: KernelConfig("IP_SET_HASH_IPPORTNET"), mends: KernelConfig(), want: "error missing-kernel-feature ip_set_hash_ipportnet"},
		"conntrack unloaded, no iptables": {broken: unloadedConntrack, mends: Iptables(), want: "warning missing-kernel-feature nf_conntrack"},
		"conntrack unloaded, not at boot": {
			broken: unloadedConntrack.With(file("/etc/modules-load.d/a.conf", "# nf_conntrack\n")),
			mends:  file("/etc/modules-load.d/b.conf", "overlay\r\nnf-conntrack\r\n"), want: "warning missing-kernel-feature nf_conntrack",
		},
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
		"controller":          {broken: file("/sys/fs/cgroup/cgroup.controllers", "cpu cpuset pids"), mends: Node(), want: "error cgroups /sys/fs/cgroup memory"},
		"swap":                {broken: file("/proc/swaps", "Filename\n/dev/sda2 partition\n"), mends: Node(), want: "error swap /dev/sda2"},
		"ignored":             {options: node.Options{IgnorePreflightErrors: []string{"swap"}}, broken: file("/proc/swaps", "F\n/s file\n"), mends: Node(), want: "warning swap /s"},
		"by tool":             {options: node.Options{IgnorePreflightErrors: []string{"FileExisting-mount"}}, gone: "/usr/bin/mount", mends: Node(), want: "warning missing-program mount"},
		"no runtime":          {gone: "/run/containerd/containerd.sock", broken: Tree{"/proc/self": Link("1")}, mends: Node(), want: "warning container-runtime /run/containerd/containerd.sock"},
		"host name":           {broken: file("/proc/sys/kernel/hostname", "node_1"), mends: file("/proc/sys/kernel/hostname", "Node-1"), want: "error node-name node_1"},
		"one CPU":             {options: controlPlane, broken: file("/proc/cpuinfo", "processor : 0"), mends: Node(), want: "error resources CPUs"},
		"port":                {broken: file("/proc/net/tcp6", "\n0: 00:280A 00:0000 0A\n"), mends: Process("7", "/", "", "kubelet"), want: "error port-in-use port 10250"},
		"etcd's data":         {options: controlPlane, broken: file("/var/lib/etcd/member/db", ""), mends: file("/etc/kubernetes/admin.conf", ""), want: "error leftover-file /var/lib/etcd"},
		"lock is a directory": {broken: Iptables().With(Tree{"/run/xtables.lock": Dir(0o755)}), mends: file("/run/xtables.lock", ""), want: "warning mount-type /run/xtables.lock"},
		"legacy lock is a directory": {
			broken: LegacyIptables().With(Tree{"/run/xtables.lock": Dir(0o755)}), mends: file("/run/xtables.lock", ""), want: "error mount-type /run/xtables.lock",
		},
		"NFS volume": {broken: Tree{"/var/lib/kubelet/pods/1/volumes/kubernetes.io~nfs": Dir(0o755)}, mends: Programs("mount.nfs"), want: "error missing-program /sbin/mount.nfs"},
		"iSCSI volume": {
			broken: Programs("blkid").With(lists("iscsi_tcp.ko\n", ""), Tree{"/var/lib/kubelet/pods/1/volumes/kubernetes.io~iscsi": Dir(0o755)}),
			mends:  Programs("iscsiadm"), want: "error missing-program iscsiadm",
		},
		"module before the merge": {broken: KernelConfig("NF_CONNTRACK"), mends: file("/proc/modules", "nf_conntrack_ipv4 1 0\n"), want: "error missing-kernel-feature nf_conntrack"},
		"NAT without its old option": {
			options: node.Options{KubeVersion: "1.34"}, broken: KernelConfig("NF_NAT").With(file("/proc/sys/kernel/osrelease", "5.4.0")), mends: KernelConfig(), want: "error missing-kernel-feature nf_nat",
		},
		"conntrack is kube-proxy's": {
			broken: KernelConfig("NF_CONNTRACK").With(file("/etc/k0s/k0s.yaml", "")), mends: file("/etc/k0s/k0s.yaml", "spec: {network: {kubeProxy: {disabled: true}}}"),
			want: "error missing-kernel-feature nf_conntrack",
		},
		"br_netfilter is flannel's": {
			gone: "/proc/sys/net/bridge/bridge-nf-call-iptables", broken: cniConfig("flannel").With(plugins("/opt/cni/bin", "flannel", "bridge", "host-local", "ptp")),
			mends: cniConfig("ptp"), want: "error sysctl net.bridge.bridge-nf-call-iptables",
		},
		"known-bad iptables": {
			options: node.Options{KubeProxy: "host"}, broken: Iptables().With(DpkgRecord("iptables", "1.8.10-3")), mends: DpkgRecord("iptables", "1.8.11-2"), want: "warning tool-version iptables",
		},
		"BusyBox's blkid": {
			options: node.Options{Features: []string{"iscsi"}},
			broken:  Programs("iscsiadm").With(lists("iscsi_tcp.ko\n", ""), Tree{"/bin/busybox": ELF{}.File(), "/usr/bin/blkid": Link("/bin/busybox")}),
			mends:   Programs("blkid"), want: "error unsuitable-tool /usr/bin/blkid blkid",
		},
		"name without a resolver": {gone: "/etc/hosts", mends: file("/etc/hosts", "10.0.0.1 a NODE-1. # b"), want: "warning node-name node-1"},
		"name in a comment":       {broken: file("/etc/hosts", "10.0.0.1 a # node-1"), mends: file("/etc/resolv.conf", "nameserver 127.0.0.53"), want: "warning node-name node-1"},
		"name left to DNS":        {gone: "/etc/hosts", broken: file("/etc/resolv.conf", "nameserver 192.0.2.1"), mends: Node(), want: "unknown node-name node-1"},
		"name and no DNS lookups": {
			gone: "/etc/hosts", broken: file("/etc/resolv.conf", "nameserver 192.0.2.1").With(file("/etc/nsswitch.conf", "hosts: files")),
			mends: Process("7", "/", "", "kubelet"), want: "warning node-name node-1",
		},
		"CRI turned off": {
			broken: Programs("kubeadm").With(file("/etc/containerd/config.toml", `disabled_plugins = ["cri"]`)),
			mends:  file("/etc/containerd/config.toml", "#disabled_plugins = [\"cri\"]\ndisabled_plugins = []"), want: "error container-runtime /run/containerd/containerd.sock",
		},
		"CRI-O beside Docker": {
			broken: file("/etc/containerd/config.toml", "disabled_plugins = [\n'io.containerd.grpc.v1.cri',\n]"), mends: file("/run/crio/crio.sock", ""),
			want: "warning container-runtime /run/containerd/containerd.sock",
		},
		"another network namespace": {
			broken: Tree{"/proc/self": Link("1"), "/proc/1/ns/net": Link("net:[1]"), "/proc/1/net/tcp": Text("sl")}.With(file("/proc/sys/net/ipv4/ip_forward", "0")),
			mends:  Tree{"/proc/self": Dir(0o755)}.With(Node()), want: "unknown not-inspected net.ipv4.ip_forward",
		},
		"kubelet's drop-in in a folder": {
			broken: swap.With(Process("7", "/", "", "kubelet", "--config-dir=/d")), mends: file("/d/sub/a.conf", "failSwapOn: false"), want: "error swap /s",
		},
		"gates in two flags": {
			broken: file("/etc/passwd", "kubelet:x:9:9::/:\n").With(Process("7", "/", "", "kubelet", "--feature-gates=A=true")),
			mends:  Process("7", "/", "", "kubelet", "--feature-gates=UserNamespacesSupport=false", "--feature-gates", "A=true"), want: "warning missing-program getsubids",
		},
		"kubelet in an image": {
			broken: Process("7", "/podruntime/kubelet", "/usr/bin", "kubelet").With(Tree{"/proc/1/root": Link("../..")}, Base().With(Programs("umount")).Below("/proc/7/root")),
			mends:  Programs("mount").Below("/proc/7/root"), want: "error missing-program mount",
		},
		"second plugin directory": {
			broken: cniConfig("x").With(plugins("/b", "x"), file("/etc/containerd/config.toml", "bin_dir = ''\nbin_dirs = ['/a']")),
			mends:  file("/etc/containerd/config.toml", "bin_dirs = ['/a', # ours\n '/b']"), want: "error missing-program /a/x x",
		},
		"containerd's imports": {
			broken: cniConfig("x").With(plugins("/b", "x"), file("/etc/containerd/config.toml", `imports = ["conf.d/*.toml"]`)),
			mends:  file("/etc/containerd/conf.d/cni.toml", `bin_dir = "/b"`), want: "error missing-program /opt/cni/bin/x x",
		},
		"CRI-O's plugin directory": {
			broken: cniConfig("x").With(plugins("/b", "x"), Process("5", "/", "", "crio"), file("/etc/containerd/config.toml", `bin_dir = "/b"`), Tree{"/etc/cni/net.d/0.conf": Dir(0o755)}),
			mends:  file("/etc/crio/crio.conf.d/10.conf", `plugin_dirs = ["/a/", "/b/"]`), want: "error missing-program /opt/cni/bin/x x",
		},
		"plugins have the runtime's PATH": {
			broken: cniConfig("portmap").With(plugins("/opt/cni/bin", "portmap"), Programs("nft"), Process("5", "/", "/none", "containerd")),
			mends:  Process("5", "/", "/usr/bin", "containerd"), want: "error missing-program iptables",
		},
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
