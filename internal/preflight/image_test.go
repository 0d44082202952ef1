package preflight_test

import (
	"fmt"
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/preflight"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

func versioned(program, name, version string) Tree {
	return Programs(program).With(DpkgRecord(name, version))
}

// Shell scripts stand in for the components, which are Go programs.
const scriptComponents = `schemaVersion: 1
components:
  - {name: kube-proxy, detect: {script: [as-proxy]}}
  - {name: calico, detect: {script: [as-felix]}}
`

func checkImages(t *testing.T, node Tree, mode string, images ...Tree) []finding.Finding {
	t.Helper()
	n := Must(preflight.Open(preflight.Options{Root: Node().With(node).TempDir(t), Mode: mode, Catalogs: []string{TempFile(t, "c.yaml", scriptComponents)}}))
	n.Check()
	var checkers []*verify.Checker
	for i, files := range images {
		image := verify.Image{Root: Root(Base().With(files))}
		if _, ok := files["/entry"]; ok {
			image.Command = []string{"/entry"}
		}
		checkers = append(checkers, Must(n.CheckImage(fmt.Sprint("image ", i), image, func(string) string { return "" })))
	}
	n.CheckPeers(checkers...)
	return n.Report(checkers...).Findings
}

func TestImageAgainstNode(t *testing.T) {
	modules := func(list string) Tree { return Tree{"/lib/modules/6.1.0-18-amd64/modules.dep": Text(list)} }
	release := func(name string) Tree { return Tree{"/proc/sys/kernel/osrelease": Text(name)} }
	modprobe := func(data string) Tree { return Tree{"/sbin/modprobe": ELF{Data: data}.File()} }
	zstdModules := modules("kernel/rbd.ko.zst:\n")
	busyBox := Tree{"/bin/busybox": ELF{}.File(), "/sbin/modprobe": Link("/bin/busybox")}
	iptables := func(version string) Tree { return Iptables().With(DpkgRecord("iptables", version)) }
	felix := LegacyIptables().With(Programs("ipset", "conntrack"), Tree{"/entry": Exec("#!/bin/sh\n# as-felix\n")})
	for name, c := range map[string]struct {
		node, broken, healthy Tree
		want                  string
	}{
		"zstd modules":     {zstdModules, Programs("modprobe"), modprobe("+ZSTD +XZ"), "warning module-compression /usr/bin/modprobe zstd"},
		"xz modules":       {modules("kernel/rbd.ko.xz:\n"), modprobe("+ZSTD -XZ"), busyBox, "warning module-compression /sbin/modprobe xz"},
		"BusyBox and zstd": {zstdModules, busyBox, modprobe("+ZSTD"), "warning module-compression /sbin/modprobe zstd"},
		"the kernel unpacks": {
			zstdModules.With(Tree{"/sys/module/compression": Text("zstd\n")}), Programs("modprobe"), modprobe("/sys/module/compression"), "warning module-compression /usr/bin/modprobe zstd",
		},
		"other backend":         {Iptables(), LegacyIptables(), Iptables(), "warning iptables-backend iptables"},
		"backend by its name":   {Iptables(), felix, felix.With(Programs("iptables-nft-save", "iptables-nft-restore")), "warning iptables-backend iptables"},
		"before a bad iptables": {nil, iptables("1.8.10"), iptables("1.8.9"), "warning tool-version iptables"},
		"after a bad iptables":  {nil, iptables("1.8.10"), iptables("1.8.11"), "warning tool-version iptables"},
		"older nft":             {versioned("nft", "nftables", "1.1.5"), versioned("nft", "nftables", "1.0.6"), versioned("nft", "nftables", "1.1.4"), "warning tool-version nft"},
		"newer nft":             {versioned("nft", "nftables", "0.9.8"), versioned("nft", "nftables", "1.0.6"), versioned("nft", "nftables", "1.0.2"), "warning tool-version nft"},
		"older ipset":           {versioned("ipset", "ipset", "7.17"), versioned("ipset", "ipset", "7.11"), versioned("ipset", "ipset", "7.19"), "warning tool-version ipset"},
		"XFS bigtime":           {release("5.4.0"), versioned("mkfs.xfs", "xfsprogs", "6.1.0"), versioned("mkfs.xfs", "xfsprogs", "5.10.0"), "warning tool-version mkfs.xfs"},
		"XFS nrext64":           {release("5.15.0"), versioned("mkfs.xfs", "xfsprogs", "6.5.0"), versioned("mkfs.xfs", "xfsprogs", "6.4.0"), "warning tool-version mkfs.xfs"},
		"CPU level":             {nil, Tree{"/bin/tool": ELF{CPULevel: 2}.File()}, Programs("tool"), "error cpu-level /bin/tool x86-64-v2"},
	} {
		t.Run(name, func(t *testing.T) {
			Equal(t, Brief(checkImages(t, c.node, "", c.broken), finding.Unknown), []string{c.want})
			Equal(t, Brief(checkImages(t, c.node, "", c.healthy), finding.Unknown), nil)
		})
	}
	loaded := zstdModules.With(Tree{"/proc/modules": Text("rbd 1 0\n")})
	Equal(t, Brief(checkImages(t, loaded, "", Programs("modprobe")), finding.Unknown), nil)
}

func TestImagesAgainstEachOther(t *testing.T) {
	older := versioned("ipset", "ipset", "7.11")
	proxy := Iptables().With(versioned("ipset", "ipset", "7.17"), Programs("modprobe"), Tree{"/entry": Exec("#!/bin/sh\n# as-proxy\n")})
	findings := checkImages(t, nil, "ipvs", older, proxy)
	Equal(t, Brief(findings, finding.Unknown), []string{"warning tool-version ipset", "warning tool-version ipset"})
	Contains(t, Prose(findings), "ipset 7.11 is unfit", "the other copy is that of image 1")
	Equal(t, Brief(checkImages(t, nil, "ipvs", versioned("ipset", "ipset", "7.19"), proxy), finding.Unknown), nil)
	// In iptables mode kube-proxy makes no sets, whoever has the older ipset.
	Equal(t, Brief(checkImages(t, nil, "iptables", older, proxy), finding.Unknown), nil)
	Equal(t, Brief(checkImages(t, older, "iptables", proxy), finding.Unknown), nil)
}

func TestProxyModeIsOnlyKubeProxys(t *testing.T) {
	tools := Iptables().With(Programs("ipset", "conntrack"))
	proxy := Tree{"/entry": Exec("#!/bin/sh\n# as-proxy\n")}
	felix := Tree{"/entry": Exec("#!/bin/sh\n# as-felix\n")}
	Equal(t, Brief(checkImages(t, nil, "nftables", tools.With(proxy)), finding.Unknown), []string{"error missing-program nft"})
	Equal(t, Brief(checkImages(t, nil, "nftables", tools.With(felix)), finding.Unknown), nil)
}
