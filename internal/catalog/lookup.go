package catalog

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/gobin"
)

// Matches reports whether name matches one of the patterns.
func Matches(patterns List, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

func find[T any](list []*T, is func(*T) bool) *T {
	// Later entries are the user's, and win.
	for _, entry := range slices.Backward(list) {
		if is(entry) {
			return entry
		}
	}
	return nil
}

// Component returns the component of that name, or nil.
func (c *Catalog) Component(name string) *Component {
	return find(c.Components, func(component *Component) bool { return strings.EqualFold(component.Name, name) })
}

// Tool returns the tool that a program belongs to, or nil.
func (c *Catalog) Tool(program string) *Tool {
	return find(c.Tools, func(t *Tool) bool { return Matches(t.Programs, path.Base(program)) })
}

// Launcher returns the launcher that a program is, or nil. binary may be nil.
func (c *Catalog) Launcher(program string, binary *gobin.Binary) *Launcher {
	return find(c.Launchers, func(l *Launcher) bool { return Matches(l.Names, path.Base(program)) || l.Detect.MatchesGo(binary) })
}

// Module returns what is known of a kernel module, or nil.
func (c *Catalog) Module(name string) *Module {
	return find(c.Modules, func(m *Module) bool { return m.Name == name })
}

// Inspects reports whether checks read the content of the file at this path.
func (c *Catalog) Inspects(name string) bool {
	base := path.Base(name)
	return slices.ContainsFunc(c.Tools, func(t *Tool) bool { return Matches(t.Files, base) })
}

// Package returns the name of the package that holds a program.
func (c *Catalog) Package(program, manager string) string {
	if t := c.Tool(program); t != nil {
		return cmp.Or(t.Packages[manager], t.Packages["default"], t.Name)
	}
	return path.Base(program)
}

// CheckChoices refuses a mode or a feature that no component has.
func (c *Catalog) CheckChoices(mode string, features []string) error {
	var modes, known []string
	for _, component := range c.Components {
		modes = append(modes, component.ModeNames()...)
		for _, feature := range component.Features {
			known = append(known, feature.Name)
		}
	}
	list := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	}
	if mode != "" && !slices.Contains(modes, strings.ToLower(mode)) {
		return fmt.Errorf("unknown mode %q (valid: %s)", mode, list(modes))
	}
	for _, feature := range features {
		if !slices.Contains(known, strings.ToLower(feature)) {
			return fmt.Errorf("unknown feature %q (valid: %s)", feature, list(known))
		}
	}
	return nil
}

// Mode returns the mode of that name, or nil.
func (c *Component) Mode(name string) *Mode {
	if i := slices.IndexFunc(c.Modes, func(m Mode) bool { return strings.EqualFold(m.Name, name) }); i >= 0 {
		return &c.Modes[i]
	}
	return nil
}

// ModeNames returns the names of the modes, the default first.
func (c *Component) ModeNames() []string {
	var names []string
	for _, mode := range c.Modes {
		names = append(names, mode.Name)
	}
	return names
}

// Name returns the need's first name.
func (n Need) Name() string { return n.Names[0][0] }

// Choice returns the need's name and its alternatives.
func (n Need) Choice() Choice { return n.Names[0] }

func (d Detect) isZero() bool { return len(d.Main)+len(d.Go)+len(d.Script) == 0 }

// MatchesGo reports whether b, which may be nil, is the program described.
func (d Detect) MatchesGo(b *gobin.Binary) bool {
	lacks := func(c Choice) bool { return !slices.ContainsFunc(c, b.Has) }
	return b != nil && (Matches(d.Main, b.Main) || len(d.Go) > 0 && !slices.ContainsFunc(d.Go, lacks))
}

// MatchesScript reports whether text is the script described.
func (d Detect) MatchesScript(text string) bool {
	return len(d.Script) > 0 && !slices.ContainsFunc(d.Script, func(part string) bool { return !strings.Contains(text, part) })
}

// Identify returns the components that a Go program holds.
func (c *Catalog) Identify(b *gobin.Binary) []*Component {
	return slices.DeleteFunc(slices.Clone(c.Components), func(component *Component) bool { return !component.Detect.MatchesGo(b) })
}

// Start is a program that a Go binary may start.
type Start struct {
	Program string
	// By holds the functions that name it, or the library that does.
	By []string
}

// Starts returns what b may start, by its machine code and by the libraries in
// it, sorted by program.
func (c *Catalog) Starts(b *gobin.Binary) []Start {
	var starts []Start
	entry := func(program string) *Start {
		i, found := slices.BinarySearchFunc(starts, program, func(s Start, p string) int { return cmp.Compare(s.Program, p) })
		if !found {
			starts = slices.Insert(starts, i, Start{Program: program})
		}
		return &starts[i]
	}
	for _, run := range b.Runs {
		// A program that starts itself again needs nothing more.
		if !strings.HasPrefix(run.Program, "/proc/") {
			s := entry(run.Program)
			s.By = append(s.By, run.Function)
		}
	}
	for _, library := range c.Libraries {
		if i := slices.IndexFunc(library.Signature, b.Has); i >= 0 {
			for _, program := range library.Programs {
				if s := entry(program); len(s.By) == 0 {
					s.By = []string{library.Signature[i]}
				}
			}
		}
	}
	return starts
}
