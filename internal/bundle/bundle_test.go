package bundle_test

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/image"
	"github.com/kubeneeds/kubeneeds/internal/bundle"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/oci"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

var kmod = func() ELF {
	e := Program("libzstd.so.1")
	e.Calls = append(e.Calls, "newest@GLIBC_2.36@libc.so.6")
	return e
}().File()

var source = Base().With(Iptables(), Tree{
	"/usr/bin/kmod": {Mode: 0o4750, GID: 7, Content: kmod.Content, Capabilities: "\x01"}, "/usr/sbin/modprobe": Link("../bin/kmod"), "/usr/sbin/rmmod": HardLink("usr/bin/kmod"),
	"/opt/lib/libzstd.so.1": Link("libzstd.so.1.5"), "/opt/lib/libzstd.so.1.5": Library("libzstd.so.1").File(),
	"/etc/ld.so.cache":                  LibraryCache("libzstd.so.1", "/opt/lib/libzstd.so.1"),
	"/var/lib/dpkg/status":              Text("Package: libzstd1\nStatus: install ok installed\nVersion: 1.5\n\nPackage: other\nVersion: 1\n"),
	"/var/lib/dpkg/info/libzstd1.list":  Text("/opt/lib/libzstd.so.1.5\n"),
	"/usr/share/doc/libzstd1/copyright": Text("BSD"),
	"/lib/apk/db/installed":             Text("P:kmod\nV:30-r0\nF:usr/bin\nR:kmod\n"),
	"/usr/sbin/broken":                  Program("libgone.so").File(),
	"/usr/sbin/script":                  Exec("#!/usr/bin/env sh\nmodprobe x\n"),
	"/etc/escape":                       Link("../../../../etc/hostname"),
})

func run(ctx context.Context, t *testing.T, request bundle.Request) (*bundle.Result, error) {
	t.Helper()
	if request.From == "" {
		request.From = Layout(NewImage(source)).TempDir(t)
	}
	request.Catalog = Must(catalog.Load())
	request.Client = &oci.Client{}
	request.Time = time.Unix(86400, 0)
	defer request.Client.Close()
	return bundle.Run(ctx, request)
}

func paths(result *bundle.Result) (all []string) {
	for _, f := range result.Platforms[0].Files {
		all = append(all, f.Path)
	}
	return all
}

func expectSound(t *testing.T, reference string, programs ...string) {
	t.Helper()
	Equal(t, Brief(Must(image.Check(t.Context(), []string{reference}, image.Options{Require: programs})).Findings, finding.Unknown), nil)
}

func TestArchive(t *testing.T) {
	write := func() []byte {
		to := filepath.Join(t.TempDir(), "new", "out.tar")
		Must(run(t.Context(), t, bundle.Request{Programs: []string{"modprobe", "rmmod"}, To: to}))
		return Must(os.ReadFile(to))
	}
	content := write()
	Equal(t, bytes.Equal(content, write()), true)
	headers := map[string]*tar.Header{}
	for archive := tar.NewReader(bytes.NewReader(content)); ; {
		header, err := archive.Next()
		if err == io.EOF {
			break
		}
		headers[header.Name] = header
	}
	h := headers["usr/bin/kmod"]
	Equal(t, []int64{h.Mode, int64(h.Gid), h.ModTime.Unix()}, []int64{0o4750, 7, 86400})
	Equal(t, h.PAXRecords["SCHILY.xattr.security.capability"], "\x01")
	Equal(t, headers["usr/sbin/rmmod"].Linkname, "usr/bin/kmod")
	for _, name := range []string{"var/lib/dpkg/status.d/libzstd1", "usr/share/doc/libzstd1/copyright", "lib/apk/db/installed"} {
		Equal(t, headers[name] != nil, true)
	}
	expectSound(t, Layout(Image{Layers: [][]byte{content}}).TempDir(t), "modprobe")
}

func TestOnto(t *testing.T) {
	broken := Tree{"/usr/sbin/modprobe": kmod}
	for name, c := range map[string]struct {
		target         Tree
		adds, isolated string
	}{
		"only the library is lacking": {Base().With(broken), "/lib64/libzstd.so.1 /lib64/libzstd.so.1.5 /usr/share/doc/libzstd1/copyright /var/lib/dpkg/status.d/libzstd1", ""},
		"nothing is lacking":          {Base().With(broken, Tree{"/lib64/libzstd.so.1": Library("libzstd.so.1").File()}), "", ""},
		"cut library":                 {Base().With(broken, Tree{"/lib64/libzstd.so.1": Text("\x7fELF")}), "/lib64/libzstd.so.1.5", ""},
		"merged sbin":                 {Base().With(Tree{"/usr/sbin": Link("bin")}), "/usr/bin/modprobe", ""},
		"link out of the root":        {Base().With(Tree{"/usr/sbin": Link("../../../x/y"), "/x/y": Dir(0o755)}), "/x/y/modprobe", ""},
		"old libc":                    {Glibc("", "2.31").With(Programs("ls")), "/opt/kubeneeds/1/lib/libc.so.6", "lacks version GLIBC_2.36"},
		"musl":                        {Musl().With(Tree{"/bin/busybox": ELF{}.File(), "/sbin/modprobe": Link("/bin/busybox")}), "/sbin/modprobe", "another kind"},
	} {
		t.Run(name, func(t *testing.T) {
			to := "oci:" + t.TempDir()
			result := Must(run(t.Context(), t, bundle.Request{Programs: []string{"modprobe"}, Onto: Layout(NewImage(c.target)).TempDir(t), To: to}))
			added := strings.Join(paths(result), " ")
			remarks := strings.Join(result.Platforms[0].Remarks, " ")
			Contains(t, added, c.adds)
			Contains(t, remarks, c.isolated)
			Equal(t, []bool{added == "", remarks == "", strings.Contains(added, "/lib64/libc")}, []bool{c.adds == "", c.isolated == "", false})
			expectSound(t, to, "modprobe")
		})
	}
}

func TestDestinations(t *testing.T) {
	arm := func(files Tree) Image {
		built := NewImage(Glibc("arm64", "2.36").With(files))
		built.Platform = "linux/arm64"
		return built
	}
	from := Layout(NewImage(source), arm(Tree{"/sbin/modprobe": ELF{Architecture: "arm64"}.File()})).TempDir(t)
	both := Layout(NewImage(Base()), arm(nil)).TempDir(t)
	saved := TempFile(t, "s.tar", string(Gzip(Saved("a:1", NewImage(Base())).Tar())))
	root, out := Base().TempDir(t), t.TempDir()
	for _, c := range [][2]string{
		{both, "oci-archive:" + out + "/both.tar"}, {both, "oci:" + both}, {saved, out + "/saved.tar"}, {saved, out + "/layout"},
		{root, out + "/copy"}, {root, "oci:" + out + "/from-root"}, {root, root}, {"", "oci:" + out + "/scratch"},
	} {
		Must(run(t.Context(), t, bundle.Request{Programs: []string{"modprobe"}, From: from, Onto: c[0], To: c[1]}))
		expectSound(t, c[1], "modprobe")
	}
	expectSound(t, out+"/copy", "sh")
}

func TestWhatComesAlong(t *testing.T) {
	to := t.TempDir()
	Must(run(t.Context(), t, bundle.Request{Programs: []string{"script"}, To: to}))
	expectSound(t, to, "script", "modprobe", "env", "sh")
	Contains(t, strings.Join(paths(Must(run(t.Context(), t, bundle.Request{For: "kube-proxy", Include: []string{"/usr/share/d*"}, To: to}))), " "),
		"/usr/sbin/iptables-restore", "/usr/lib64/xtables/libxt_statistic.so")
	expectSound(t, to, "script", "iptables")
}

func TestFailureWritesNothing(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for cause, request := range map[string]bundle.Request{
		"absent is not in":        {Programs: []string{"modprobe", "absent"}},
		"libgone.so is not there": {Programs: []string{"broken"}},
		"/etc/hostname":           {Programs: []string{"modprobe"}, Include: []string{"/etc/escape"}},
		"no component":            {For: "kube-proxi"},
		"does not go with --onto": {Programs: []string{"modprobe"}, Relocatable: true, Onto: "rootfs:/"},
		"the target is arm64":     {Programs: []string{"modprobe"}, Onto: Tree{"/bin/a": ELF{Architecture: "arm64"}.File()}.TempDir(t)},
		"context canceled":        {Programs: []string{"modprobe"}, From: source.TempDir(t)},
	} {
		for _, to := range []string{"/new/dir", "/new/out.tar", ""} {
			dir, ctx := t.TempDir(), t.Context()
			request.To = dir + to
			if cause == "context canceled" {
				ctx = interrupted
			}
			_, err := run(ctx, t, request)
			ErrorContains(t, err, cause)
			Equal(t, len(Must(os.ReadDir(dir))), 0)
		}
	}
}
