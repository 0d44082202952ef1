package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// maxObjects is far above the few hundred libraries of the largest programs.
const maxObjects = 4096

// rules are where the dynamic loaders differ.
type rules interface {
	// loaded returns the object that already answers to name, or nil.
	loaded(name string) *Object
	// search tries the places where the loader looks, until one settles s.
	search(s *search)
	// judge says whether the loader passes over a file, or stops with a problem.
	judge(info *program.Info) (passOver bool, problem string)
	preloads() []string
	// bind checks the symbols of newly loaded objects.
	bind(objects []*Object)
}

// process is a program while its loader links it.
type process struct {
	execution
	rules        rules
	main, loader *Object
	objects      []*Object
	// secure is the kernel's AT_SECURE: the program gains privileges, so the
	// loader distrusts its environment.
	secure bool
	// incomplete is set once a library is lacking; its symbols are unknown.
	incomplete bool
	// prefix is the chain that led to the program.
	prefix []string
}

func (x execution) link(main, loader *Object, chain []string) {
	p := &process{execution: x, main: main, loader: loader, objects: []*Object{main, loader}, prefix: chain}
	p.secure = gainsPrivileges(main.Entry.File, x.Env.User)
	if loader.ELF.Libc.Kind == program.Musl {
		p.rules = musl{p}
	} else {
		p.rules = glibc{p}
	}
	for _, name := range p.rules.preloads() {
		if fault := p.load(name, main); fault != nil && fault.Effect == Fatal {
			fault.Effect, fault.Problem = Tolerated, "the preloaded "+fault.Problem
			p.result.add(*fault)
		}
	}
	p.loadNeeds(0)
	// Plugins are for the program itself, and not for an env on the way to it.
	if path.Base(main.Name) != "env" {
		for _, plugin := range x.plugins {
			first := len(p.objects)
			p.require(plugin, main)
			p.loadNeeds(first)
		}
	}
	x.result.Objects = p.objects
}

func gainsPrivileges(f *rootfs.File, user rootfs.User) bool {
	return f.Mode&fs.ModeSetuid != 0 && f.UID != user.UID ||
		f.Mode&fs.ModeSetgid != 0 && f.Mode&0o010 != 0 && f.GID != user.GID ||
		user.UID != 0 && f.Capabilities() != ""
}

// getenv returns a variable that the loader ignores for a privileged program.
func (p *process) getenv(name string) string {
	if p.secure {
		return ""
	}
	return p.Env.Get(name)
}

// loadNeeds loads, breadth first, what the objects from first on need.
func (p *process) loadNeeds(first int) {
	for i := first; i < len(p.objects); i++ {
		if i >= maxObjects {
			p.unseen(p.main.Path, p.prefix, fmt.Errorf("it loads more than the limit of %d libraries", maxObjects))
			return
		}
		for _, name := range p.objects[i].ELF.Needed {
			p.require(name, p.objects[i])
		}
	}
	p.rules.bind(p.objects[first:])
}

func (p *process) require(name string, by *Object) {
	if fault := p.load(name, by); fault != nil {
		p.incomplete = true
		p.result.add(*fault)
	}
}

func (p *process) load(name string, by *Object) *Fault {
	if p.rules.loaded(name) != nil {
		return nil
	}
	s := &search{process: p, name: name, by: by}
	p.rules.search(s)
	switch {
	case s.fault != nil:
		s.fault.Chain = append(p.chain(by), name)
		return s.fault
	case s.found == nil:
		return s.notFound()
	}
	if i := slices.IndexFunc(p.objects, func(o *Object) bool { return o.Entry.File == s.found.Entry.File }); i >= 0 {
		p.objects[i].aliases = append(p.objects[i].aliases, name)
		return nil
	}
	p.objects = append(p.objects, s.found)
	p.warnOfTwin(s.found)
	return nil
}

// chain names the objects from the program, which it leaves out, to o.
func (p *process) chain(o *Object) []string {
	var names []string
	for ; o.Parent != nil; o = o.Parent {
		names = append(names, o.Name)
	}
	slices.Reverse(names)
	return slices.Concat(p.prefix, names)
}

// search is the hunt for one library.
type search struct {
	*process
	name string
	by   *Object

	found *Object
	fault *Fault
	// places and remarks are the evidence if it is not found.
	places  []string
	remarks []string
}

// outcome is the result of trying one path.
type outcome uint8

const (
	absent outcome = iota
	// looping is ELOOP, which neither loader treats like a missing file.
	looping
	settled
)

func (s *search) lookedIn(place string) {
	if !slices.Contains(s.places, place) {
		s.places = append(s.places, place)
	}
}

func (s *search) remark(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.remarks, text) {
		s.remarks = append(s.remarks, text)
	}
}

func (s *search) try(candidate, foundBy string) outcome {
	user := s.Env.User
	entry, err := s.Root.Resolve(s.Env.Abs(candidate), user)
	var info *program.Info
	switch {
	case errors.Is(err, rootfs.ErrLoop):
		s.remark("%s is a link that leads in a circle", candidate)
		return looping
	case errors.Is(err, rootfs.ErrDenied) || err == nil && !user.CanRead(entry.File):
		if s.Root.Exists(s.Env.Abs(candidate)) {
			s.remark("user %d may not read %s", user.UID, candidate)
		}
		return absent
	case rootfs.IsAbsent(err):
		if n := len(entry.Via); n > 0 && slices.ContainsFunc(entry.Via, func(link rootfs.Entry) bool { return path.Base(link.Path) == path.Base(candidate) }) {
			s.remark("%s is a link to %s, which does not exist", entry.Via[n-1].Path, entry.Via[n-1].Link)
		}
		return absent
	case err == nil && !entry.Mode.IsRegular():
		return s.refuse(candidate, "it is not a regular file")
	case err == nil:
		info, err = entry.Program()
	}
	if err != nil {
		s.fault = &Fault{Rule: finding.NotInspected, Effect: Unseen, Problem: fmt.Sprintf("%s cannot be read: %v", candidate, err), Fix: "run kubeneeds as root"}
		return settled
	}
	passOver, problem := s.rules.judge(info)
	switch {
	case passOver:
		s.remark("%s was passed over: %s", candidate, problem)
		return absent
	case problem != "":
		return s.refuse(candidate, problem)
	}
	s.found = &Object{Name: s.name, Path: s.Env.Abs(candidate), Entry: entry, ELF: info.ELF, Parent: s.by, FoundBy: foundBy}
	return settled
}

func (s *search) refuse(candidate, problem string) outcome {
	s.fault = &Fault{
		Rule: finding.InvalidLibrary, Missing: s.name, Problem: fmt.Sprintf("library %s cannot be loaded: %s", candidate, problem),
		Evidence: []string{"the loader stops at this file, even if a good copy comes later in its search"},
		Fix:      "replace or remove " + candidate,
	}
	return settled
}

func (s *search) notFound() *Fault {
	fault := &Fault{
		Rule: finding.MissingLibrary, Missing: s.name, Chain: append(s.chain(s.by), s.name),
		Problem: s.name + " is not " + s.Env.Where,
	}
	hints, fix, elsewhere := s.nearMisses()
	if elsewhere || len(s.remarks) > 0 {
		fault.Problem = s.name + " is not where the loader can use it"
	}
	fault.Evidence, fault.Fix = slices.Concat(s.remarks, hints), fix
	if len(s.places) > 0 {
		fault.Evidence = append(fault.Evidence, "searched: "+strings.Join(s.places, ", "))
	}
	return fault
}

// unloadable gives the reasons that all loaders share for refusing a file.
func unloadable(info *program.Info) string {
	switch {
	case info.Format == program.Empty:
		return "it is empty"
	case info.ELF == nil:
		return "it is not an ELF file"
	case info.ELF.Damage != "":
		return info.ELF.Damage
	case !info.ELF.Dynamic:
		return "it has no dynamic section"
	}
	return ""
}

// dirOf is like path.Dir, but leaves ".." alone.
func dirOf(name string) string { return name[:max(1, strings.LastIndexByte(name, '/'))] }
