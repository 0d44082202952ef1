package rootfs

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// maxLinks is Linux's limit on the links that one lookup follows.
const maxLinks = 40

// Why a path does not resolve, beside [fs.ErrNotExist].
var (
	ErrNotDir = errors.New("not a directory")
	ErrLoop   = errors.New("too many levels of symbolic links")
	// ErrDenied is about the modelled user. What this process may not read
	// gives [fs.ErrPermission].
	ErrDenied = errors.New("permission denied")
)

// PathError says where a lookup stopped.
type PathError struct {
	Path string
	Err  error
}

func (e *PathError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *PathError) Unwrap() error { return e.Err }

// Entry is a file at a place in a root.
type Entry struct {
	*File
	// Path holds no symbolic links, except perhaps as its last element.
	Path string
	// Via lists the symbolic links that were followed, in order.
	Via  []Entry
	node node
}

func resolve(top node, name string, user User, followLast bool) (Entry, error) {
	trail := []Entry{{File: top.file(), Path: "/", node: top}}
	var via []Entry
	fail := func(at string, err error) (Entry, error) { return Entry{Via: via}, &PathError{Path: at, Err: err} }
	if name == "" {
		return fail(name, fs.ErrNotExist)
	}
	for rest, more := name, true; more; {
		var element string
		element, rest, more = strings.Cut(rest, "/")
		here := trail[len(trail)-1]
		switch {
		case !here.Mode.IsDir():
			return fail(here.Path, ErrNotDir)
		case element == "":
			continue
		case !user.CanExecute(here.File):
			return fail(here.Path, ErrDenied)
		case element == ".":
			continue
		case element == "..":
			trail = trail[:max(1, len(trail)-1)]
			continue
		}
		at := strings.TrimSuffix(here.Path, "/") + "/" + element
		child, err := here.node.child(element)
		if err != nil {
			return fail(path.Join(at, rest), err)
		}
		entry := Entry{File: child.file(), Path: at, node: child}
		if entry.Mode.Type() != fs.ModeSymlink || !more && !followLast {
			trail = append(trail, entry)
			continue
		}
		via = append(via, entry)
		if len(via) > maxLinks {
			return fail(at, ErrLoop)
		}
		if entry.Link == "" {
			return fail(at, fs.ErrNotExist)
		}
		if path.IsAbs(entry.Link) {
			trail = trail[:1]
		}
		if more {
			rest = entry.Link + "/" + rest
		} else {
			rest, more = entry.Link, true
		}
	}
	found := trail[len(trail)-1]
	found.Via = via
	return found, nil
}
