package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/shell"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// Demand is a program that must be able to start.
type Demand struct {
	// Names are paths, or names to look up on PATH. Any one will do.
	Names catalog.Choice
	// Args are its arguments; nil if they are not known.
	Args []string
	// Why says who needs it.
	Why []string
	// Severity is that of its absence; "" means error. One that is there and
	// cannot start is an error, unless this is a note.
	Severity finding.Severity
	// Optional is set if its absence is no finding, and any fault a note.
	Optional bool

	depth int
	// shell runs the program if it is text without a #! line.
	shell string
}

// Command returns the demand that a command line makes.
func Command(words []string, why ...string) Demand {
	return Demand{Names: words[:1], Args: words[1:], Why: why}
}

func (d Demand) weight() finding.Severity {
	if d.Optional {
		return finding.Note
	}
	return cmp.Or(d.Severity, finding.Error)
}

func (d Demand) ifBroken(loader.Fault) finding.Severity {
	if d.weight() == finding.Note {
		return finding.Note
	}
	return finding.Error
}

// startEnv returns env as the loader should see it for this program.
func (d Demand) startEnv(env loader.Env) loader.Env {
	env.Shell = d.shell
	if isOpaque(env.Get("LD_PRELOAD")) {
		return env.With("LD_PRELOAD=")
	}
	return env
}

// isOpaque reports whether part of a value is known only at run time.
func isOpaque(value string) bool { return strings.Contains(value, shell.Opaque) }

// Find returns the path and the result of the first of names that can start,
// or else of the first that exists. The result is nil if none does.
func Find(l *loader.Loader, names catalog.Choice) (found string, result *loader.Result) {
	for _, name := range names {
		candidate, ok := l.LookPath(name)
		if !ok {
			continue
		}
		if tried := l.Start(candidate); !tried.Fatal() {
			return candidate, tried
		} else if result == nil {
			found, result = candidate, tried
		}
	}
	return found, result
}

// Require judges a program that is known to be used, and all that it needs in
// turn: the commands of a script, the plugins and helpers of a tool.
func (c *Checker) Require(l *loader.Loader, d Demand) {
	const maxDepth = 16
	c.noteLibraryPath(l.Env)
	found, result := Find(l.In(d.startEnv(l.Env)), d.Names)
	if result == nil {
		c.reportAbsent(l, d)
		return
	}
	c.report(found, result, d.Why, func(fault loader.Fault) finding.Severity {
		if isAboutLibraries(fault) && isOpaque(l.Env.Get(libraryPath)) {
			return finding.Note
		}
		return d.ifBroken(fault)
	})
	if d.Args != nil && len(result.Steps) > 0 {
		c.started = append(c.started, started{l, result.Steps[0].Entry, d.Args})
	}
	if d.Optional || d.depth >= maxDepth || result.Fatal() || result.Has(loader.Unseen) {
		return
	}
	d.depth++
	c.followCommand(l, found, result, d)
	if key := fmt.Sprint(c.canonical(found), d.weight()); !c.followed[key] {
		c.followed[key] = true
		c.checkTool(l, found, result, d)
		c.checkOpened(l, found, result, d)
		c.checkProcessCPU(found, result, d)
	}
}

// checkOpened judges the libraries that libc itself opens for a program.
func (c *Checker) checkOpened(l *loader.Loader, found string, result *loader.Result, d Demand) {
	opened := result.OpenedByLibc()
	if len(opened) == 0 || isOpaque(l.Env.Get(libraryPath)) {
		return
	}
	with := l.Start(found, opened...)
	with.Faults = slices.DeleteFunc(with.Faults, func(f loader.Fault) bool { return !slices.Contains(opened, f.Missing) })
	for i := range with.Faults {
		with.Faults[i].Effect = loader.Deferred
	}
	c.report(found, with, append(slices.Clip(d.Why), "glibc opens it when a thread exits or is cancelled"), d.ifBroken)
}

func (c *Checker) reportAbsent(l *loader.Loader, d Demand) {
	name := d.Names[0]
	isPath := strings.Contains(name, "/")
	if d.Optional || isPath && isOpaque(l.Env.Abs(name)) {
		return
	}
	if !isPath && slices.ContainsFunc(l.Env.Path(), isOpaque) {
		d.Severity = lesser(d.weight(), finding.Warning)
		l = l.In(l.Env.With("PATH=" + strings.Join(slices.DeleteFunc(l.Env.Path(), isOpaque), ":")))
		d.Why = append(slices.Clip(d.Why), "part of PATH is known only at run time")
	}
	c.Count(name)
	c.Add(c.absent(l, d))
}

func (c *Checker) absent(l *loader.Loader, d Demand) finding.Finding {
	name := d.Names[0]
	f := finding.Finding{
		Rule: finding.MissingProgram, Severity: d.weight(), Subject: name, Missing: name,
		Message: fmt.Sprintf("%s is not %s", name, l.Env.Where), Evidence: slices.Clone(d.Why), Fix: c.Mend(name),
	}
	if len(d.Names) > 1 {
		f.Message += ", nor is " + d.Names[1:].String()
	}
	isPath := strings.Contains(name, "/")
	if !isPath {
		f.Evidence = append(f.Evidence, "searched: "+strings.Join(l.Env.Path(), ", "))
	}
	usual := l.In(l.Env.With("PATH=" + strings.Join(l.Env.Path(), ":") + ":" + loader.DefaultPath + ":/opt/bin:/:."))
	switch other, ok := usual.LookPath(path.Base(name)); {
	case strings.ContainsAny(name, " \t"):
		f.Fix = "give the program and each of its arguments as separate words"
	case ok && isPath:
		f.Evidence = append(f.Evidence, "there is a "+path.Clean(other))
		f.Fix = fmt.Sprintf("name %s instead, or: %s", path.Clean(other), shellword.Join("ln", "-s", path.Clean(other), name))
	case ok:
		f.Message = fmt.Sprintf("%s is not on PATH", name)
		f.Evidence = append(f.Evidence, "there is a "+path.Clean(other))
		f.Fix = fmt.Sprintf("add %s to PATH", path.Dir(other))
	}
	return f
}
