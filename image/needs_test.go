package image_test

import (
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/image"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestToolsAndScripts(t *testing.T) {
	entry := func(text string) Tree { return Tree{"/entry": Exec("#!/bin/sh\n" + text)} }
	const wrapper = "#!/bin/sh\nmode=nft; [ -n \"$X\" ] && mode=legacy\nupdate-alternatives --set iptables /usr/sbin/iptables-$mode"
	wrapped := Iptables().With(entry("iptables"), Programs("update-alternatives"), Tree{"/usr/sbin/iptables": Exec(wrapper)})
	legacy := Tree{"/usr/sbin/iptables-legacy": Link("xtables-nft-multi")}
	exits := edit(Program(), func(e *ELF) { e.Calls = []string{"pthread_exit@GLIBC_2.17@libc.so.6"} })
	for name, c := range map[string]struct {
		broken, mends Tree
		want          string
	}{
		"command on the main line":   {entry("ipset list"), Programs("ipset"), "error missing-program ipset"},
		"command in a branch":        {entry(`if [ -n "$X" ]; then ipset list; fi`), entry("if command -v ipset; then ipset list; fi"), "warning missing-program ipset"},
		"the image's own command":    {entry(`exec "$@"`), Programs("server"), "error missing-program server"},
		"script behind a launcher":   {entry("tini -g -- sh -ec 'A=1 env B=2 ipset'").With(Programs("tini")), Programs("ipset"), "error missing-program ipset"},
		"need on the host":           {entry("nsenter -t 1 -m -- iscsiadm").With(Programs("nsenter")), entry("nsenter -t 1 -n sh"), "unknown not-inspected iscsiadm"},
		"script that does not parse": {entry("if"), entry(":"), "unknown not-inspected /entry"},
		"library path in a script": {
			entry("tool").With(Tree{"/bin/tool": Program("liba.so.1").File(), "/opt/liba.so.1": Library("liba.so.1").File()}),
			entry("export LD_LIBRARY_PATH=/opt\ntool"), "error missing-library /bin/tool liba.so.1",
		},
		"thread exit": {entry("tool").With(Tree{"/bin/tool": exits}), Tree{"/lib64/libgcc_s.so.1": Library("libgcc_s.so.1").File()}, "warning missing-library /bin/tool libgcc_s.so.1"},
		"BusyBox applet": {
			entry("blkid").With(Tree{"/bin/busybox": ELF{}.File(), "/sbin/blkid": Link("/bin/busybox")}), Programs("blkid"), "error unsuitable-tool /sbin/blkid blkid",
		},
		"plugin": {
			Iptables().Without("/usr/lib64/xtables/libxt_standard.so").With(entry("iptables")), Iptables(),
			"error missing-plugin /usr/lib64/xtables/libxt_standard.so libxt_standard.so",
		},
		"backend behind a wrapper": {wrapped, legacy, "error missing-program iptables-legacy"},
		"backend that is no alternative": {
			wrapped.With(legacy, Tree{"/var/lib/dpkg/alternatives/iptables": Text("/usr/sbin/iptables-nft\n"), "/usr/sbin/iptables-nft": Link("xtables-nft-multi")}),
			Tree{"/var/lib/dpkg/alternatives/iptables": Text("/usr/sbin/iptables-nft\n/usr/sbin/iptables-legacy\n")}, "error unsuitable-tool /usr/sbin/iptables iptables-legacy",
		},
		"bad version, by dpkg": {Iptables().With(entry("iptables"), DpkgRecord("iptables", "1.8.10-3")), DpkgRecord("iptables", "1:1.8.11-1"), "warning tool-version iptables"},
		"old version, by apk": {
			entry("nft").With(Programs("nft"), Tree{"/lib/apk/db/installed": Text("P:musl\nV:1.2.5-r0\n\nP:nftables\nV:0.9.8-r2\n")}),
			Tree{"/lib/apk/db/installed": Text("P:nftables\nV:1.0.1-r0\n")}, "error tool-version nft",
		},
		"old version, by the file": {entry("nft").With(Tree{"/bin/nft": ELF{Data: "\x000.9.3"}.File()}), Tree{"/bin/nft": ELF{Data: "\x001.0.6"}.File()}, "error tool-version nft"},
	} {
		t.Run(name, func(t *testing.T) {
			config := v1.Config{Entrypoint: []string{"/entry"}, Cmd: []string{"server"}}
			Equal(t, Brief(checkTree(t, c.broken, config, image.Options{}).Findings, finding.Unknown), []string{c.want})
			Equal(t, Brief(checkTree(t, c.broken.With(c.mends), config, image.Options{}).Findings, finding.Unknown), nil)
		})
	}
}

func TestInjectedLibraryIsANote(t *testing.T) {
	report := checkTree(t, Tree{"/bin/gpu": edit(Program("libcuda.so.1"), func(e *ELF) { e.Imports = []string{"cuInit"} })}, v1.Config{Cmd: []string{"gpu"}}, image.Options{})
	Equal(t, Brief(report.Findings, finding.Note), []string{"note missing-library /bin/gpu libcuda.so.1"})
}

func TestComponent(t *testing.T) {
	// The sample program stands in for kube-proxy 1.31.
	known := TempFile(t, "catalog.yaml", "schemaVersion: 1\ncomponents:\n- {name: kube-proxy, detect: {go: main.viaInterface}, needs: [{name: conntrack, versions: ..1.31}]}")
	files := Iptables().With(Programs("go-runner"), Tree{"/opt/renamed": Exec(string(Must(os.ReadFile(BuildSample(t, nil)))))})
	run := func(files Tree, options image.Options, flags ...string) *finding.Report {
		options.Catalogs = []string{known}
		return checkTree(t, files, v1.Config{Cmd: append([]string{"go-runner", "--log-file", "/log", "/opt/renamed"}, flags...)}, options)
	}
	report := run(files, image.Options{})
	Equal(t, Brief(report.Findings, finding.Unknown), []string{"error missing-program conntrack"})
	Contains(t, Prose(report.Findings), "kube-proxy v1.31.4 runs conntrack", "kube-proxy cannot run nftables mode: no nft")
	Contains(t, strings.Join(Brief(report.Findings, finding.Note), "\n"), "note unavailable-mode kube-proxy", "note missing-program through-wrappers")

	newer := image.Options{KubeVersion: "v1.32.0+rke2r1"}
	Equal(t, Brief(run(files, newer).Findings, finding.Unknown), nil)
	Equal(t, Brief(run(files, newer, "--proxy-mode=nftables").Findings, finding.Unknown), []string{"error missing-program nft"})
	Equal(t, Brief(run(files, image.Options{KubeVersion: "1.25", Mode: "nftables"}).Findings, finding.Unknown), []string{"error unavailable-mode kube-proxy"})
	newer.Features = []string{"ipv6"}
	Equal(t, Brief(run(files, newer).Findings, finding.Error), []string{"error missing-program ip6tables", "error missing-program ip6tables-restore"})
}

func TestWhatRunsOnTheHost(t *testing.T) {
	plugin := Program()
	plugin.Calls, plugin.CPULevel = []string{"newest@GLIBC_2.36@libc.so.6"}, 2
	files := Programs("chroot").With(Tree{"/opt/cni/bin/vnet": plugin.File(), "/entry": Exec("#!/bin/sh\nchroot /host /usr/sbin/iscsiadm\n")})
	on := func(host Tree) []string {
		var options image.Options
		if host != nil {
			options.Host = host.TempDir(t)
		}
		return Brief(checkTree(t, files, v1.Config{Cmd: []string{"/entry"}}, options).Findings, finding.Note)
	}
	Equal(t, on(nil), []string{"unknown not-inspected /usr/sbin/iscsiadm", "note host-requirement /opt/cni/bin/vnet glibc 2.36 and an x86-64-v2 CPU"})
	Equal(t, on(Glibc("", "2.31").With(Tree{"/usr/local/sbin/iscsiadm": ELF{}.File(), "/proc/cpuinfo": Text("flags : cx16 pni\n")})), []string{
		"error cpu-level /opt/cni/bin/vnet x86-64-v2", "error missing-program /usr/sbin/iscsiadm", "error missing-symbol-version /opt/cni/bin/vnet GLIBC_2.36",
	})
	Equal(t, on(Base().With(Tree{"/usr/sbin/iscsiadm": ELF{}.File(), "/proc/cpuinfo": Text("flags : cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3\n")})), nil)

	files["/usr/src/plugins/rhel8/bin/vnet"] = ELF{}.File()
	Equal(t, on(Tree{"/usr/sbin/iscsiadm": ELF{}.File()}), nil)
}
