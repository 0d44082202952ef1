// Package rootfs is a read-only view of a root file system: a directory, or
// image layers. Paths are absolute and slash-separated, and symbolic links are
// resolved inside the root only.
//
// A Root remembers what it has seen, and is not safe for concurrent use.
package rootfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// maxReadSize is the size of the largest file that ReadFile returns.
const maxReadSize = 256 << 20

// Root is a root file system.
type Root struct {
	top  node
	live bool
}

// node is a place in a root's tree.
type node interface {
	file() *File
	// child returns fs.ErrNotExist if the directory has no such entry.
	child(name string) (node, error)
	// names returns a directory's entries, sorted.
	names() ([]string, error)
}

// Live reports whether this is the root of a running system, which is too
// large and too busy to walk whole.
func (r *Root) Live() bool { return r.live }

// Stat returns the file that name leads to, as the superuser sees it.
func (r *Root) Stat(name string) (Entry, error) { return r.Resolve(name, User{}) }

// Exists reports whether name leads to a file of any type.
func (r *Root) Exists(name string) bool {
	_, err := r.Stat(name)
	return err == nil
}

// Lstat is like Stat, but does not follow a link in the last element.
func (r *Root) Lstat(name string) (Entry, error) { return resolve(r.top, name, User{}, false) }

// Resolve follows name as the kernel would for user. On failure the entry
// still lists the links that were followed, and the error is a [*PathError].
func (r *Root) Resolve(name string, user User) (Entry, error) {
	return resolve(r.top, name, user, true)
}

// ReadDir returns the sorted names in the directory that name leads to.
func (r *Root) ReadDir(name string) ([]string, error) {
	dir, err := r.Stat(name)
	if err != nil {
		return nil, err
	}
	if !dir.Mode.IsDir() {
		return nil, &PathError{Path: dir.Path, Err: ErrNotDir}
	}
	return dir.node.names()
}

// ReadFile returns the content of the regular file that name leads to.
func (r *Root) ReadFile(name string) ([]byte, error) {
	entry, err := r.Stat(name)
	if err != nil {
		return nil, err
	}
	if !entry.Mode.IsRegular() {
		return nil, &PathError{Path: entry.Path, Err: errors.New("not a regular file")}
	}
	return entry.Read()
}

// Read returns a regular file's content, which the caller must not change.
func (f *File) Read() (content []byte, err error) {
	if f.inMemory() {
		return f.kept, nil
	}
	err = ReadEach([]*File{f}, func(_ *File, r io.Reader) (err error) {
		if content, err = io.ReadAll(io.LimitReader(r, maxReadSize+1)); len(content) > maxReadSize {
			return fmt.Errorf("the file is larger than the limit of %d MiB", maxReadSize>>20)
		}
		return err
	})
	return content, err
}

// Glob returns the paths that match pattern, whose elements are matched as by
// [path.Match]. Directories that cannot be read match nothing.
func (r *Root) Glob(pattern string) []string {
	matches := []string{"/"}
	for element := range strings.SplitSeq(strings.Trim(pattern, "/"), "/") {
		var next []string
		for _, dir := range matches {
			if !strings.ContainsAny(element, "*?[") {
				next = append(next, path.Join(dir, element))
				continue
			}
			names, _ := r.ReadDir(dir)
			for _, name := range names {
				if ok, _ := path.Match(element, name); ok {
					next = append(next, path.Join(dir, name))
				}
			}
		}
		matches = next
	}
	return slices.DeleteFunc(matches, func(name string) bool {
		_, err := r.Lstat(name)
		return err != nil
	})
}

// IsVirtual reports whether name is in a tree that the kernel or the container
// runtime fills at run time.
func IsVirtual(name string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return first == "proc" || first == "sys" || first == "dev"
}

// Walk visits everything below dir in name order, without following links
// there. It passes over virtual trees and what it cannot read.
func (r *Root) Walk(dir string, visit func(Entry)) {
	if start, err := r.Stat(dir); err == nil && start.Mode.IsDir() {
		walk(strings.TrimSuffix(start.Path, "/"), start.node, visit)
	}
}

func walk(prefix string, dir node, visit func(Entry)) {
	names, _ := dir.names()
	for _, name := range names {
		full := prefix + "/" + name
		if prefix == "" && IsVirtual(full) {
			continue
		}
		child, err := dir.child(name)
		if err != nil {
			continue
		}
		visit(Entry{Path: full, File: child.file(), node: child})
		if child.file().Mode.IsDir() {
			walk(full, child, visit)
		}
	}
}

// IsAbsent reports whether err proves that a path leads to no file, as opposed
// to the file being out of sight.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNotDir) || errors.Is(err, ErrLoop)
}

// Text returns a file's content without surrounding space; "" if it cannot be read.
func (r *Root) Text(name string) string {
	content, _ := r.ReadFile(name)
	return strings.TrimSpace(string(content))
}
