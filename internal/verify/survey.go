package verify

import (
	"debug/elf"
	"fmt"
	"path"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// PathPrograms calls visit with the path and the own entry, link or file, of
// all that lies in the directories on PATH. first is false for one that an
// earlier directory hides.
func PathPrograms(l *loader.Loader, visit func(name string, entry rootfs.Entry, first bool)) (unreadable []error) {
	seenDirs, seenNames := map[string]bool{}, map[string]bool{}
	for _, dir := range l.Env.Path() {
		resolved, err := l.Root.Stat(dir)
		if seenDirs[resolved.Path] && err == nil {
			continue
		}
		seenDirs[resolved.Path] = true
		names, err := l.Root.ReadDir(dir)
		if err != nil && !rootfs.IsAbsent(err) {
			unreadable = append(unreadable, &rootfs.PathError{Path: dir, Err: err})
		}
		for _, name := range names {
			full := strings.TrimSuffix(dir, "/") + "/" + name
			if entry, err := l.Root.Lstat(full); err == nil {
				visit(full, entry, !seenNames[name])
				seenNames[name] = true
			}
		}
	}
	return unreadable
}

// SurveyPath judges everything on PATH that is meant to be a program.
func (c *Checker) SurveyPath() {
	unreadable := PathPrograms(c.Loader, func(name string, _ rootfs.Entry, _ bool) {
		entry, err := c.Loader.Root.Stat(name)
		if err != nil {
			c.report(name, c.Loader.Start(name), nil, linkSeverity)
			return
		}
		if !entry.Mode.IsRegular() {
			return
		}
		info, err := entry.Program()
		if err == nil && !meantToRun(info, entry.File) {
			return
		}
		l := c.Loader
		if _, err := l.Root.Resolve(name, l.Env.User); err != nil || !l.Env.User.CanExecute(entry.File) {
			// It is kept from this user on purpose, so judge it as its owner would run it.
			env := l.Env
			env.User = rootfs.User{}
			l = l.In(env)
		}
		result := l.Start(name)
		if c.startsBehindScript(l, name, result) {
			c.report(name, result, []string{"a script sets LD_LIBRARY_PATH before it starts programs"}, Demand{Optional: true}.ifBroken)
			return
		}
		c.report(name, result, nil, func(fault loader.Fault) finding.Severity { return pathSeverity(name, info, fault) })
	})
	for _, err := range unreadable {
		dir, _, _ := strings.Cut(err.Error(), ": ")
		c.Add(finding.Finding{
			Rule: finding.NotInspected, Severity: finding.Unknown, Subject: dir,
			Message: fmt.Sprintf("a directory on PATH cannot be read: %v", err), Fix: "run kubeneeds as root",
		})
	}
}

// meantToRun leaves out libraries, data, and scripts that are only sourced.
func meantToRun(info *program.Info, f *rootfs.File) bool {
	if e := info.ELF; e != nil {
		return !e.IsSharedObject() && e.Type != elf.ET_REL && e.Type != elf.ET_CORE
	}
	return f.Mode&0o111 != 0
}

// linkSeverity is for a link on PATH that leads nowhere. Shells pass over it.
func linkSeverity(fault loader.Fault) finding.Severity {
	if fault.Effect == loader.Unseen && fault.Fix == "" {
		return finding.Note
	}
	return finding.Warning
}

func pathSeverity(name string, info *program.Info, fault loader.Fault) finding.Severity {
	isEmulator, _ := path.Match("qemu-*", path.Base(name))
	switch {
	case info == nil:
		return finding.Error
	case fault.Rule == finding.WrongArchitecture && isEmulator:
		return finding.Note // left over from a cross build, where it ran on the builder
	case info.Format == program.Binary:
		return finding.Error
	case info.Format == program.Text:
		return finding.Note // a shell runs it all the same
	case info.Format != program.Script, fault.Rule == finding.MissingInterpreter, fault.Rule == finding.InvalidShebang:
		return finding.Warning
	}
	return finding.Error
}

// SurveyRest notes broken programs that are off PATH and that nothing is known
// to need. It leaves a live root alone.
func (c *Checker) SurveyRest() {
	if c.Loader.Root.Live() {
		return
	}
	env := c.Loader.Env
	env.User = rootfs.User{}
	l := c.Loader.In(env)
	l.Root.Walk("/", func(entry rootfs.Entry) {
		if !entry.Mode.IsRegular() || entry.Mode&0o111 == 0 || c.counted[entry.Path] {
			return
		}
		info, err := entry.Program()
		if err != nil || !meantToRun(info, entry.File) || info.Format != program.Binary && info.Format != program.Script {
			return
		}
		if e := info.ELF; e != nil && (e.Target != env.Target || e.Type == elf.ET_DYN && e.Interpreter == "" && !e.PIE) {
			return // firmware, test data, a payload for another machine, or a plugin
		}
		result := l.Start(entry.Path)
		if c.startsBehindScript(l, entry.Path, result) {
			c.Count(entry.Path)
			return
		}
		c.report(entry.Path, result, []string{"it is off PATH, and nothing is known to need it"}, func(fault loader.Fault) finding.Severity {
			if fault.Effect != loader.Fatal {
				return ""
			}
			return finding.Note
		})
	})
}
