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

func TestTools(t *testing.T) {
	const wrapper = "#!/bin/sh\nmode=nft; [ -n \"$X\" ] && mode=legacy\nupdate-alternatives --set iptables /usr/sbin/iptables-$mode"
	wrapped := Iptables().With(entry("iptables"), Programs("update-alternatives"), Tree{"/usr/sbin/iptables": Exec(wrapper)})
	legacy := Tree{"/usr/sbin/iptables-legacy": Link("xtables-nft-multi")}
	busyBox := Tree{"/bin/busybox": ELF{}.File()}
	exits := edit(Program(), func(e *ELF) { e.Calls = []string{"pthread_exit@GLIBC_2.17@libc.so.6"} })
	for name, c := range map[string]struct {
		broken, mends Tree
		want          string
	}{
		"thread exit": {entry("tool").With(Tree{"/bin/tool": exits}), Tree{"/lib64/libgcc_s.so.1": Library("libgcc_s.so.1").File()}, "warning missing-library /bin/tool libgcc_s.so.1"},
		"BusyBox applet": {
			entry("blkid").With(Tree{"/bin/busybox": ELF{}.File(), "/sbin/blkid": Link("/bin/busybox")}), Programs("blkid"), "error unsuitable-tool /sbin/blkid blkid",
		},
		"BusyBox applet ahead of the real tool": {
			entry("blkid").With(Programs("blkid"), busyBox, Tree{"/usr/sbin/blkid": Link("/bin/busybox")}), Tree{"/usr/local/bin/blkid": Link("/usr/bin/blkid")},
			"error unsuitable-tool /usr/sbin/blkid blkid",
		},
		"BusyBox stub, but not a script for its shell": {
			entry("blkid").With(busyBox, Tree{"/bin/sh": Link("busybox"), "/sbin/blkid": Exec("#!/bin/busybox\n")}), Tree{"/sbin/blkid": Exec("#!/bin/sh\n")},
			"error unsuitable-tool /sbin/blkid blkid",
		},
		"wrapper that BusyBox's shell runs": {wrapped.With(busyBox, Tree{"/bin/sh": Link("busybox")}), legacy, "error missing-program iptables-legacy"},
		"plugin from a newer build": {
			Iptables().With(entry("iptables"), Tree{"/usr/lib64/xtables/libxt_standard.so": ELF{Soname: "libxt_standard.so", Calls: []string{"newer"}}.File()}), Iptables(),
			"error undefined-symbol /usr/sbin/iptables newer",
		},
		"plugins in a directory that the script names": {
			Iptables().With(entry("export XTABLES_LIBDIR=/opt\niptables")), Tree{"/opt": Link("/usr/lib64/xtables")}, "error missing-plugin /opt/libxt_standard.so libxt_standard.so",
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
		"bad version, by dpkg":       {Iptables().With(entry("iptables"), DpkgRecord("iptables", "1.8.10-3")), DpkgRecord("iptables", "1:1.8.11-1"), "warning tool-version iptables"},
		"bad version of one backend": {Iptables().With(entry("iptables"), DpkgRecord("iptables", "1.8.2-4")), LegacyIptables(), "warning tool-version iptables"},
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

// driver is a component with needs that depend on a file system type.
const driver = `schemaVersion: 1
components:
  - name: driver
    detect: {script: DRIVER}
    features: [{name: xfs}, {name: nfs}]
    needs:
      - {name: fsck, severity: warning, why: checks, without: no check, source: test}
      - {name: mkfs.xfs, feature: xfs, why: formats, without: no volume, source: test}
      - {name: /sbin/mount.nfs or mount.nfs, where: host, feature: nfs, why: mounts, without: no volume, source: test}
`

func TestToolsOfAFileSystemType(t *testing.T) {
	files := Programs("fsck").With(Tree{"/driver": Exec("#!/bin/sh\n# DRIVER\n")})
	with := func(more, host Tree, features ...string) []string {
		options := image.Options{Catalogs: []string{TempFile(t, "catalog.yaml", driver)}, Features: features, Host: Base().With(host).TempDir(t)}
		return brief(t, files.With(more), v1.Config{Cmd: []string{"/driver"}}, options)
	}
	Equal(t, with(nil, nil), nil)
	Equal(t, with(nil, nil, "xfs"), []string{"error missing-program mkfs.xfs"})
	Equal(t, with(Programs("mkfs.xfs"), nil, "xfs"), nil)
	Equal(t, with(Programs("mount.nfs"), nil, "nfs"), []string{"error missing-program /sbin/mount.nfs"})
	Equal(t, with(nil, Programs("mount.nfs"), "nfs"), nil)
}

func TestHelperWithoutItsShell(t *testing.T) {
	files := Glibc("", "2.36").With(Programs("fsck"), Tree{"/sbin/fsck.xfs": Exec("#!/bin/sh\n")})
	report := check(t, NewImage(files), image.Options{Require: []string{"fsck"}})
	Equal(t, Brief(report.Findings, finding.Note), []string{"warning missing-interpreter /sbin/fsck.xfs /bin/sh"})
	Contains(t, Prose(report.Findings), "fsck starts fsck.xfs")
	Equal(t, Brief(check(t, NewImage(files), image.Options{Require: []string{"fsck.xfs"}}).Findings, finding.Note), []string{"error missing-interpreter /sbin/fsck.xfs /bin/sh"})
	Equal(t, brief(t, files, v1.Config{}, image.Options{Require: []string{"fsck", "fsck.xfs"}}), nil)
}
