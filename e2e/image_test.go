//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// toolRoot returns a root with some of Debian's programs and their libraries,
// but for the libraries that match the pattern lacking.
func toolRoot(t testing.TB, lacking string, programs ...string) string {
	t.Helper()
	root := t.TempDir()
	for _, program := range programs {
		shell(t, root, `chmod 755 .; cp -L --parents $P $(ldd $P | grep -o '/[^ ]*' | grep -vE "$LACKING") .`, "P="+program, "LACKING=^$|"+lacking+"\\.so")
	}
	return root
}

var lostZstd = []string{"error missing-library /usr/sbin/modprobe libzstd.so.1"}

func TestModprobeInARegistry(t *testing.T) {
	registry := startRegistry(t)
	for lacking, want := range map[string][]string{"libzstd": lostZstd, "nothing": nil} {
		root, name := toolRoot(t, lacking, "/usr/sbin/modprobe"), registry+"/kmod:"+lacking
		Equal(t, runInRoot(t, root, "/usr/sbin/modprobe", "--version").status == 0, want == nil)
		shell(t, root, "skopeo --insecure-policy copy -q --dest-tls-verify=false --dest-compress-format zstd "+imageOf(t, root, v1.Config{})+" docker://"+name)
		Equal(t, Brief(check(t, "image", name).Findings, finding.Note), want)
	}
}

const podman = "podman --root $PWD/storage --runroot $PWD/run --tmpdir $PWD/tmp --storage-driver vfs --cgroup-manager cgroupfs --events-backend none "

func TestWhatOtherToolsWrite(t *testing.T) {
	dir := t.TempDir()
	image := imageOf(t, toolRoot(t, "libzstd", "/usr/sbin/modprobe"), v1.Config{})
	shell(t, dir, `skopeo --insecure-policy copy -q `+image+` docker-archive:saved.tar:localhost/kmod:1
		skopeo --insecure-policy copy -q `+image+` oci-archive:oci.tar; gzip -k saved.tar; xz -0k oci.tar
		unshare -m `+podman+`load -qi saved.tar`)
	socket := filepath.Join(dir, "api.sock")
	background(t, shellCommand(dir, "exec unshare -mn "+podman+"system service -t 0 unix://"+socket))
	awaitListener(t, "unix", socket)
	for _, source := range []string{"saved.tar", "saved.tar.gz", "oci.tar", "oci.tar.xz", "- <saved.tar.gz", "<(cat oci.tar)", "docker-daemon:localhost/kmod:1"} {
		result := runCommand(t, shellCommand(dir, "kubeneeds image -o json "+source, "DOCKER_HOST=unix://"+socket))
		Equal(t, Brief(result.report(t).Findings, finding.Note), lostZstd)
	}
}

func TestDebianIsQuiet(t *testing.T) {
	for _, reference := range []string{imageOf(t, debianRoot("full"), v1.Config{Cmd: []string{"bash"}, User: "nobody"}), "rootfs:" + debianRoot("full")} {
		report := check(t, "image", reference)
		Equal(t, Brief(report.Findings, finding.Unknown), nil)
		if report.Summary.Checked < 500 {
			t.Errorf("only %d programs were checked", report.Summary.Checked)
		}
	}
}

func TestForeignRootsAgreeWithQEMU(t *testing.T) {
	for name, machine := range map[string]string{"arm64": "aarch64", "armhf": "arm", "ppc64el": "ppc64le", "s390x": "s390x", "riscv64": "riscv64"} {
		t.Run(name, func(t *testing.T) {
			root := copyRoot(t, debianRoot(name))
			shell(t, root, "cp "+Must(exec.LookPath("qemu-"+machine+"-static"))+" qemu")
			agree := func(want int) {
				t.Helper()
				Equal(t, runInRoot(t, root, "/qemu", "/bin/kmod", "--version").status != 0, want != 0)
				Equal(t, kubeneeds(t, "image", "rootfs:"+root, "--platform", name).status, want)
			}
			agree(0)
			shell(t, root, `mkdir -p opt; mv usr/lib/*/libcrypto.so.3 opt; echo /opt >etc/ld.so.conf.d/opt.conf`)
			agree(1)
			shell(t, root, `printf 'include /etc/ld.so.conf.d/*.conf\n' >etc/conf; mv etc/conf etc/ld.so.conf; cp $(find sbin/ usr/sbin -name ldconfig | head -1) ldconfig`)
			runInRoot(t, root, "/qemu", "/ldconfig").succeeded(t)
			agree(0)
		})
	}
}
