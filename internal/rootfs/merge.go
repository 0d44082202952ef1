package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// treeNode is a place in a root that was merged from layers.
type treeNode struct {
	inode    *File
	children map[string]*treeNode
}

func (n *treeNode) file() *File { return n.inode }

func (n *treeNode) child(name string) (node, error) {
	if child, ok := n.children[name]; ok {
		return child, nil
	}
	return nil, fs.ErrNotExist
}

func (n *treeNode) names() ([]string, error) { return slices.Sorted(maps.Keys(n.children)), nil }

func (n *treeNode) set(name string, f *File) *treeNode {
	if old := n.children[name]; old != nil && old.inode.Mode.IsDir() && f.Mode.IsDir() {
		old.inode = f
		return old
	}
	if n.children == nil {
		n.children = map[string]*treeNode{}
	}
	n.children[name] = &treeNode{inode: f}
	return n.children[name]
}

// Merge stacks layers, lowest first, as the OCI image specification says.
func Merge(layers []*Layer) (*Root, error) {
	top := &treeNode{inode: NewDir(0o755)}
	for i, layer := range layers {
		// Whiteouts hide lower layers only, wherever they stand in their own.
		top.applyWhiteouts(layer)
		if err := top.applyFiles(layer); err != nil {
			return nil, fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return &Root{top: top}, nil
}

// find returns the node at name, or nil.
func (n *treeNode) find(name string, followLast bool) *treeNode {
	entry, _ := resolve(n, name, User{}, followLast)
	found, _ := entry.node.(*treeNode)
	return found
}

func (n *treeNode) applyWhiteouts(layer *Layer) {
	for _, entry := range layer.entries {
		dir, base := path.Split(entry.path)
		if entry.file != nil && entry.file.Mode.IsDir() {
			// A directory replaces a link, so whiteouts in it must not follow that link.
			if old := n.find(entry.path, false); old != nil && !old.inode.Mode.IsDir() {
				old.inode = entry.file
			}
		}
		hidden, isWhiteout := strings.CutPrefix(base, whiteoutPrefix)
		if !isWhiteout {
			continue
		}
		switch parent := n.find(dir, true); {
		case parent == nil:
		case base == opaqueWhiteout:
			parent.children = nil
		default:
			delete(parent.children, hidden)
		}
	}
}

func (n *treeNode) applyFiles(layer *Layer) error {
	var parent *treeNode
	var parentPath string
	for _, entry := range layer.entries {
		dir, base := path.Split(entry.path)
		if base == "" || strings.Contains(dir, "/"+whiteoutPrefix) {
			continue
		}
		if dir != parentPath {
			var err error
			if parent, err = n.makeDirs(dir); err != nil {
				return fmt.Errorf("cannot place %s: %w", entry.path, err)
			}
			parentPath = dir
		}
		if strings.HasPrefix(base, whiteoutPrefix) {
			continue
		}
		f := entry.file
		if f == nil {
			target := n.find(entry.linkTarget, false)
			if target == nil || target.inode.Mode.IsDir() {
				return fmt.Errorf("%s is a hard link to %s, which is not a file in the image", entry.path, entry.linkTarget)
			}
			f = target.inode
		}
		parent.set(base, f)
	}
	return nil
}

// makeDirs returns the directory that dir leads to, creating what is missing.
func (n *treeNode) makeDirs(dir string) (*treeNode, error) {
	for range maxLinks {
		entry, err := resolve(n, dir, User{}, true)
		if found, ok := entry.node.(*treeNode); ok {
			return found, nil
		}
		stopped, _ := errors.AsType[*PathError](err)
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		at := n
		for name := range strings.SplitSeq(strings.TrimPrefix(stopped.Path, "/"), "/") {
			next := at.children[name]
			if next == nil {
				next = at.set(name, NewDir(0o755))
			}
			if at = next; !at.inode.Mode.IsDir() {
				break
			}
		}
	}
	return nil, &PathError{Path: dir, Err: ErrLoop}
}
