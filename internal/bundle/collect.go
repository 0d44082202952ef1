package bundle

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shell"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// want is a program to bundle.
type want struct {
	names catalog.Choice
	why   string
	// optional ones are left out if the source cannot give them.
	optional bool
	// helper ones are there for another program, not for the user.
	helper bool
}

// unit is one program of the source, with what it loads.
type unit struct {
	want
	// name is what it was asked for by, and path is where the source has it.
	name, path string
	file       rootfs.Entry
	// objects holds the program, its loader and its libraries, with those of
	// its plugins and those that libc opens. It is empty for a script.
	objects []*loader.Object
	// linked counts the objects that are loaded at start.
	linked int
	// interpreter runs a script, with argument before the script's name.
	interpreter *unit
	argument    string
	tool        *catalog.Tool
	pluginDir   string
	// plugins holds their paths, and opened the sonames that libc opens.
	plugins, opened []string
	startsOthers    bool
}

func (u *unit) loader() *loader.Object {
	if len(u.objects) < 2 {
		return nil
	}
	return u.objects[1]
}

// libraries leaves out the program, the loader and the plugins.
func (u *unit) libraries() []*loader.Object {
	isPlugin := func(o *loader.Object) bool { return slices.Contains(u.plugins, o.Name) }
	return slices.DeleteFunc(slices.Clone(u.objects[min(2, len(u.objects)):]), isPlugin)
}

// source is where programs are taken from.
type source struct {
	*loader.Loader
	name  string
	known *catalog.Catalog
	// units lists each program after those that it cannot start without.
	units   []*unit
	byPath  map[string]*unit
	remarks []string
}

func (s *source) collect(wants []want) error {
	s.byPath = map[string]*unit{}
	for _, w := range wants {
		if _, err := s.add(w); err != nil {
			return err
		}
	}
	var files []*rootfs.File
	for _, u := range s.units {
		files = append(files, u.file.File)
		for _, o := range u.objects {
			files = append(files, o.Entry.File)
		}
	}
	return rootfs.Load(files)
}

// add returns nil for an optional program that is left out.
func (s *source) add(w want) (*unit, error) {
	found, result := verify.Find(s.Loader, w.names)
	var problem error
	switch {
	case result == nil:
		problem = fmt.Errorf("%s is not in %s", w.names, s.name)
	case result.Fatal() || result.Has(loader.Unseen):
		problem = fmt.Errorf("%s cannot start in %s: %s", found, s.name, firstProblem(result))
	}
	if problem != nil && w.optional {
		if !w.helper {
			s.remarks = append(s.remarks, fmt.Sprintf("Left out, as it is not essential: %v.", problem))
		}
		return nil, nil
	} else if problem != nil {
		return nil, fmt.Errorf("%w (%s)", problem, w.why)
	}
	if u := s.byPath[found]; u != nil {
		if u.helper && !w.helper {
			u.want = w
		}
		return u, nil
	}
	u := &unit{want: w, name: path.Base(found), path: found, file: result.Steps[0].Entry, tool: s.known.Tool(found)}
	if slices.Contains(w.names, found) {
		u.name = found
	}
	s.byPath[found] = u
	var err error
	if result.Steps[0].Info.Shebang != nil {
		err = s.addScriptNeeds(u, result)
	} else {
		s.addObjects(u, result)
	}
	if catalog.Matches(s.known.Interpreters, path.Base(u.file.Path)) {
		s.remarks = append(s.remarks, path.Base(found)+" loads modules at run time, which are not copied; add them with --include.")
	}
	s.units = append(s.units, u)
	if err == nil && u.tool != nil {
		err = s.addToolNeeds(u, result)
	}
	return u, err
}

func firstProblem(result *loader.Result) string {
	return slices.MinFunc(result.Faults, func(a, b loader.Fault) int { return int(a.Effect) - int(b.Effect) }).Problem
}

// portable returns what the oldest CPU would load.
func portable(result *loader.Result) *loader.Result {
	if result.Baseline != nil {
		return result.Baseline
	}
	return result
}

func (s *source) addObjects(u *unit, result *loader.Result) {
	u.linked = len(portable(result).Objects)
	if u.tool != nil {
		for _, dir := range verify.PluginDirs(s.Loader, u.tool, result) {
			u.pluginDir = dir
			u.plugins = append(u.plugins, s.Root.Glob(dir+"/*.so")...)
		}
	}
	u.opened = result.OpenedByLibc()
	cannotLoad := func(name string) bool { return s.Start(u.path, name).Fatal() }
	u.plugins = slices.DeleteFunc(u.plugins, cannotLoad)
	u.opened = slices.DeleteFunc(u.opened, cannotLoad)
	u.objects = portable(s.Start(u.path, slices.Concat(u.plugins, u.opened)...)).Objects
}

func (s *source) addScriptNeeds(u *unit, result *loader.Result) (err error) {
	name := path.Base(u.path)
	u.startsOthers, u.argument = true, result.Steps[0].Info.Shebang.Argument
	for _, step := range result.Steps[1:] {
		interpreter, err := s.add(want{names: catalog.Choice{step.Name}, why: "interpreter of " + name, helper: true})
		if err != nil {
			return err
		}
		if u.interpreter == nil {
			u.interpreter = interpreter
		}
	}
	if !result.Steps[0].Info.Shebang.RunsShell() {
		return nil
	}
	text, err := u.file.Read()
	if err != nil {
		return err
	}
	commands, _ := verify.ScriptCommands(s.Loader, string(text), nil) // the final check reports a script that does not parse
	for _, c := range commands {
		if c.Words[0] == "" || strings.Contains(c.Words[0], shell.Opaque) || c.Certainty == shell.Guarded {
			continue
		}
		optional := c.Certainty != shell.Always || u.optional
		if _, err := s.add(want{names: c.Words[:1], why: "run by " + name, helper: true, optional: optional}); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) addToolNeeds(u *unit, result *loader.Result) error {
	var wants []want
	name := path.Base(u.path)
	if verify.IsWrapper(s.Loader, u.tool, result) {
		for _, backend := range u.tool.Wrapper.Backends {
			wants = append(wants, want{names: backend, why: "backend of " + name, helper: true})
			// The wrapper switches the backend's other commands along with it.
			for _, dir := range s.Env.Path() {
				for _, sibling := range s.Root.Glob(path.Join(dir, "*"+backend[0][strings.LastIndex(backend[0], "-")+1:]+"*")) {
					if s.known.Tool(sibling) == u.tool {
						wants = append(wants, want{
							names:    catalog.Choice{path.Base(sibling)},
							why:      "backend of " + name,
							helper:   true,
							optional: true,
						})
					}
				}
			}
		}
	}
	for _, helper := range verify.Helpers(s.Loader, u.tool) {
		wants = append(wants, want{names: catalog.Choice{path.Base(helper)}, why: "helper of " + name, helper: true, optional: true})
	}
	for _, need := range u.tool.Needs {
		if need.Kind == catalog.Program {
			wants = append(wants, want{
				names:    need.Choice(),
				why:      "run by " + name,
				helper:   true,
				optional: need.Severity.Level() != "error",
			})
		}
	}
	u.startsOthers = u.startsOthers || len(wants) > 0
	for _, w := range wants {
		if _, err := s.add(w); err != nil {
			return err
		}
	}
	return nil
}
