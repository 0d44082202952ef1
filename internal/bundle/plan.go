package bundle

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// addition is a file to add to the target.
type addition struct {
	file *rootfs.File
	why  string
	// origin is its path in the source, if it comes from there.
	origin string
}

// plan is the target as it will be. Its paths hold no links, so nothing is ever
// written through one.
type plan struct {
	*rootfs.Overlay
	source *source
	env    loader.Env
	added  map[string]addition
	// ownLayout is set if new directories do not mirror the source's.
	ownLayout bool
}

func newPlan(target *loader.Loader, s *source) *plan {
	return &plan{Overlay: target.Root.Overlay(), source: s, env: target.Env, added: map[string]addition{}}
}

// loader returns a new one each time, since a loader remembers its root.
func (p *plan) loader() *loader.Loader { return loader.New(p.Root, p.env) }

func (p *plan) put(name string, f *rootfs.File, why, origin string) {
	p.Put(name, f)
	p.added[name] = addition{f, why, origin}
}

// ensureDir returns the real path of a directory of the target. What is missing
// on the way is made as the source has it, as a directory or as a link.
func (p *plan) ensureDir(dir string) (string, error) {
	const maxSteps = 256
	for range maxSteps {
		entry, err := p.Stat(dir + "/")
		stopped, _ := errors.AsType[*rootfs.PathError](err)
		if !errors.Is(err, fs.ErrNotExist) {
			return entry.Path, err
		}
		missing := stopped.Path
		for !p.Exists(path.Dir(missing)) {
			missing = path.Dir(missing)
		}
		parent, _ := p.Stat(path.Dir(missing))
		made := rootfs.NewDir(0o755)
		if like, err := p.source.Root.Lstat(missing); err == nil && !p.ownLayout && p.source.isDir(missing) {
			made = like.File
		}
		if _, err := p.Lstat(missing); err == nil {
			made = rootfs.NewDir(0o755) // in place of a link that leads nowhere
		}
		p.put(path.Join(parent.Path, path.Base(missing)), made, "", "")
	}
	return "", &rootfs.PathError{Path: dir, Err: rootfs.ErrLoop}
}

func (s *source) isDir(name string) bool {
	entry, err := s.Root.Stat(name)
	return err == nil && entry.Mode.IsDir()
}

// place puts a file at name, whose directory may be reached through links.
func (p *plan) place(name string, f *rootfs.File, why, origin string) error {
	dir, base := path.Split(name)
	dir, err := p.ensureDir(dir)
	if err != nil {
		return err
	}
	at := path.Join(dir, base)
	if old, err := p.Lstat(at); err == nil && old.Mode.IsDir() {
		return &rootfs.PathError{Path: at, Err: errors.New("a directory is in the way")}
	}
	p.put(at, f, why, origin)
	return nil
}

// copyChain copies what name leads to in the source to at, with each link on
// the way. It stops where the target has a file already, unless that is at
// itself and replace is set.
func (p *plan) copyChain(name, at, why string, replace bool) error {
	if p.Exists(at) && !replace {
		return nil
	}
	entry, err := p.source.Root.Lstat(name)
	if err != nil {
		return err
	}
	if entry.Mode.Type() != fs.ModeSymlink {
		return p.place(at, entry.File, why, entry.Path)
	}
	next := entry.Link
	if !path.IsAbs(next) {
		next = path.Dir(entry.Path) + "/" + next
	}
	nextEntry, err := p.source.Root.Lstat(next)
	if err != nil {
		return err
	}
	nextAt := path.Clean(next)
	if check, err := p.source.Root.Lstat(nextAt); err != nil || check.Path != nextEntry.Path {
		nextAt = nextEntry.Path
	}
	if !strings.Contains(entry.Link, "/") {
		nextAt = path.Join(path.Dir(at), entry.Link) // a link's neighbour moves with it
	}
	dir, err := p.ensureDir(path.Dir(at))
	nextDir, nextErr := p.ensureDir(path.Dir(nextAt))
	if err := errors.Join(err, nextErr); err != nil {
		return err
	}
	// A link from /bin to /usr/bin is the file itself where those are merged.
	if path.Join(dir, path.Base(at)) == path.Join(nextDir, path.Base(nextAt)) {
		return p.copyChain(next, at, why, replace)
	}
	if err := p.copyChain(next, nextAt, why, false); err != nil {
		return err
	}
	link, meant := entry.File, entry.Link
	if !path.IsAbs(meant) {
		meant = dir + "/" + meant
	}
	if reached, err := p.Lstat(meant); err != nil || reached.Path != path.Join(nextDir, path.Base(nextAt)) {
		link = rootfs.NewLink(path.Join(nextDir, path.Base(nextAt)))
	}
	return p.place(at, link, why, "")
}

// include copies files and trees as they are, below prefix.
func (p *plan) include(patterns []string, prefix string) error {
	for _, pattern := range patterns {
		matches := p.source.Root.Glob(p.source.Env.Abs(pattern))
		if len(matches) == 0 {
			return errors.New("--include: " + pattern + " is not in " + p.source.name)
		}
		for _, name := range matches {
			if err := p.includeOne(name, prefix); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *plan) includeOne(name, prefix string) error {
	const why = "named by --include"
	entry, err := p.source.Root.Stat(name)
	switch {
	case err != nil:
		return err
	case entry.Mode.IsRegular() && prefix != "":
		return p.place(prefix+name, entry.File, why, entry.Path)
	case entry.Mode.IsRegular():
		return p.copyChain(name, name, why, false)
	case !entry.Mode.IsDir():
		return errors.New("--include: " + name + " is neither a file nor a directory")
	}
	_, err = p.ensureDir(prefix + name)
	p.source.Root.Walk(name, func(below rootfs.Entry) {
		at := prefix + path.Join(name, strings.TrimPrefix(below.Path, entry.Path))
		copyable := slices.Contains([]fs.FileMode{0, fs.ModeDir, fs.ModeSymlink}, below.Mode.Type())
		if _, absent := p.Lstat(at); err == nil && absent != nil && copyable {
			err = p.place(at, below.File, why, below.Path)
		}
	})
	return err
}
