//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/explain"
	"github.com/kubeneeds/kubeneeds/internal/packages"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func explained(t testing.TB, args ...string) (e explain.Explanation, programs []string) {
	t.Helper()
	Check(json.Unmarshal([]byte(kubeneeds(t, append([]string{"explain", "-o", "json"}, args...)...).succeeded(t)), &e))
	for _, need := range e.Needs {
		if need.Kind == "program" {
			programs = append(programs, path.Base(need.Name))
			programs = append(programs, need.Alternatives...)
		}
	}
	return e, programs
}

const strace = "strace --seccomp-bpf -f -qq -e trace=execve -e signal=none -o trace"

// expectListed fails unless the traced program started some others, all of them listed.
func expectListed(t testing.TB, trace string, listed []string, itself ...string) {
	t.Helper()
	started := 0
	for _, match := range regexp.MustCompile(`execve\("([^"]+)"`).FindAllStringSubmatch(string(Must(os.ReadFile(trace))), -1)[1:] {
		if name := path.Base(match[1]); !slices.Contains(itself, name) {
			started++
			if !slices.Contains(listed, name) {
				t.Fatalf("it started %s; explain lists only %v", name, listed)
			}
		}
	}
	if started == 0 {
		t.Error("it started nothing, so the trace proves nothing")
	}
}

func TestKubernetesStartsOnlyWhatIsListed(t *testing.T) {
	for _, version := range kubernetesVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			l := startLab(t, version)
			l.startNode(t, strace+".kubelet")
			l.apply(t, volumePod)
			l.addService(t)
			for _, mode := range []string{"iptables", "nftables", "ipvs"} {
				if version == "1.25.3" && mode == "nftables" {
					continue
				}
				traffic := l.proxyTraffic(t, mode, strace)
				if mode == "iptables" || mode == "nftables" && version != "1.29.4" {
					Equal(t, traffic, trafficWorks)
				}
				_, byName := explained(t, "kube-proxy", "--kube-version", version, "--mode", mode)
				e, byBinary := explained(t, kubernetesBinary(version, "kube-proxy"), "--mode", mode)
				Equal(t, e.Component+" "+e.Version, "kube-proxy v"+version)
				if version == "1.25.3" && mode == "ipvs" {
					_, byName = explained(t, "kube-proxy", "--kube-version", version) // it may fall back to another mode
					byBinary = byName
				}
				expectListed(t, l.dir+"/trace", byName)
				expectListed(t, l.dir+"/trace", byBinary)
			}
			l.shell(t, "kubectl wait --for=condition=Ready --timeout=90s pod/volumes && kubectl delete pod volumes")
			l.await(t, "grep -q umount trace.kubelet")
			_, byName := explained(t, "kubelet", "--kube-version", version)
			expectListed(t, l.dir+"/trace.kubelet", byName)
			_, byBinary := explained(t, kubernetesBinary(version, "kubelet"))
			expectListed(t, l.dir+"/trace.kubelet", byBinary)
			Contains(t, strings.Join(byBinary, " "), "losetup", "dmsetup")
			// A tracer is asked for by a package path, in a call that looks like Command.
			for _, program := range []string{"kubelet", "kube-controller-manager"} {
				e, _ := explained(t, kubernetesBinary(version, program))
				for _, need := range e.Needs {
					Equal(t, strings.Contains(need.Name, ".io/"), false)
				}
			}
		})
	}
}

func TestKubeProxyInADebianRoot(t *testing.T) {
	for _, version := range kubernetesVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			without := func(files string, flags ...string) *finding.Report {
				root := copyRoot(t, debianRoot("full"))
				shell(t, root, "ln -f $FROM usr/local/bin/renamed || cp $FROM usr/local/bin/renamed; rm -f "+files, "FROM="+kubernetesBinary(version, "kube-proxy"))
				return check(t, append([]string{"image", "rootfs:" + root}, flags...)...)
			}
			expect := func(report *finding.Report, want ...string) {
				t.Helper()
				Equal(t, Brief(report.Findings, finding.Unknown), want)
			}
			if report := without("usr/sbin/conntrack"); version < "1.32" {
				expect(report, "error missing-program conntrack")
			} else {
				Equal(t, strings.Contains(Prose(report.Findings), "conntrack"), false)
			}
			expect(without("usr/sbin/nft"))
			if version > "1.29" {
				expect(without("usr/sbin/nft", "--mode", "nftables"), "error missing-program nft")
				expect(without("usr/sbin/{ip,ip6,eb,arp,x}tables* usr/bin/iptables-xml", "--mode", "nftables"))
			}
			const plugin = "/usr/lib/x86_64-linux-gnu/xtables/libxt_statistic.so"
			expect(without("."+plugin), "error missing-plugin "+plugin+" libxt_statistic.so")
			Contains(t, Prose(without("usr/lib/*/libzstd.so*").Findings), "modprobe cannot start", "kube-proxy v"+version+" runs modprobe in ipvs mode", "github.com/moby/ipvs")
		})
	}
}

func TestUnknownGoPrograms(t *testing.T) {
	dir := t.TempDir()
	image := imageOf(t, toolRoot(t, "nothing", "/usr/sbin/modprobe"), v1.Config{})
	shell(t, dir, "skopeo --insecure-policy copy -q "+image+" oci-archive:image.tar:localhost/a:1")
	const cniConfig = `{"cniVersion":"0.4.0","name":"n","type":"bridge","ipMasq":true,"macspoofchk":true,"ipam":{"type":"host-local","subnet":"10.9.0.0/24","dataDir":"/run/cni"}}`
	for program, c := range map[string]struct {
		script string
		// configured are named by its input or by a table, at call sites that count as unresolved.
		configured []string
	}{
		"/usr/lib/cni/bridge": {`ip netns add p; CNI_COMMAND=ADD CNI_CONTAINERID=1 CNI_NETNS=/run/netns/p CNI_IFNAME=e CNI_PATH=/usr/lib/cni ` +
			strace + ` /usr/lib/cni/bridge <<<'` + cniConfig + `' || true`, []string{"host-local"}},
		"/usr/bin/containerd": {`mkdir -p bin; cp /bin/gzip bin/unpigz; printf 'version = 2\ndisabled_plugins = ["io.containerd.internal.v1.opt"]\n' >c.toml
			PATH=$PWD/bin:$PATH ` + strace + ` containerd -c c.toml --root $PWD/containerd &>log &
			until [[ -S /run/containerd/containerd.sock ]]; do sleep 0.1; done; ctr images import --snapshotter native image.tar || true`, nil},
		"/usr/bin/podman": {"strace -f -b execve -qq -e trace=execve -e signal=none -o trace " + podman + "info", []string{"exe", "crun", "runc", "dpkg", "rpm"}},
	} {
		shell(t, dir, `unshare --net --mount --pid --fork --mount-proc bash -ec "mount -t tmpfs run /run; mount -t tmpfs lib /var/lib/containers; $SCRIPT"`, "SCRIPT="+c.script)
		_, listed := explained(t, program)
		expectListed(t, dir+"/trace", listed, c.configured...)
	}
	_, listed := explained(t, "/usr/lib/cni/loopback")
	Equal(t, listed, nil)
}

func TestOtherBuildModes(t *testing.T) {
	_, want := explained(t, BuildSample(t, nil))
	for name, binary := range map[string]string{
		"cgo PIE":   BuildSample(t, []string{"CGO_ENABLED=1"}, "-buildmode=pie", "-ldflags=-s -w -linkmode=external"),
		"GOAMD64":   BuildSample(t, []string{"GOAMD64=v3"}),
		"arm64 PIE": BuildSample(t, []string{"GOARCH=arm64"}, "-buildmode=pie"),
	} {
		if _, got := explained(t, binary); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestRealRPMDatabases(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `for n in {1..30}; do
			printf 'Name: p%s\nVersion: 1.8.%s\nRelease: 1\nSummary: s\nLicense: x\n%%description\n%s\n%%files\n' $n $n "$(seq $((n * 80)))" >p.spec
			rpmbuild --quiet -bb --define "_topdir $PWD" p.spec
		done
		rpm --dbpath $PWD/sqlite/var/lib/rpm -i --justdb --nodeps RPMS/*/*
		mkdir -p bdb/var/lib/rpm
		python3 -c 'import sqlite3
print("VERSION=3\nformat=bytevalue\ntype=hash\nHEADER=END")
for n, blob in sqlite3.connect("sqlite/var/lib/rpm/rpmdb.sqlite").execute("select * from Packages"): print(" %08x\n %s" % (n, blob.hex()))
print("DATA=END")' | db_load bdb/var/lib/rpm/Packages`)
	for _, backend := range []string{"sqlite", "bdb"} {
		found := packages.Read(Must(rootfs.OpenDir(dir + "/" + backend)))
		if len(found) != 30 || !slices.Contains(found, packages.Package{Format: packages.RPM, Name: "p29", Version: "1.8.29"}) {
			t.Errorf("%s: %v", backend, found)
		}
	}
}
