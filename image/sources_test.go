package image_test

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/image"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

var (
	withLibrary = Base().With(Tree{"/sbin/modprobe": Program("libzstd.so.1").File(), "/lib64/libzstd.so.1": Library("libzstd.so.1").File()})
	lostLibrary = []string{"error missing-library /sbin/modprobe libzstd.so.1"}
)

// incident loses its library to a whiteout in the second layer.
func incident() Image { return NewImage(withLibrary, Tree{"/lib64/.wh.libzstd.so.1": {}}) }

func tempArchive(t *testing.T, content []byte) string {
	t.Helper()
	return TempFile(t, "image", string(content))
}

func TestSources(t *testing.T) {
	packed := func(compress func([]byte) []byte) Tree {
		subject := incident()
		subject.Compress = compress
		return Layout(subject)
	}
	layout, saved := Layout(incident()), Saved("app:1", incident())
	layoutDir, savedFile := layout.TempDir(t), tempArchive(t, saved.Tar())
	files := withLibrary.Without("/lib64/libzstd.so.1").TempDir(t)
	for name, reference := range map[string]string{
		"layout":                 "oci:" + layoutDir,
		"layout by name":         "oci:" + layoutDir + ":latest",
		"layout by index":        "oci-dir:" + layoutDir + ":@0",
		"bare layout":            layoutDir,
		"zstd layers":            packed(Zstd).TempDir(t),
		"plain layers":           packed(Plain).TempDir(t),
		"edited index":           layout.With(Tree{"/index.json": Text("\ufeff" + layout["/index.json"].Content + "\r\n")}).TempDir(t),
		"OCI archive":            "oci-archive:" + tempArchive(t, layout.Tar()),
		"compressed OCI archive": tempArchive(t, Zstd(layout.Tar())),
		"saved":                  "docker-archive:" + savedFile,
		"saved by name":          "docker-archive:" + savedFile + ":docker.io/library/app:1",
		"compressed saved":       tempArchive(t, Gzip(saved.Tar())),
		"saved with a link":      tempArchive(t, saved.With(Tree{"1/layer.tar": Link("../real.tar"), "real.tar": saved["1/layer.tar"]}).Tar()),
		"stdin":                  "-",
		"directory":              "rootfs:" + files,
		"bare directory":         files,
	} {
		t.Run(name, func(t *testing.T) {
			report := Must(image.Check(t.Context(), []string{reference}, image.Options{Stdin: bytes.NewReader(Gzip(layout.Tar()))}))
			Equal(t, Brief(report.Findings, finding.Note), lostLibrary)
		})
	}
}

func TestContentIsReadAgainFromACompressedArchive(t *testing.T) {
	subject := NewImage(Base().With(Tree{"/etc/passwd": Link("/users"), "/users": Text("app:x:5:5::/:\n")}))
	subject.Config.User = "app"
	report := Must(image.Check(t.Context(), []string{tempArchive(t, Gzip(Layout(subject).Tar()))}, image.Options{}))
	Equal(t, report.Summary, finding.Summary{Checked: 2})
}

func TestDaemon(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "d.sock")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/images/app:latest/get" {
			http.Error(w, `{"message":"No such image"}`, http.StatusNotFound)
			return
		}
		Must(w.Write(Saved("app:latest", incident()).Tar()))
	}))
	server.Listener = Must(net.Listen("unix", socket))
	server.Start()
	defer server.Close()
	t.Setenv("DOCKER_HOST", "unix://"+socket)
	Equal(t, Brief(Must(image.Check(t.Context(), []string{"docker-daemon:app"}, image.Options{})).Findings, finding.Note), lostLibrary)
	_, err := image.Check(t.Context(), []string{"docker-daemon:other"}, image.Options{})
	ErrorContains(t, err, "No such image")
}

func TestPlatforms(t *testing.T) {
	amd64, mislabelled := NewImage(withLibrary), NewImage(Tree{"/bin/driver": ELF{}.File()})
	notHeld := NewImage(Tree{"/s390x": {}})
	windows := NewImage(Tree{"/Files": {}})
	attestation := NewImage(Tree{"/sbom": {}})
	mislabelled.Platform = "linux/arm64/v8"
	notHeld.Platform = "linux/s390x"
	windows.Platform = "windows/amd64"
	attestation.Platform = "unknown/unknown"
	dir := Layout(amd64, mislabelled, notHeld, windows, attestation).Without(BlobPath(Gzip(notHeld.Layers[0]))).TempDir(t)
	run := func(platforms ...string) (*finding.Report, error) {
		return image.Check(t.Context(), []string{dir}, image.Options{Platforms: platforms})
	}
	all := Must(run())
	Equal(t, all.Targets, []finding.Target{{Name: dir + " linux/amd64", Checked: 3}, {Name: dir + " linux/arm64", Checked: 1}})
	Equal(t, Brief(all.Findings, finding.Note), []string{"error wrong-architecture /bin/driver"})
	Equal(t, Must(run("X86_64")).Summary, finding.Summary{Checked: 3})
	_, err := run("linux/s390x")
	ErrorContains(t, err, "no image for linux/s390x")
	_, err = run("linux/amd46")
	ErrorContains(t, err, "unknown platform", "amd64")
}

func TestEachEntryOfAnIndexIsJudgedByItself(t *testing.T) {
	layout := Layout(NewImage(Tree{"/bin/driver": ELF{}.File()}))
	var index v1.IndexManifest
	Check(json.Unmarshal([]byte(layout["/index.json"].Content), &index))
	again, other := index.Manifests[0], index.Manifests[0]
	again.Platform = &v1.Platform{OS: "linux", Architecture: "arm64"}
	other.MediaType, other.Digest, other.Platform = "application/xml", Digest(nil), nil
	index.Manifests = append(index.Manifests, again, other)
	layout["/index.json"] = Text(string(Must(json.Marshal(index))))
	report := Must(image.Check(t.Context(), []string{layout.TempDir(t)}, image.Options{}))
	Equal(t, Brief(report.Findings, finding.Note), []string{"error wrong-architecture /bin/driver"})
	Equal(t, len(report.Targets), 2)
}

func TestSharedLayersAreReadOnce(t *testing.T) {
	var references []string
	want := int64(len(Gzip(withLibrary.Tar())))
	for _, name := range []string{"/bin/a", "/bin/b", "/bin/c"} {
		own := Tree{name: Program().File()}
		references = append(references, Layout(NewImage(withLibrary, own)).TempDir(t))
		want += int64(len(Gzip(own.Tar())))
	}
	var read int64
	report := Must(image.Check(t.Context(), references, image.Options{Progress: func(done, _ int64) { read = done }}))
	Equal(t, report.Summary.Checked, 12)
	Equal(t, read, want)
}

func TestDamagedImages(t *testing.T) {
	healthy := NewImage(withLibrary)
	layout := Layout(healthy)
	saved := Saved("app:1", healthy)
	blob := string(Gzip(healthy.Layers[0]))
	withBlob := func(content string) string {
		return layout.With(Tree{BlobPath([]byte(blob)): Text(content)}).TempDir(t)
	}
	tampered := saved.With(Tree{"0/layer.tar": Text(strings.Replace(saved["0/layer.tar"].Content, "libzstd", "libzstD", 1))})
	flipped := saved.With(Tree{"0/layer.tar": Text(strings.Replace(saved["0/layer.tar"].Content, "GNU C", "GNU D", 1))})
	withEntrypoint := NewImage(Tree{})
	withEntrypoint.Config.Cmd = []string{"sh"}
	compressed := Gzip(layout.Tar())
	for name, c := range map[string]struct{ reference, cause string }{
		"cut layer":                   {withBlob(blob[:len(blob)/2]), "cut short at"},
		"flipped bit":                 {withBlob(blob[:40] + string(blob[40]^1) + blob[41:]), "digest"},
		"swapped layer":               {withBlob(string(Gzip(Tree{"/bin/a": ELF{}.File()}.Tar()))), "cut short"},
		"missing layer":               {layout.Without(BlobPath([]byte(blob))).TempDir(t), "missing"},
		"one layer of two missing":    {Layout(incident()).Without(BlobPath([]byte(blob))).TempDir(t), "1 of its 2 layers"},
		"bad tar header":              {tempArchive(t, tampered.Tar()), "damaged"},
		"changed content":             {tempArchive(t, flipped.Tar()), "unpacks to digest"},
		"changed content, compressed": {tempArchive(t, Gzip(flipped.Tar())), "unpacks to digest"},
		"layer that is no tar":        {Layout(Image{Layers: [][]byte{bytes.Repeat([]byte("text"), 500)}}).TempDir(t), "not a tar archive"},
		"hard link to nothing":        {Layout(NewImage(Tree{"/a": HardLink("b")})).TempDir(t), "hard link"},
		"cut archive":                 {tempArchive(t, saved.Tar()[:2000]), "cut short"},
		"cut compressed archive":      {tempArchive(t, compressed[:len(compressed)-6]), "cut short"},
		"empty file":                  {tempArchive(t, nil), "empty"},
		"text file":                   {tempArchive(t, []byte("FROM scratch\n")), "not a tar archive"},
		"tar of a root":               {tempArchive(t, withLibrary.Tar()), "rootfs:"},
		"no layers":                   {Layout(Image{}).TempDir(t), "no layers"},
		"empty layer":                 {Layout(withEntrypoint).TempDir(t), "empty"},
		"empty directory":             {"rootfs:" + t.TempDir(), "empty"},
		"empty index":                 {layout.With(Tree{"/index.json": Text("{}")}).TempDir(t), "lists no image"},
		"broken index":                {layout.With(Tree{"/index.json": Text("{")}).TempDir(t), "index.json"},
		"unknown name":                {"oci:" + layout.TempDir(t) + ":v2", "it has: latest"},
		"mistyped path":               {"./imgae.tar", "no such file"},
		"ambiguous prefix":            {"dir:x", "rootfs:"},
		"invalid name":                {"Not An Image", "valid image name"},
		"no standard input":           {"-", "standard input"},
	} {
		t.Run(name, func(t *testing.T) {
			scratch := t.TempDir()
			t.Setenv("TMPDIR", scratch)
			_, err := image.Check(t.Context(), []string{c.reference}, image.Options{})
			ErrorContains(t, err, c.cause)
			Equal(t, len(Must(os.ReadDir(scratch))), 0)
		})
	}
}
