//go:build e2e

package e2e

import (
	"archive/tar"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// measure runs a command b.N times, and reports its peak memory and, given a
// floor, its time over the floor's, taken turn by turn.
func measure(b *testing.B, floor func(), run func(script string) outcome, command string) {
	b.Helper()
	var own, least time.Duration
	var peak float64
	for b.Loop() {
		b.StopTimer()
		if floor != nil {
			start := time.Now()
			floor()
			least += time.Since(start)
		}
		b.StartTimer()
		start := time.Now()
		result := run("/usr/bin/time -f %M " + command)
		result.succeeded(b)
		own += time.Since(start)
		words := strings.Fields(result.stderr)
		peak = max(peak, Must(strconv.ParseFloat(words[len(words)-1], 64))/1024)
	}
	b.ReportMetric(peak, "MiB")
	if floor != nil {
		b.ReportMetric(own.Seconds()/least.Seconds(), "x-floor")
	}
}

// inflate is the floor: one pass of gzip and tar over the layers, keeping nothing.
func inflate(layers ...string) func() {
	return func() {
		for _, name := range layers {
			file := Must(os.Open(name))
			for archive := tar.NewReader(Must(gzip.NewReader(file))); ; {
				if _, err := archive.Next(); err != nil {
					break
				}
				Must(io.Copy(io.Discard, archive))
			}
			Check(file.Close())
		}
	}
}

// layoutOf writes an image, and returns it with its layers' files.
func layoutOf(b *testing.B, layers ...[]byte) (dir string, files []string) {
	dir = b.TempDir()
	Layout(Image{Layers: layers, Compress: func(layer []byte) []byte {
		packed := Gzip(layer)
		files = append(files, dir+BlobPath(packed))
		return packed
	}}).Write(dir)
	return dir, files
}

func BenchmarkImage(b *testing.B) {
	root := copyRoot(b, debianRoot("full"))
	shell(b, root, "cp "+kubernetesBinary("1.31.4", "kube-proxy")+" usr/local/bin")
	pack := func(args string) []byte { return []byte(shell(b, root, "tar -c "+args)) }
	here := func(script string) outcome { return runCommand(b, shellCommand(root, script)) }
	whole := pack(".")
	one, files := layoutOf(b, whole)
	b.Logf("%d MB compressed, %d MB unpacked", Must(os.Stat(files[0])).Size()/1e6, len(whole)/1e6)
	b.Run("one layer", func(b *testing.B) { measure(b, inflate(files...), here, "kubeneeds image "+one) })
	b.Run("crane and lddtree", func(b *testing.B) {
		name := startRegistry(b) + "/bench"
		shell(b, root, "$CACHE/bench/crane push "+one+" "+name+" 2>/dev/null")
		measure(b, inflate(files...), here, `bash -c 'd=$(mktemp -d); $CACHE/bench/crane export `+name+` - | tar -xC $d; cd $d
			/usr/bin/python3 /usr/bin/lddtree -R $d --skip-non-elfs $(find usr/bin usr/sbin usr/local/bin -type f -printf "/%p ") >/dev/null 2>&1; rm -rf $d'`)
	})
	b.Run("four layers", func(b *testing.B) {
		dir, files := layoutOf(b, pack("--exclude=./usr/lib --exclude=./usr/local --exclude=./usr/share ."), pack("./usr/lib"), pack("./usr/share"), pack("./usr/local"))
		measure(b, inflate(files...), here, "kubeneeds image "+dir)
	})
	b.Run("ten images on one base", func(b *testing.B) {
		command, packed := "kubeneeds image", Must(os.ReadFile(files[0]))
		for i := range 10 {
			compress := func(layer []byte) []byte {
				if len(layer) == len(whole) {
					return packed
				}
				return layer
			}
			command += " " + Layout(Image{Layers: [][]byte{whole, Tree{fmt.Sprint("/", i): Text("x")}.Tar()}, Compress: compress}).TempDir(b)
		}
		measure(b, inflate(files...), here, command)
	})
	b.Run("ten times the size", func(b *testing.B) {
		layers := [][]byte{whole}
		for i := range 9 {
			layers = append(layers, pack(fmt.Sprintf("--transform='s|^\\./|./opt/%d/|S' .", i)))
		}
		dir, _ := layoutOf(b, layers...)
		measure(b, nil, here, "kubeneeds image "+dir)
	})
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(count, " files"), func(b *testing.B) {
			tree := Base()
			for i := range count {
				tree[fmt.Sprintf("/srv/%d/file-%d", i/100, i)] = Text("")
			}
			dir, _ := layoutOf(b, tree.Tar())
			measure(b, nil, here, "kubeneeds image "+dir)
		})
	}
}

func BenchmarkCommands(b *testing.B) {
	for name, args := range map[string][]string{"help": {"--help"}, "explain kubelet": {"explain", kubernetesBinary("1.34.3", "kubelet")}, "node": {"node", "--fail-on", "never"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Check(exec.Command(binary, args...).Run())
			}
		})
	}
}

func BenchmarkLab(b *testing.B) {
	l := startLab(b, "1.34.3")
	l.startNode(b, "")
	inLab := func(script string) outcome { return l.run(b, script) }
	b.Run("nothing", func(b *testing.B) { measure(b, nil, inLab, "true") })
	b.Run("node with a kubelet", func(b *testing.B) { measure(b, nil, inLab, "kubeneeds node --fail-on never") })
	b.Run("100 containers", func(b *testing.B) {
		var containers, pods string
		for i := range 10 {
			containers += fmt.Sprintf(`{name: c%d, image: "localhost/busybox:lab", volumeMounts: [{name: m, mountPath: /m}]}, `, i)
		}
		for i := range 10 {
			pods += strings.Replace(hostPathPod(fmt.Sprint("p", i), "Always", l.dir+"/version"), `{name: c, image: "localhost/busybox:lab", volumeMounts: [{name: m, mountPath: /m}]}`, containers, 1)
		}
		l.apply(b, pods)
		l.shell(b, "kubectl wait --for=condition=Ready --timeout=300s pod --all")
		Contains(b, l.shell(b, "kubeneeds containers"), "running  100")
		measure(b, nil, inLab, "kubeneeds containers")
		l.shell(b, "kubectl delete pod --all")
	})
	b.Run("5000 nodes", func(b *testing.B) {
		images := strings.Repeat(`{"names": ["registry.example/some/image@sha256:`+strings.Repeat("0", 64)+`", "registry.example/some/image:v1.2.3"], "sizeBytes": 1}, `, 24) + "{}"
		l.shell(b, `echo '{"metadata": {"generateName": "n"}, "status": {"nodeInfo": {"kubeletVersion": "v1.34.3"}, "images": [`+images+`]}}' >node.json
			curl -sk --parallel -H "Authorization: Bearer $(<admin.token)" -H Content-Type:application/json -d @node.json 'https://127.0.0.1:6443/api/v1/nodes?n=[1-5000]' &>/dev/null`)
		Contains(b, l.shell(b, "kubeneeds cluster"), "5001")
		measure(b, nil, inLab, "kubeneeds cluster")
	})
}
