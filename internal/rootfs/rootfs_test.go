package rootfs_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// contents lists the regular files of a root as path=content.
func contents(root *rootfs.Root) []string {
	var files []string
	root.Walk("/", func(entry rootfs.Entry) {
		if entry.Mode.IsRegular() {
			files = append(files, entry.Path+"="+string(Must(root.ReadFile(entry.Path))))
		}
	})
	return files
}

func TestMerge(t *testing.T) {
	lower := Tree{"/d/a": Text("1"), "/d/sub/b": Text("2"), "/link": Link("d")}
	for name, c := range map[string]struct {
		upper Tree
		want  string
	}{
		"whiteout of a file":                {Tree{"/d/.wh.a": {}}, "/d/sub/b=2"},
		"whiteout of a directory":           {Tree{"/d/.wh.sub": {}}, "/d/a=1"},
		"whiteout spares its own layer":     {Tree{"/d/+": Text("3"), "/d/.wh.+": {}, "/d/.wh.sub": {}}, "/d/+=3 /d/a=1"},
		"opaque, after a file of its layer": {Tree{"/d/+": Text("3"), "/d/.wh..wh..opq": {}}, "/d/+=3"},
		"directories merge":                 {Tree{"/d": Dir(0o755), "/d/a": Text("3")}, "/d/a=3 /d/sub/b=2"},
		"file replaces directory":           {Tree{"/d": Text("3")}, "/d=3"},
		"implied directory hides a link":    {Tree{"/link/a": Text("3"), "/link/.wh.sub": {}}, "/d/a=1 /d/sub/b=2 /link/a=3"},
		"implied directory hides a file":    {Tree{"/d/a/c": Text("3")}, "/d/a/c=3 /d/sub/b=2"},
		"write through its own link":        {Tree{"/own": Link("d"), "/own/a": Text("3")}, "/d/a=3 /d/sub/b=2"},
		"opaque directory replaces a link":  {Tree{"/link": Dir(0o755), "/link/.wh..wh..opq": {}, "/link/c": Text("3")}, "/d/a=1 /d/sub/b=2 /link/c=3"},
		"hard link keeps the old content":   {Tree{"/c": HardLink("d/a"), "/d/a": Text("3")}, "/c=1 /d/a=3 /d/sub/b=2"},
		"names stay inside":                 {Tree{"../../x": Text("3")}, "/d/a=1 /d/sub/b=2 /x=3"},
	} {
		t.Run(name, func(t *testing.T) { Equal(t, strings.Join(contents(Root(lower, c.upper)), " "), c.want) })
	}
}

func TestHardLinkSetsTheModeOfItsFile(t *testing.T) {
	Equal(t, Must(Root(Tree{"/a": Exec("x"), "/b": HardLink("a").WithMode(0o644)}).Stat("/a")).Mode, 0o644)
	Equal(t, Must(Root(Tree{"/a": Exec("x"), "/b": HardLink("a")}).Stat("/a")).Mode, 0o755)
}

func TestResolve(t *testing.T) {
	outside := TempFile(t, "secret", "outside")
	tree := Tree{
		"/usr/lib/file": Text("x"), "/lib": Link("usr/lib"), "/usr/peer": Text("y"),
		"/absolute": Link(outside), "/climb": Link("../../../../../.." + outside), "/up": Link("../../usr"), "/loop": Link("loop"),
	}
	for kind, root := range map[string]*rootfs.Root{"layers": Root(tree), "directory": Must(rootfs.OpenDir(tree.TempDir(t)))} {
		t.Run(kind, func(t *testing.T) {
			for name, want := range map[string]string{"/lib/file": "/usr/lib/file", "/lib/../peer": "/usr/peer", "/up/./lib//": "/usr/lib", "/..": "/"} {
				Equal(t, Must(root.Stat(name)).Path, want)
			}
			for name, want := range map[string]error{"/absolute": fs.ErrNotExist, "/climb": fs.ErrNotExist, "/loop": rootfs.ErrLoop, "/lib/file/": rootfs.ErrNotDir} {
				if _, err := root.Stat(name); !errors.Is(err, want) {
					t.Errorf("%s: got %v, want %v", name, err, want)
				}
			}
			Equal(t, root.Glob("/l*/f*"), []string{"/lib/file"})
		})
	}
}

func TestLargeBinaryIsSpooledAndLeavesNothing(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	big := Program("liba.so.1")
	big.Data = strings.Repeat("x", 9<<20)
	Equal(t, Must(Root(Tree{"/big": big.File()}).Stat("/big")).ELF().Needed, big.Needed)
	Equal(t, len(Must(os.ReadDir(scratch))), 0)

	t.Setenv("TMPDIR", filepath.Join(scratch, "absent"))
	_, err := rootfs.ReadLayer(bytes.NewReader(Tree{"/big": big.File()}.Tar()), nil, nil)
	ErrorContains(t, err, "TMPDIR")
}

func FuzzLayers(f *testing.F) {
	f.Add(Tree{"/d/a": Text("1"), "/l": Link("d/../x/y")}.Tar(), Tree{"/l/z/.wh..wh..opq": {}, "/m": HardLink("d/a")}.Tar())
	f.Fuzz(func(t *testing.T, lower, upper []byte) {
		var layers []*rootfs.Layer
		for _, archive := range [][]byte{lower, upper} {
			layer, err := rootfs.ReadLayer(bytes.NewReader(archive), nil, func() (io.ReadCloser, error) { return nil, fs.ErrClosed })
			if err != nil {
				return
			}
			layers = append(layers, layer)
		}
		if root, err := rootfs.Merge(layers); err == nil {
			root.Walk("/", func(entry rootfs.Entry) {
				found, err := root.Lstat(entry.Path)
				if err != nil || found.File != entry.File || slices.Contains(strings.Split(entry.Path, "/"), "..") {
					t.Errorf("%q was walked, but does not resolve to the same file: %v", entry.Path, err)
				}
			})
		}
	})
}
