// Package testkit builds the fixtures of tests and benchmarks: file trees, ELF
// files and images. It needs no compiler and no root.
package testkit

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// File is one entry of a Tree.
type File struct {
	// Type is a tar type flag; zero means a regular file.
	Type         byte
	Mode         int64
	UID, GID     int
	Content      string
	Link         string
	Capabilities string
}

// Exec returns a file with mode 0755.
func Exec(content string) File { return File{Mode: 0o755, Content: content} }

// Text returns a file with mode 0644.
func Text(content string) File { return File{Mode: 0o644, Content: content} }

// Link returns a symbolic link.
func Link(target string) File { return File{Type: tar.TypeSymlink, Mode: 0o777, Link: target} }

// HardLink returns a hard link to a path that sorts before it.
func HardLink(target string) File { return File{Type: tar.TypeLink, Link: target} }

// Dir returns a directory.
func Dir(mode int64) File { return File{Type: tar.TypeDir, Mode: mode} }

// WithMode returns the file with another mode.
func (f File) WithMode(mode int64) File {
	f.Mode = mode
	return f
}

// Tree holds files by their absolute paths.
type Tree map[string]File

// With returns a copy that also holds the others' files.
func (t Tree) With(others ...Tree) Tree {
	merged := Tree{}
	for _, tree := range append([]Tree{t}, others...) {
		maps.Copy(merged, tree)
	}
	return merged
}

// Without returns a copy that lacks the named files, which must be there.
func (t Tree) Without(names ...string) Tree {
	rest := t.With()
	for _, name := range names {
		if _, ok := rest[name]; !ok {
			panic("testkit: the tree has no " + name)
		}
		delete(rest, name)
	}
	return rest
}

// Tar returns the tree as a tar archive, in name order.
func (t Tree) Tar() []byte {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(t)) {
		f := t[name]
		if target := t[path.Join("/", f.Link)]; f.Type == tar.TypeLink && f.Mode == 0 {
			f.Mode, f.UID, f.GID = target.Mode, target.UID, target.GID
		}
		header := &tar.Header{
			Name:     strings.TrimPrefix(name, "/"),
			Typeflag: f.Type,
			Mode:     f.Mode,
			Uid:      f.UID,
			Gid:      f.GID,
			Size:     int64(len(f.Content)),
			Linkname: f.Link,
		}
		if f.Capabilities != "" {
			header.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": f.Capabilities}
		}
		Check(archive.WriteHeader(header))
		Must(archive.Write([]byte(f.Content)))
	}
	Check(archive.Close())
	return buffer.Bytes()
}

// Root returns the trees as the layers of a root.
func Root(layers ...Tree) *rootfs.Root {
	var read []*rootfs.Layer
	for _, tree := range layers {
		read = append(read, Layer(tree.Tar()))
	}
	return Must(rootfs.Merge(read))
}

// Write puts the tree below dir. Owners are left as they come.
func (t Tree) Write(dir string) string {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		f, full := t[name], filepath.Join(dir, name)
		Check(os.MkdirAll(filepath.Dir(full), 0o755))
		switch f.Type {
		case tar.TypeDir:
			Check(os.MkdirAll(full, fs.FileMode(f.Mode)))
		case tar.TypeSymlink:
			Check(os.Symlink(f.Link, full))
		case tar.TypeLink:
			Check(os.Link(filepath.Join(dir, f.Link), full))
		default:
			Check(os.WriteFile(full, []byte(f.Content), 0o600))
			Check(os.Chmod(full, fs.FileMode(f.Mode)))
		}
	}
	return dir
}

// TempDir writes the tree to a new temporary directory.
func (t Tree) TempDir(tb testing.TB) string {
	tb.Helper()
	return t.Write(tb.TempDir())
}

// TempFile writes content to a new temporary file.
func TempFile(tb testing.TB, name, content string) string {
	tb.Helper()
	return filepath.Join(Tree{name: Text(content)}.TempDir(tb), name)
}

// Check panics on an error in building a fixture.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must returns value, and panics on an error in building a fixture.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
