package rootfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Empty returns a root with nothing in it.
func Empty() *Root { return &Root{top: &treeNode{inode: NewDir(0o755)}} }

// NewDir returns a directory for an overlay.
func NewDir(permissions fs.FileMode) *File { return &File{Mode: fs.ModeDir | permissions} }

// NewLink returns a symbolic link for an overlay.
func NewLink(target string) *File { return &File{Mode: fs.ModeSymlink | 0o777, Link: target} }

// NewFile returns a regular file for an overlay.
func NewFile(permissions fs.FileMode, content []byte) *File {
	return &File{Mode: permissions, Size: int64(len(content)), kept: content}
}

// WithContent returns a file like f that holds other content.
func (f *File) WithContent(content []byte) *File {
	changed := NewFile(f.Mode, content)
	changed.UID, changed.GID, changed.capabilities = f.UID, f.GID, f.Capabilities()
	return changed
}

// Load brings the content of regular files into memory, with one pass over each
// layer. Files of this machine stay where they are.
func Load(files []*File) error {
	inLayers := slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return f.layer == nil || !f.Mode.IsRegular() || f.inMemory() })
	return ReadEach(inLayers, func(f *File, content io.Reader) (err error) {
		f.kept, err = io.ReadAll(content)
		return err
	})
}

// Overlay is a root with files laid over it. The root below is not changed.
type Overlay struct {
	*Root
	top *overlayNode
}

// Overlay returns a view of the root to which files can be added.
func (r *Root) Overlay() *Overlay {
	top := &overlayNode{node: r.top}
	return &Overlay{Root: &Root{top: top, live: r.live}, top: top}
}

type overlayNode struct {
	node
	over map[string]*overlayNode
}

func (n *overlayNode) child(name string) (node, error) {
	if child, ok := n.over[name]; ok {
		return child, nil
	}
	return n.node.child(name)
}

func (n *overlayNode) names() ([]string, error) {
	names, err := n.node.names()
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(n.over))))), err
}

// Put places a file at a path that holds no links, creating directories above it.
func (o *Overlay) Put(name string, f *File) { o.graft(name, &treeNode{inode: f}) }

// Mount shows another root's file or tree where name leads, as a bind mount would.
func (o *Overlay) Mount(name string, source Entry) {
	at, err := o.Stat(name)
	if stopped, ok := errors.AsType[*PathError](err); ok {
		at.Path = stopped.Path
	}
	o.graft(at.Path, source.node)
}

func (o *Overlay) graft(name string, leaf node) {
	dir, base := path.Split(path.Clean("/" + name))
	at := o.top
	if base == "" {
		*at = overlayNode{node: leaf}
		return
	}
	for element := range strings.FieldsFuncSeq(dir, func(c rune) bool { return c == '/' }) {
		next, ok := at.over[element]
		if !ok {
			below, err := at.node.child(element)
			if err != nil || !below.file().Mode.IsDir() {
				below = &treeNode{inode: NewDir(0o755)}
			}
			next = at.set(element, below)
		}
		at = next
	}
	at.set(base, leaf)
}

func (n *overlayNode) set(name string, child node) *overlayNode {
	if n.over == nil {
		n.over = map[string]*overlayNode{}
	}
	n.over[name] = &overlayNode{node: child}
	return n.over[name]
}
