package bundle

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// misfit says why a program cannot share the target's libraries.
type misfit string

func (m misfit) Error() string { return string(m) }

// planRoot fits the programs into a target. One that cannot share the target's
// libraries is isolated, and the plan is made anew without its traces.
func planRoot(target *loader.Loader, s *source) (*plan, []string, error) {
	isolated := map[*unit]bool{}
	var remarks []string
again:
	for {
		p, private := newPlan(target, s), freePrivateDir(target)
		for _, u := range s.units {
			var err error
			if isolated[u] {
				err = p.isolate(u, private)
			} else {
				err = p.merge(u, target)
			}
			if reason, ok := errors.AsType[misfit](err); ok && !isolated[u] {
				isolated[u] = true
				remarks = append(remarks, fmt.Sprintf("%s is isolated in %s, with its own loader and libraries: %s.", u.name, private, reason))
				continue again
			}
			if err == nil {
				err = p.addData(u)
			}
			if err != nil {
				return nil, nil, fmt.Errorf("adding %s: %w", u.name, err)
			}
		}
		return p, remarks, nil
	}
}

// commandPath returns where a program belongs in the target, and whether there
// is something of its name already.
func (p *plan) commandPath(u *unit) (string, bool) {
	if found, ok := p.loader().LookPath(u.name); ok || strings.Contains(u.name, "/") {
		return found, ok
	}
	onPath := p.env.Path()
	for _, dir := range []string{path.Dir(u.path), "/usr/sbin", "/usr/bin", "/sbin", "/bin"} {
		if slices.Contains(onPath, dir) {
			return path.Join(dir, u.name), false
		}
	}
	return path.Join(onPath[0], u.name), false
}

// merge adds what the target lacks for one program, and uses the rest.
func (p *plan) merge(u *unit, before *loader.Loader) error {
	at, exists := p.commandPath(u)
	if !exists || p.isBeyondRepair(u, at) {
		if err := p.copyChain(u.path, at, u.why, true); err != nil {
			return err
		}
	}
	var opened []string
	if len(u.opened) > 0 && (!exists || len(p.loader().Start(at).OpenedByLibc()) > 0) {
		opened = u.opened
	}
	if u.interpreter != nil {
		return nil
	}
	if err := p.addLibraries(u, at, opened, before); err != nil {
		return err
	}
	plugins, err := p.addPlugins(u, at)
	if err != nil || len(plugins) == 0 {
		return err
	}
	return p.addLibraries(u, at, plugins, before)
}

// isBeyondRepair reports whether the target's own copy needs more than libraries.
func (p *plan) isBeyondRepair(u *unit, at string) bool {
	l := p.loader()
	result := l.Start(at)
	if len(result.Steps) > 0 && verify.IsBusyBox(l, result) && !u.helper && path.Base(u.file.Path) != "busybox" {
		return true
	}
	return slices.ContainsFunc(result.Faults, func(f loader.Fault) bool {
		return f.Effect == loader.Fatal && (len(f.Chain) == 0 || len(result.Objects) == 0)
	})
}

func (p *plan) addLibraries(u *unit, at string, plugins []string, before *loader.Loader) error {
	tried := map[string]int{}
	for {
		l := p.loader()
		result := l.Start(at, plugins...)
		i := slices.IndexFunc(result.Faults, func(f loader.Fault) bool {
			return f.Rule == finding.MissingLibrary || f.Rule == finding.InvalidLibrary || f.Rule == finding.MissingInterpreter
		})
		if i < 0 || result.Faults[i].Effect == loader.Tolerated {
			if result.Fatal() || result.Has(loader.Deferred) && !p.source.Start(u.path).Has(loader.Deferred) {
				return misfit("in the target, " + firstProblem(result))
			}
			return nil
		}
		fault := result.Faults[i]
		var err error
		switch tried[fault.Missing]++; {
		case tried[fault.Missing] > 2:
			err = misfit("in the target, " + fault.Problem)
		case fault.Rule == finding.MissingInterpreter:
			err = p.addLoader(u, fault.Missing, before)
		default:
			err = p.addLibrary(u, fault, l.LibraryDirs(result), result.Loader().ELF.Libc, tried[fault.Missing] == 1)
		}
		if err != nil {
			return err
		}
	}
}

func (p *plan) addLoader(u *unit, name string, before *loader.Loader) error {
	if u.loader() == nil || u.loader().Name != name {
		return misfit("the target's copy is built for another C library")
	}
	for _, pattern := range []string{"/lib*/ld-*.so*", "/lib*/ld64.so*"} {
		for _, other := range before.Root.Glob(pattern) {
			if entry, err := before.Root.Stat(other); err == nil && entry.ELF() != nil && entry.ELF().Libc != nil {
				return misfit("the target has another kind of C library")
			}
		}
	}
	return p.copyChain(name, name, "loader of "+path.Base(u.path), true)
}

func (p *plan) addLibrary(u *unit, fault loader.Fault, dirs []string, libc *program.Libc, inItsPlace bool) error {
	library := p.source.findLibrary(u, fault.Missing)
	own := u.loader()
	switch isPartOfGlibc := func(need program.VersionNeed) bool { return need.Version == "GLIBC_PRIVATE" }; {
	case library == nil:
		return misfit(fmt.Sprintf("the target's copy needs %s, which the source lacks", fault.Missing))
	case own == nil || own.ELF.Libc.Kind != libc.Kind || len(dirs) == 0:
		return misfit("the target has another kind of C library")
	case own.ELF.Libc.Release != libc.Release && slices.ContainsFunc(library.ELF.VersionNeeds, isPartOfGlibc):
		return misfit(fmt.Sprintf("it needs %s, and the target's glibc is of another release", fault.Missing))
	}
	// A library that only a cache or a variable led to moves to a default directory.
	at := library.Path
	keepsPlace := slices.Contains(dirs, path.Dir(at)) || strings.Contains(library.FoundBy, "PATH of") || strings.Contains(library.Name, "/")
	if !inItsPlace || !keepsPlace {
		at = path.Join(dirs[max(0, slices.IndexFunc(dirs, p.Exists))], path.Base(library.Name))
	}
	if old, err := p.Stat(at); err == nil && old.ELF() != nil && old.ELF().Damage == "" {
		return misfit(fmt.Sprintf("%s would replace a library of the target", at))
	}
	user := path.Base(u.path)
	if len(fault.Chain) > 1 {
		user = path.Base(fault.Chain[len(fault.Chain)-2])
	}
	why := "library of " + user
	if base := path.Base(library.Entry.Path); base != path.Base(at) && !p.Exists(path.Join(path.Dir(at), base)) {
		if err := p.place(path.Join(path.Dir(at), base), library.Entry.File, why, library.Entry.Path); err != nil {
			return err
		}
		return p.link(at, base, why)
	}
	return p.place(at, library.Entry.File, why, library.Entry.Path)
}

// findLibrary also serves a target's copy that needs more than the source's does.
func (s *source) findLibrary(u *unit, name string) *loader.Object {
	objects := u.objects
	if !slices.ContainsFunc(objects, func(o *loader.Object) bool { return o.Name == name }) {
		objects = portable(s.Start(u.path, name)).Objects
	}
	if i := slices.IndexFunc(objects, func(o *loader.Object) bool { return o.Name == name }); i > 0 {
		return objects[i]
	}
	return nil
}

// addPlugins returns the paths of the plugins that it added.
func (p *plan) addPlugins(u *unit, at string) ([]string, error) {
	if len(u.plugins) == 0 {
		return nil, nil
	}
	l := p.loader()
	result := l.Start(at)
	dirs := verify.PluginDirs(l, u.tool, result)
	var added []string
	for _, plugin := range u.plugins {
		if len(dirs) == 0 || p.Exists(path.Join(dirs[0], path.Base(plugin))) {
			continue
		}
		to := path.Join(dirs[0], path.Base(plugin))
		if err := p.copyChain(plugin, to, "plugin of "+u.tool.Name, true); err != nil {
			return nil, err
		}
		added = append(added, to)
	}
	// Plugins belong to one release of the library that loads them.
	size := func(objects []*loader.Object) int64 {
		return objects[slices.IndexFunc(objects, func(o *loader.Object) bool {
			return strings.HasPrefix(o.Name, u.tool.Plugins.Library)
		})].Entry.Size
	}
	if len(added) > 0 && size(result.Objects) != size(u.objects) {
		return nil, misfit("the target has another build of " + u.tool.Plugins.Library + ", which its plugins do not fit")
	}
	return added, nil
}

func (p *plan) addData(u *unit) error {
	if u.tool == nil {
		return nil
	}
	for _, pattern := range u.tool.Data {
		for _, name := range p.source.Root.Glob(pattern) {
			if entry, err := p.source.Root.Stat(name); err == nil && entry.Mode.IsRegular() {
				if err := p.copyChain(name, name, "read by "+path.Base(u.path), false); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
