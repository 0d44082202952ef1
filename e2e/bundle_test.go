//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

var bundledTools = []string{"modprobe", "conntrack", "ipset", "nft", "iptables", "mkfs.xfs", "fsck.xfs"}

func bundleOf(t testing.TB, args ...string) string {
	t.Helper()
	return kubeneeds(t, append([]string{"bundle", "--from", "rootfs:" + debianRoot("full")}, args...)...).succeeded(t)
}

// expectToolsWork gives each of bundledTools a real job. bin may be "".
func expectToolsWork(t *testing.T, root, bin string) {
	t.Helper()
	shell(t, root, "mkdir -p dev; [[ -e dev/null ]] || mknod dev/null c 1 3; truncate -s 320M disk")
	for command, says := range map[string]string{
		"modprobe --help": "modprobe [options]", "conntrack -C": "0", "ipset --version": "ipset v7", "nft -e add table inet t": "add table inet t",
		"iptables -v -t nat -A OUTPUT -p udp -m statistic --mode random --probability 0.5 -j DNAT --to 127.0.0.9": "to:127.0.0.9",
		"mkfs.xfs -f /disk": "meta-data=/disk", "fsck.xfs -a /disk": "XFS file system",
	} {
		words := strings.Fields(command)
		if name := words[0]; bin != "" {
			words[0] = bin + name
		} else {
			words[0] = strings.TrimSpace(shell(t, root, "ls -d {usr/,}{s,}bin/"+name+" 2>/dev/null | sed -n '1s|^|/|p' || true"))
		}
		Contains(t, runInRoot(t, root, words...).succeeded(t), says)
	}
}

func busyBoxRoot(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	shell(t, root, "chmod 755 .; install -D /bin/busybox bin/busybox; ln -s busybox bin/sh; ln -s busybox bin/readlink")
	return root
}

func TestBundledToolsWork(t *testing.T) {
	t.Run("empty root", func(t *testing.T) {
		root := t.TempDir()
		bundleOf(t, append(bundledTools, "--to", root)...)
		Contains(t, shell(t, root, "cat var/lib/dpkg/status.d/libzstd1; ls usr/share/doc/kmod"), "Package: libzstd1", "copyright")
		expectToolsWork(t, root, "")
	})
	t.Run("isolated beside musl", func(t *testing.T) {
		root := busyBoxRoot(t)
		shell(t, root, "install -D /lib/ld-musl-x86_64.so.1 lib/ld-musl-x86_64.so.1")
		Contains(t, bundleOf(t, append(bundledTools, "--onto", root, "--to", root)...), "iptables is isolated")
		expectToolsWork(t, root, "")
	})
	t.Run("relocatable", func(t *testing.T) {
		root, made := busyBoxRoot(t), t.TempDir()+"/made"
		bundleOf(t, append(bundledTools, "env", "--relocatable", "--to", made)...)
		shell(t, root, "mv "+made+" 'moved here'; ln -s '/moved here/bin/modprobe' bin/linked")
		expectToolsWork(t, root, "/moved here/bin/")
		Contains(t, runInRoot(t, root, "/bin/linked", "--help").succeeded(t), "modprobe [options]")
		Equal(t, regexp.MustCompile(`LD_\w+=|kubeneeds`).FindString(runInRoot(t, root, "/moved here/bin/env").succeeded(t)), "")
	})
}

func TestNewerToolOntoOlderLibc(t *testing.T) {
	for _, c := range []struct{ from, onto, qemu string }{{"trixie", "full", ""}, {"arm64", "", "aarch64"}, {"armhf", "", "arm"}, {"s390x", "", "s390x"}} {
		root, command := t.TempDir(), []string{"/usr/sbin/modprobe", "--version"}
		if c.onto != "" {
			root = copyRoot(t, debianRoot(c.onto))
			shell(t, root, "rm usr/sbin/modprobe usr/bin/kmod")
		} else { // a root whose only C library is of another kind
			Tree{"/lib/ld-musl.so.1": ELF{Architecture: strings.TrimSuffix(c.from, "hf"), Soname: "libc.so", Exports: []string{"__dls3"}}.File()}.Write(root)
			command = []string{"/qemu", "/sbin/modprobe", "--version"}
		}
		Contains(t, kubeneeds(t, "bundle", "modprobe", "--from", debianRoot(c.from), "--onto", root, "--to", root).succeeded(t), "modprobe is isolated")
		if c.qemu != "" {
			shell(t, root, "cp /usr/bin/qemu-"+c.qemu+"-static qemu")
		} else {
			runInRoot(t, root, "/bin/bash", "-c", "ls").succeeded(t)
		}
		Contains(t, runInRoot(t, root, command...).succeeded(t), "kmod version")
	}
}

func TestAnyDebianProgramLoadsFromItsBundle(t *testing.T) {
	programs := strings.Fields(shell(t, debianRoot("full"), `for f in usr/{s,}bin/*; do [[ -L $f || -u $f || -g $f ]] || ! grep -qa ld-linux-x86-64 $f || [[ $(head -c4 $f) != ?ELF ]] || echo /$f; done`))
	random := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		program, root := programs[random.IntN(len(programs))], t.TempDir()
		bundleOf(t, program, "--to", root)
		// The real loader maps and binds everything, and stops before the program runs.
		ran := startInRoot(t, root, v1.Config{Cmd: []string{program}, Env: []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1", "LD_WARN=1"}})
		if ran.status != 0 || ran.stderr != "" || strings.Contains(ran.stdout, "not found") || !strings.Contains(ran.stdout, "libc.so.6") {
			t.Errorf("%s: %s", program, ran)
		}
	}
}

func TestKubeProxyIsMended(t *testing.T) {
	l := startLab(t, "1.31.4")
	l.startNode(t, "")
	root := toolRoot(t, "libzstd", "/usr/sbin/modprobe")
	shell(t, root, "cp "+kubernetesBinary(l.version, "kube-proxy")+" usr/sbin/")
	bundleOf(t, "iptables", "ip6tables", "iptables-restore", "iptables-save", "conntrack", "ipset", "--to", root)
	broken, registry := imageOf(t, root, v1.Config{}), startRegistry(t)

	// The finding's own command mends it.
	report := check(t, "image", broken)
	Equal(t, Brief(report.Findings, finding.Warning), lostZstd)
	shell(t, l.dir, strings.Replace(report.Findings[0].Fix, "<the image it came from>", "rootfs:"+debianRoot("full"), 1))
	bundleOf(t, "modprobe", "--onto", broken, "--to", registry+"/proxy:fixed")
	Equal(t, Brief(check(t, "image", registry+"/proxy:fixed").Findings, finding.Unknown), nil)
	bundleOf(t, "modprobe", "--onto", broken, "--to", "docker-archive:"+l.dir+"/fixed.tar:localhost/proxy:fixed")
	shell(t, l.dir, `skopeo --insecure-policy copy -q `+broken+` docker-archive:broken.tar:localhost/proxy:broken
		[[ $(skopeo inspect --raw oci:fixed) == "$(skopeo inspect --raw --tls-verify=false docker://`+registry+`/proxy:fixed)" ]]`)
	for _, tag := range []string{"broken", "fixed"} {
		l.shell(t, "ctr -n k8s.io images import "+tag+".tar")
		l.apply(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": {"nodeName": "lab-node", "hostNetwork": true,
			"automountServiceAccountToken": false, "restartPolicy": "Never", "containers": [{"name": "c", "image": "localhost/proxy:%[1]s",
			"command": ["kube-proxy", "--cleanup"], "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}}]}}`, tag))
		l.await(t, "kubectl logs "+tag+" | grep 'Running modprobe ip_vs failed'") // this kernel has no such module
		Equal(t, strings.Contains(l.shell(t, "kubectl logs "+tag), "libzstd.so.1"), tag == "broken")
	}

	l.addService(t)
	path, tools := pathWith(t, proxyTools[:6]...), t.TempDir()
	Equal(t, l.proxyTraffic(t, "iptables", "env PATH="+path), trafficStale)
	bundleOf(t, "conntrack", "--relocatable", "--to", tools)
	Equal(t, l.proxyTraffic(t, "iptables", "env PATH="+path+":"+tools+"/bin"), trafficWorks)
}

func TestDockerfileRecipe(t *testing.T) {
	dir := t.TempDir()
	const buildah = "buildah --root $PWD/storage --runroot $PWD/run --storage-driver vfs "
	shell(t, dir, `mkdir context; cp "$(command -v kubeneeds)" context; cp "$PROJECT/docs/examples/Dockerfile" context
		mv `+strings.TrimPrefix(imageOf(t, debianRoot("full"), v1.Config{}), "oci:")+` tools
		unshare -mn `+buildah+`bud -q --isolation chroot --build-arg TOOLS=oci:tools -t oci:built context`)
	Equal(t, Brief(check(t, "image", dir+"/built", "--require", "iptables-restore,conntrack").Findings, finding.Unknown), nil)
}

func TestDeliveryExamples(t *testing.T) {
	dir := t.TempDir()
	bundleOf(t, "conntrack", "--relocatable", "--to", dir+"/tools.tar")
	replacer := strings.NewReplacer("TOOLS_URL", "file://"+dir+"/tools.tar", "TOOLS_SHA256", shell(t, dir, "sha256sum tools.tar")[:64])
	for _, example := range []string{"kubeneeds-tools.service", "kops-hook.yaml"} {
		script := "mount -t tmpfs opt /opt; cp tools.tar /opt\n"
		for _, match := range regexp.MustCompile(`ExecStart=(.*)`).FindAllStringSubmatch(string(Must(os.ReadFile(filepath.Join(project, "docs/examples", example)))), -1) {
			script += replacer.Replace(match[1]) + "\n"
		}
		Contains(t, shell(t, dir, `unshare -m bash -ec "$SCRIPT /opt/bin/conntrack --version"`, "SCRIPT="+script), "conntrack v1")
	}
	shell(t, dir, `systemd-analyze verify --recursive-errors=no "$PROJECT/docs/examples/kubeneeds-tools.service"`)

	host := busyBoxRoot(t)
	bundleOf(t, "conntrack", "--sysext", "--to", host+"/etc/extensions/node-tools")
	Contains(t, shell(t, host, `mkdir -p usr/lib run; echo ID=flatcar >usr/lib/os-release
		unshare -m sh -ec 'mount -t tmpfs run /run; mount --make-rshared /; systemd-sysext --root="$PWD" merge; chroot . /usr/bin/conntrack --version'`), "conntrack v1")
}
