package image_test

import (
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/image"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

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

// TestAgainstTheHost checks an image on a host that fails it, then on one that does not.
func TestAgainstTheHost(t *testing.T) {
	wrapper := Programs("chroot", "basename").With(Tree{
		"/opt/wrapper": Exec("#!/bin/sh\nME=$(basename \"$0\")\nexec chroot /host /usr/bin/env -i PATH=/sbin:/usr/bin \"$ME\" \"$@\"\n"), "/sbin/blkid": Link("/opt/wrapper"),
	}, entry("blkid"))
	Equal(t, brief(t, wrapper, v1.Config{Cmd: []string{"/entry"}}, image.Options{}), []string{"unknown not-inspected blkid"})

	const baseline, v2 = "flags : cx16 pni\n", "flags : cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3\n"
	const rules = "*filter\n:OWN - [0:0]\n-A INPUT -m comment --comment \"-m no\" -j OWN\n-A OWN -j REJECT\n-A OWN -j DROP\n"
	for name, c := range map[string]struct {
		image, host, mends Tree
		want               string
	}{
		"wrapper by its own name": {wrapper, Tree{"/usr/local/sbin/blkid": Program().File()}, Programs("blkid"), "error missing-program blkid"},
		"shell in the host's namespace": {
			entry("nsenter --mount=/proc/1/ns/mnt -- bash -c :").With(Programs("nsenter", "bash")), nil, Programs("bash"), "error missing-program bash",
		},
		"host's tool on the container's PATH": {
			entry("PATH=/usr/bin; chroot /host tool").With(Programs("chroot")), Tree{"/usr/local/bin/tool": Program().File()}, Programs("tool"), "error missing-program tool",
		},
		"payload for another libc": {
			entry(":").With(Musl(), Tree{"/opt/cni/bin/vnet": ELF{Interpreter: MuslLoader}.File()}), nil, Musl(), "error missing-interpreter /opt/cni/bin/vnet " + MuslLoader,
		},
		"library for a newer CPU": {
			entry("tool").With(Tree{"/bin/tool": Program("liba.so.1").File(), "/lib64/liba.so.1": ELF{Soname: "liba.so.1", CPULevel: 2}.File()}),
			Tree{"/proc/cpuinfo": Text(baseline)}, Tree{"/proc/cpuinfo": Text(v2)}, "error cpu-level /bin/tool x86-64-v2",
		},
		"match in the host's own rules": {
			entry("iptables-save").With(Iptables()), Tree{"/etc/iptables/rules.v4": Text(rules + "-A OWN -m hashlimit -j ACCEPT\n")}, Tree{"/etc/iptables/rules.v4": Text(rules)},
			"warning missing-plugin /usr/lib64/xtables/libxt_hashlimit.so libxt_hashlimit.so",
		},
	} {
		t.Run(name, func(t *testing.T) {
			on := func(host Tree) []string {
				return brief(t, c.image, v1.Config{Cmd: []string{"/entry"}}, image.Options{Host: Base().With(host).TempDir(t)})
			}
			Equal(t, on(c.host), []string{c.want})
			Equal(t, on(c.host.With(c.mends)), nil)
		})
	}
}
