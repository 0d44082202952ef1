package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kubeneeds/kubeneeds/internal/gobin"
)

// OpenDir returns the root at a directory of this machine. Files are read only
// when they are asked for.
func OpenDir(dir string) (*Root, error) { return Cache{}.OpenDir(dir) }

// Cache lets roots share the files that they have in common, as the containers
// of one image do, so that each is read once.
type Cache map[inode]*File

// OpenDir is like the function [OpenDir].
func (c Cache) OpenDir(dir string) (*Root, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	top := newDirNode(dir, info, c)
	// The directory's own mode is an accident of where it was unpacked.
	top.inode.Mode |= 0o555
	if _, err := top.names(); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	system, systemErr := os.Stat("/")
	self, selfErr := os.Lstat(filepath.Join(dir, "proc", "self"))
	live := systemErr == nil && os.SameFile(info, system) || selfErr == nil && self.Mode().Type() == fs.ModeSymlink
	return &Root{top: top, live: live}, nil
}

// inode identifies a file on this machine. Its device is left out, since each
// overlay mount has its own.
type inode struct {
	number        uint64
	size, changed int64
}

type dirNode struct {
	hostPath  string
	inode     *File
	hardLinks map[inode]*File
	children  map[string]*dirNode
	// listing is nil until the directory was read.
	listing []string
}

func newDirNode(hostPath string, info fs.FileInfo, hardLinks map[inode]*File) *dirNode {
	f := &File{Mode: info.Mode(), Size: info.Size(), hostPath: hostPath}
	if id, known := readOwner(info, f); known && info.Mode().IsRegular() && f.Size > 0 {
		if first, ok := hardLinks[id]; ok {
			f = first
		}
		hardLinks[id] = f
	}
	return &dirNode{hostPath: hostPath, inode: f, hardLinks: hardLinks}
}

func (n *dirNode) file() *File { return n.inode }

func (n *dirNode) child(name string) (node, error) {
	child, seen := n.children[name]
	if !seen {
		var err error
		if child, err = n.lookUp(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if n.children == nil {
			n.children = map[string]*dirNode{}
		}
		n.children[name] = child
	}
	if child == nil {
		return nil, fs.ErrNotExist
	}
	return child, nil
}

func (n *dirNode) lookUp(name string) (*dirNode, error) {
	if strings.ContainsRune(name, filepath.Separator) || strings.ContainsRune(name, 0) {
		return nil, fs.ErrNotExist
	}
	hostPath := strings.TrimSuffix(n.hostPath, string(filepath.Separator)) + string(filepath.Separator) + name
	info, err := os.Lstat(hostPath)
	if errors.Is(err, syscall.ENAMETOOLONG) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, withoutHostPath(err)
	}
	child := newDirNode(hostPath, info, n.hardLinks)
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(hostPath)
		if err != nil {
			return nil, withoutHostPath(err)
		}
		child.inode.Link = filepath.ToSlash(target)
	}
	return child, nil
}

func (n *dirNode) names() ([]string, error) {
	if n.listing != nil {
		return slices.Clone(n.listing), nil
	}
	dir, err := os.Open(n.hostPath)
	if err != nil {
		return nil, withoutHostPath(err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	slices.Sort(names)
	if err == nil {
		n.listing = slices.Clone(names)
	}
	return names, withoutHostPath(err)
}

func openHostFile(hostPath string) (*os.File, error) {
	f, err := os.OpenFile(hostPath, openFlags, 0)
	return f, withoutHostPath(err)
}

// withoutHostPath drops this machine's path; callers name the path in the root.
func withoutHostPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// GoVersions returns the versions stamped into a Go program on this machine.
func (f *File) GoVersions() []string {
	host, err := openHostFile(f.hostPath)
	if err != nil {
		return nil
	}
	defer host.Close()
	if e := f.ELF(); e != nil {
		return gobin.Versions(e, host, f.Size)
	}
	return nil
}

// HostPath returns where a file of a directory root is on this machine.
func (f *File) HostPath() string { return f.hostPath }
