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

// Merge stacks layers, lowest first, as the OCI image specification says. Where
// that is silent it follows overlayfs, which runtimes use: each layer is unpacked
// by itself, so a directory that it only implies hides a lower link or file.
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

// find returns the node at name, which may be a link, or nil.
func (n *treeNode) find(name string) *treeNode {
	entry, _ := resolve(n, name, User{}, false)
	found, _ := entry.node.(*treeNode)
	return found
}

func (n *treeNode) applyWhiteouts(layer *Layer) {
	for _, entry := range layer.entries {
		dir, base := path.Split(entry.path)
		hidden, isWhiteout := strings.CutPrefix(base, whiteoutPrefix)
		if !isWhiteout {
			continue
		}
		found, _ := resolve(n, dir, User{}, true)
		switch parent, _ := found.node.(*treeNode); {
		case parent == nil || len(found.Via) > 0:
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
			if parent, err = n.makeDirs(dir, layer); err != nil {
				return fmt.Errorf("cannot place %s: %w", entry.path, err)
			}
			parentPath = dir
		}
		if strings.HasPrefix(base, whiteoutPrefix) {
			continue
		}
		f := entry.file
		if entry.linkTarget != "" {
			target := n.find(entry.linkTarget)
			if target == nil || target.inode.Mode.IsDir() {
				return fmt.Errorf("%s is a hard link to %s, which is not a file in the image", entry.path, entry.linkTarget)
			}
			// Runtimes apply the link's header to the inode.
			f = target.inode
			if f.layer == layer && f.Mode.IsRegular() {
				f.Mode, f.UID, f.GID = entry.file.Mode&^fs.ModeType, entry.file.UID, entry.file.GID
			}
		}
		parent.set(base, f)
	}
	return nil
}

// makeDirs returns the directory that dir leads to in a layer, creating what is missing.
func (n *treeNode) makeDirs(dir string, layer *Layer) (*treeNode, error) {
	for range maxLinks {
		entry, err := resolve(n, dir, User{}, true)
		stopped, _ := errors.AsType[*PathError](err)
		obstacles := entry.Via
		if errors.Is(err, ErrNotDir) {
			obstacles = append(obstacles, Entry{File: n.find(stopped.Path).inode, Path: stopped.Path})
		}
		if i := slices.IndexFunc(obstacles, func(e Entry) bool { return e.layer != layer }); i >= 0 {
			n.find(obstacles[i].Path).inode = NewDir(0o755)
			continue
		}
		if found, ok := entry.node.(*treeNode); ok {
			return found, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		at := n
		for name := range strings.SplitSeq(strings.TrimPrefix(stopped.Path, "/"), "/") {
			next := at.children[name]
			if next == nil {
				next = at.set(name, NewDir(0o755))
			}
			at = next
			if !at.inode.Mode.IsDir() {
				break
			}
		}
	}
	return nil, &PathError{Path: dir, Err: ErrLoop}
}
