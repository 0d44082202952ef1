package loader

import (
	"fmt"
	"path"
	"slices"

	"github.com/kubeneeds/kubeneeds/internal/program"
)

// maxObjects is far above the few hundred libraries of the largest programs.
const maxObjects = 4096

// rules are where the dynamic loaders differ.
type rules interface {
	// loaded returns the object that already answers to a name that by needs, or nil.
	loaded(name string, by *Object) *Object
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
	// opening is set once the program opens plugins, which are bound at once.
	opening bool
	// prefix is the chain that led to the program.
	prefix []string
}

func (x execution) link(main, loader *Object, chain []string) {
	p := &process{execution: x, main: main, loader: loader, objects: []*Object{main, loader}, prefix: chain}
	env := x.Env
	env.User, p.secure = credentials(main.Entry.File, env.User)
	p.Loader = x.In(env)
	if loader.ELF.Libc.Kind == program.Musl {
		p.rules = musl{p}
	} else {
		p.rules = glibc{p}
	}
	for _, name := range p.rules.preloads() {
		p.preload(name)
	}
	p.loadNeeds(0)
	// Plugins are for the program itself, and not for an env on the way to it.
	if path.Base(main.Name) != "env" {
		for _, plugin := range x.plugins {
			first := len(p.objects)
			p.opening = true
			p.require(plugin, main)
			p.loadNeeds(first)
		}
	}
	x.result.Objects = p.objects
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

// preload loads a library that the program can start without.
func (p *process) preload(name string) {
	s := &search{process: p, name: name, by: p.main, isPreload: true}
	fault := p.load(s)
	if fault == nil || fault.Effect != Fatal {
		return
	}
	fault.Problem = "the preloaded " + fault.Problem
	if !s.crashes {
		fault.Effect = Tolerated
	}
	p.result.add(*fault)
}

func (p *process) require(name string, by *Object) {
	if fault := p.load(&search{process: p, name: name, by: by}); fault != nil {
		p.incomplete = true
		p.result.add(*fault)
	}
}

func (p *process) load(s *search) *Fault {
	name, by := s.name, s.by
	if p.rules.loaded(name, by) != nil {
		return nil
	}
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
