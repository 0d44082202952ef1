package node_test

import (
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/node"
)

func TestDistributions(t *testing.T) {
	const k3s = "/var/lib/rancher/k3s/data/current/bin"
	for want, files := range map[string]Tree{
		"none found, before installation; worker; v1.37; in a pod; iptables; none found": {},
		"kubeadm, installed; control-plane; v1.37; in a pod; nftables; none found": {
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
		"k3s, installed; control-plane; v1.37; on the host; nftables; flannel": {
			"/etc/systemd/system/k3s.service": Text("ExecStart=/usr/local/bin/k3s \\\n server \\\n '--kube-proxy-arg' \\\n 'proxy-mode=nftables'"),
			"/var/lib/rancher/k3s/agent":      Dir(0o755), k3s + "/aux/nft": ELF{}.File(),
		},
		"k0s, installed; worker; v1.37; none; kube-router": {"/etc/k0s/k0s.yaml": Text("spec: {network: {kubeProxy: {disabled: true}}}"), "/var/lib/k0s/bin": Dir(0o755)},
		"eks, installed; worker; v1.37; in a pod; ipvs; aws-cni": Process("9", "/kubepods/x", "/bin", "kube-proxy", "--proxy-mode=nftables", "--config=/c").With(Tree{
			"/etc/kubernetes/kubelet/config.json": Text(`{"failSwapOn": true}`), "/etc/kubernetes/kubelet/config.json.d/00.conf": Text(`{"failSwapOn": false}`),
			"/proc/swaps": Text("Filename\n/swap file\n"), "/var/lib/kubelet/kubeconfig": Text(""), "/proc/9/root/c": Text(proxyConfig + "ipvs"),
			"/etc/cni/net.d/10-aws.conflist": Text("{\n\t\"plugins\": [{\"type\": \"aws-cni\"}]\n}"), "/opt/cni/bin/aws-cni": ELF{}.File(),
		}),
		"none found, installed; worker; v1.37; on the host; nftables; none found": Process("7", "/system.slice", "/bin:/usr/bin", "kubelet").With(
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

func TestFilesOfAnEarlierInstallerDoNotCount(t *testing.T) {
	kubeadm := file("/etc/kubernetes/kubelet.conf", "")
	k3s := Tree{"/var/lib/rancher/k3s/agent": Dir(0o755)}
	for _, c := range []struct {
		files Tree
		want  string
	}{
		{kubeadm.With(file("/etc/rancher/k3s/config.yaml", "")), "kubeadm, installed"},
		{kubeadm.With(k3s, Process("7", "/", "", "kubelet"), Process("8", "/", "", "k3s", "kubectl", "get", "pods")), "kubeadm, installed"},
		{kubeadm.With(k3s, Tree{"/var/lib/rancher/rke2/agent": Dir(0o755)}, Process("7", "/", "", "/usr/local/bin/k3s server")), "k3s, installed"},
		{k3s.With(swap, file("/etc/systemd/system/kubelet.service", "ExecStart=/usr/bin/kubelet --fail-swap-on")), "k3s, installed"},
	} {
		report := check(t, Node().With(c.files, file("/run/k3s/containerd/containerd.sock", "")), node.Options{})
		Equal(t, report.Targets[0].Facts[0].Value, c.want)
		Equal(t, Brief(report.Findings, finding.Unknown), nil)
	}
}

func TestDistributionsOwnRules(t *testing.T) {
	const k3s, k0sUnit = "/var/lib/rancher/k3s", "/etc/systemd/system/k0scontroller.service"
	live := Tree{"/proc/self": Link("1")}
	bundled := Tree{k3s + "/data/current/bin/aux/nft": ELF{}.File(), k3s + "/agent": Dir(0o755)}
	nftables := "kube-proxy-arg: proxy-mode=nftables\n"
	for name, c := range map[string]struct {
		broken, mends Tree
		want          string
	}{
		"kops quotes its variable": {
			broken: swap.With(file("/opt/kops/conf/kube_env.yaml", "InstanceGroupRole: Node"), file("/lib/systemd/system/kubelet.service",
				"EnvironmentFile=/etc/sysconfig/kubelet\nExecStart=/usr/local/bin/kubelet \\\n# a comment\n \"$DAEMON_ARGS\"")),
			mends: file("/etc/sysconfig/kubelet", `DAEMON_ARGS="--eviction-hard=memory.available<100Mi --fail-swap-on=false --v=2"`), want: "error swap /s",
		},
		"a unit resets its environment": {
			broken: swap.With(file("/lib/systemd/system/kubelet.service", "Environment=A=false\nEnvironment=\nExecStart=kubelet --fail-swap-on=${A}")),
			mends:  file("/etc/systemd/system/kubelet.service.d/1.conf", "Environment=A=false"), want: "error swap /s",
		},
		"k3s prefers the host's tools": {
			broken: bundled.With(file("/etc/rancher/k3s/config.yaml", nftables), Tree{"/usr/sbin/nft": Program("libnftables.so.1").File()}),
			mends:  file("/etc/rancher/k3s/config.yaml.d/1.yaml", "prefer-bundled-bin: true"), want: "error missing-library /usr/sbin/nft libnftables.so.1",
		},
		"k3s has kubelet drop-ins": {
			broken: swap.With(file(k3s+"/agent/etc/kubelet.conf.d/50.conf", "failSwapOn: true")),
			mends:  file("/etc/rancher/k3s/config.yaml", "kubelet-arg: fail-swap-on=false"), want: "error swap /s",
		},
		"k3s on Docker": {
			broken: live.With(Process("7", "/", "", "k3s server"), file("/run/k3s/cri-dockerd/cri-dockerd.sock", "")),
			mends:  file("/etc/rancher/k3s/config.yaml", "docker: true"), want: "error container-runtime /run/k3s/containerd/containerd.sock",
		},
		"k3s has its own containerd": {
			broken: file(k3s+"/agent/etc/containerd/config.toml", `conf_dir = "/own"`).With(
				file("/own/1.conf", `{"type": "x"}`), Tree{"/b/x": ELF{}.File()}, file("/etc/containerd/config.toml", `bin_dir = "/b"`)),
			mends: file(k3s+"/agent/etc/containerd/config.toml", "conf_dir = '/own'\nbin_dir = '/b'"), want: "error missing-program /opt/cni/bin/x x",
		},
		"a k3s server without an agent": {
			broken: KernelConfig("NF_NAT").With(Tree{k3s + "/agent": Dir(0o755)}), mends: file("/etc/rancher/k3s/config.yaml", "disable-agent: true"), want: "error missing-kernel-feature nf_nat",
		},
		"a k0s controller runs no pods": {
			broken: KernelConfig("NF_NAT").With(Tree{"/var/lib/k0s/bin": Dir(0o755)}, file(k0sUnit, "ExecStart=k0s controller --enable-worker=true")),
			mends:  file(k0sUnit, "ExecStart=k0s controller"), want: "error missing-kernel-feature nf_nat",
		},
		"k0s disables a component": {
			broken: KernelConfig("NF_NAT").With(Tree{"/var/lib/k0s/bin": Dir(0o755)}, file(k0sUnit, "ExecStart=k0s controller --single")),
			mends:  file(k0sUnit, "ExecStart=k0s controller --single --disable-components=helm,kube-proxy"), want: "error missing-kernel-feature nf_nat",
		},
		"k0s passes flags on": {
			broken: swap.With(Tree{"/var/lib/k0s/bin": Dir(0o755)}, file(k0sUnit, `ExecStart=k0s controller --single --kubelet-extra-args=--v=2\x20--fail-swap-on`)),
			mends:  file(k0sUnit, "ExecStart=k0s controller --single"), want: "error swap /s",
		},
		"k0s on another runtime": {
			broken: live.With(Process("7", "/", "", "k0s", "worker")),
			mends:  Process("7", "/", "", "k0s", "worker", "--cri-socket", "remote:unix:///run/containerd/containerd.sock"), want: "error container-runtime /run/k0s/containerd.sock",
		},
		"a pod seen from another cgroup namespace": {
			broken: Process("8", "/../../../system.slice/kube-proxy.service", "/usr/bin", "kube-proxy", "--proxy-mode=nftables"),
			mends:  Process("8", "/../../pod0b5c4b3e-1111-2222-3333-444455556666/abc", "/usr/bin", "kube-proxy", "--proxy-mode=nftables"), want: "error missing-program nft",
		},
		"a node that is itself a pod": {
			broken: Process("1", "/kubepods/a", "", "init").With(Process("8", "/kubepods/a/system.slice", "/usr/bin", "kube-proxy", "--proxy-mode=nftables")),
			mends:  Process("8", "/kubepods/a/kubepods/b", "/usr/bin", "kube-proxy", "--proxy-mode=nftables"), want: "error missing-program nft",
		},
		"a pod's configuration is out of sight": {
			broken: Process("8", "/kubepods/x", "", "kube-proxy", "--config=/c"), mends: file("/proc/8/root/c", proxyConfig+"ipvs"), want: "unknown not-inspected /proc/8/root/c",
		},
	} {
		t.Run(name, func(t *testing.T) {
			broken := Node().With(c.broken)
			Equal(t, Brief(check(t, broken, node.Options{}).Findings, finding.Unknown), []string{c.want})
			Equal(t, Brief(check(t, broken.With(c.mends), node.Options{}).Findings, finding.Unknown), nil)
		})
	}
}
