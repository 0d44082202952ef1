package preflight_test

import (
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/preflight"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

func TestImageAgainstNode(t *testing.T) {
	zstdModules := Tree{"/lib/modules/6.1.0-18-amd64/modules.dep": Text("kernel/rbd.ko.zst:\n")}
	legacy := Iptables().With(Tree{"/usr/sbin/iptables": Link("xtables-legacy-multi"), "/usr/sbin/xtables-legacy-multi": ELF{}.File()})
	versioned := func(program, name, version string) Tree { return Programs(program).With(DpkgRecord(name, version)) }
	for _, c := range []struct {
		node, broken, healthy Tree
		want                  string
	}{
		{zstdModules, Programs("modprobe"), Tree{"/sbin/modprobe": ELF{Data: "+ZSTD +XZ"}.File()}, "warning module-compression /usr/bin/modprobe zstd"},
		{
			zstdModules.With(Tree{"/sys/module/compression": Text("zstd\n")}), Programs("modprobe"),
			Tree{"/sbin/modprobe": ELF{Data: "/sys/module/compression"}.File()}, "warning module-compression /usr/bin/modprobe zstd",
		},
		{Iptables(), legacy, Iptables(), "warning iptables-backend iptables"},
		{versioned("nft", "nftables", "1.1.5"), versioned("nft", "nftables", "1.0.6"), versioned("nft", "nftables", "1.1.4"), "warning tool-version nft"},
		{versioned("ipset", "ipset", "7.17"), versioned("ipset", "ipset", "7.11"), versioned("ipset", "ipset", "7.19"), "warning tool-version ipset"},
		{Tree{"/proc/sys/kernel/osrelease": Text("5.4.0")}, versioned("mkfs.xfs", "xfsprogs", "6.1.0"), versioned("mkfs.xfs", "xfsprogs", "5.10.0"), "warning tool-version mkfs.xfs"},
		{nil, Tree{"/bin/tool": ELF{CPULevel: 2}.File()}, Programs("tool"), "error cpu-level /bin/tool x86-64-v2"},
	} {
		check := func(files Tree) []string {
			n := Must(preflight.Open(preflight.Options{Root: Node().With(c.node).TempDir(t)}))
			n.Check()
			return Brief(n.Report(Must(n.CheckImage("image", verify.Image{Root: Root(Base().With(files))}, func(string) string { return "" }))).Findings, finding.Unknown)
		}
		Equal(t, check(c.broken), []string{c.want})
		Equal(t, check(c.healthy), nil)
	}
}
