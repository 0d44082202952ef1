//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// expectRefusal fails unless a command ended with exit 2, no result and this cause.
func expectRefusal(t *testing.T, result outcome, cause string) {
	t.Helper()
	if result.status != 2 || result.stdout != "" || !strings.Contains(result.stderr, cause) {
		t.Errorf("want exit 2 for %q, got %.2000s", cause, result)
	}
}

// zstdLayout returns an image of one layer, written piece by piece. The config
// does not match it, which is never reached.
func zstdLayout(t *testing.T, write func(*tar.Writer)) string {
	t.Helper()
	var packed bytes.Buffer
	packer := Must(zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest)))
	write(tar.NewWriter(packer))
	Check(packer.Close())
	return Layout(Image{Layers: [][]byte{packed.Bytes()}, Compress: Plain}).TempDir(t)
}

func TestLimitsUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	zeros := func(head string, size int64) string {
		return zstdLayout(t, func(layer *tar.Writer) {
			Check(layer.WriteHeader(&tar.Header{Name: "bin/zeros", Mode: 0o755, Size: size}))
			Must(layer.Write([]byte(head)))
			for piece := make([]byte, 1<<20); size > 1<<20; size -= 1 << 20 {
				Must(layer.Write(piece))
			}
		})
	}
	oneHeader := func(header tar.Header) string {
		return zstdLayout(t, func(layer *tar.Writer) { Check(layer.WriteHeader(&header)) })
	}
	manyFiles := zstdLayout(t, func(layer *tar.Writer) {
		for i := range 4_000_001 {
			Check(layer.WriteHeader(&tar.Header{Name: fmt.Sprint(i)}))
		}
	})
	hugeTable := Layout(NewImage(Tree{"/lib.so": Library(strings.Repeat("a", 257<<20)).File()})).TempDir(t)
	aliases := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c < 'm'; c++ {
		aliases += fmt.Sprintf("%c: &%[1]c [%s]\n", c, strings.Repeat("*"+string(c-1)+", ", 9))
	}
	aliasFile := TempFile(t, "aliases.yaml", "schemaVersion: 1\nkind: KubeletConfiguration\n"+aliases)
	server := APIServer(t, map[string]string{"/version": strings.Repeat(" ", 257<<20)})
	kubeconfig := Kubeconfig(t, server.URL)

	for args, cause := range map[string]string{
		"image " + zeros("", 3<<30): "expands beyond the limit",
		"image " + hugeTable:        "ELF table is larger than the limit",
		"image " + manyFiles:        "limit of 4000000 files",
		"image " + oneHeader(tar.Header{Name: "big", Size: 65 << 30}):                    "limit of 64 GiB",
		"image " + oneHeader(tar.Header{Name: strings.Repeat("a/", 3000) + "b"}):         "limit of 4096 bytes",
		"image oci:" + Tree{"/index.json": Text(strings.Repeat(" ", 17<<20))}.TempDir(t): "limit of 16 MiB",
		"image " + Layout(NewImage(Tree{"/a": Link("a"), "/a/b": Text("")})).TempDir(t):  "too many levels",
		"manifest /dev/zero":                 "limit of 64 MiB",
		"manifest " + aliasFile:              "limit of 1000000 nodes",
		"node --config /dev/zero":            "limit of 64 MiB",
		"explain --catalog " + aliasFile:     "aliases.yaml",
		"cluster --kubeconfig " + kubeconfig: "limit of 256 MiB",
	} {
		expectRefusal(t, runCommand(t, shellCommand("/", "ulimit -d $((2 << 20)); timeout 100 kubeneeds "+args)), cause)
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	dir := Tree{"/small": Dir(0o755), "/pod.yaml": Text(kopsProxy)}.TempDir(t)
	image := imageOf(t, toolRoot(t, "nothing", "/usr/sbin/modprobe"), v1.Config{})
	for _, command := range []string{
		"kubeneeds bundle modprobe --to small/new",
		"kubeneeds bundle modprobe --to small/out.tar",
		"kubeneeds bundle modprobe --to oci:small/image",
		"kubeneeds bundle modprobe --relocatable --to small/new",
		"kubeneeds manifest --fix small/pod.yaml",
		"kubeneeds manifest pod.yaml --output-file small/pod.yaml",
		"kubeneeds manifest pod.yaml >/dev/full",
		"kubeneeds explain kubelet >/dev/full",
		"tar -cC " + strings.TrimPrefix(image, "oci:") + " . | TMPDIR=small kubeneeds image -",
	} {
		const fill = "mount -t tmpfs -o size=64k small small; cp pod.yaml small; cat /dev/zero >small/rest 2>/dev/null; "
		const compare = `; status=$?; rm small/rest; ls -A small | grep -vx pod.yaml; cmp pod.yaml small/pod.yaml; exit $status`
		expectRefusal(t, runCommand(t, shellCommand(dir, `unshare --mount bash -c "$SCRIPT"`, "SCRIPT="+fill+command+compare)), "no space left")
	}
}

// TestInterrupts sends Ctrl-C at one moment after another, by stopping the
// program at each system call that changes a file. What it was writing must be
// whole or absent.
func TestInterrupts(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"bundle modprobe --to out", "bundle modprobe --to out/new", "bundle modprobe --to out/tools.tar", "bundle modprobe --to oci:out/image",
		"manifest --fix out/pod.yaml", "manifest out/pod.yaml -o html --output-file out/report",
	} {
		dir := t.TempDir()
		run := func(wrap string) (status int, files string) {
			Check(os.RemoveAll(dir + "/out"))
			Tree{"/out/pod.yaml": Text(kopsProxy)}.Write(dir)
			return runCommand(t, shellCommand(dir, wrap+" kubeneeds "+command)).status, shell(t, dir, "find out | sort; find out -type f | sort | xargs cksum")
		}
		_, before := run("true")
		_, after := run("")
		interrupted := 0
		for _, call := range []string{"mkdirat", "write", "fsync", "renameat", "symlinkat"} {
			for _, when := range []int{1, 3, 9} {
				// The delay gives the signal time to be noticed.
				status, files := run(fmt.Sprintf("strace -f -o /dev/null -e trace=%s -e inject=%[1]s:signal=INT:delay_exit=50000:when=%d", call, when))
				if files == before {
					interrupted++
				}
				if files != after && (files != before || status == 0) {
					t.Errorf("%s, at %s %d: exit %d left:\n%s", command, call, when, status, files)
				}
			}
		}
		if interrupted == 0 {
			t.Errorf("%s was never interrupted", command)
		}
	}
}
