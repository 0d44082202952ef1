package verify

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shell"
)

const libraryPath = "LD_LIBRARY_PATH"

// maxLibraryPaths bounds the environments that a broken program is tried in.
const maxLibraryPaths = 16

func addLibraryPath(list []string, value string) []string {
	if len(list) >= maxLibraryPaths || slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

func (c *Checker) noteLibraryPath(env loader.Env) {
	if value := env.Get(libraryPath); value != c.Loader.Env.Get(libraryPath) {
		c.libraryPaths = addLibraryPath(c.libraryPaths, value)
	}
}

// isAboutLibraries reports whether another library path could cure a fault.
func isAboutLibraries(fault loader.Fault) bool {
	rules := []finding.Rule{finding.MissingLibrary, finding.InvalidLibrary, finding.MissingSymbolVersion, finding.UndefinedSymbol}
	return slices.Contains(rules, fault.Rule)
}

// startsBehindScript reports whether a program that cannot start by itself is
// cured by a script's library path, or may be where that is known only at run time.
func (c *Checker) startsBehindScript(l *loader.Loader, name string, alone *loader.Result) bool {
	if !alone.Fatal() || !slices.ContainsFunc(alone.Faults, isAboutLibraries) {
		return false
	}
	isNowhere := func(f loader.Fault) bool { return f.Rule != finding.MissingLibrary || len(l.Libraries(f.Missing)) == 0 }
	return slices.ContainsFunc(slices.Concat(c.libraryPaths, c.wrapperPaths(name)), func(value string) bool {
		if isOpaque(value) {
			return !slices.ContainsFunc(alone.Faults, isNowhere)
		}
		return !l.In(l.Env.With(libraryPath + "=" + value)).Start(name).Fatal()
	})
}

// wrapperPaths returns the library paths that scripts on PATH give a program.
func (c *Checker) wrapperPaths(program string) []string {
	if c.wrapped == nil {
		c.wrapped = map[string][]string{}
		PathPrograms(c.Loader, func(name string, _ rootfs.Entry, _ bool) { c.readWrapper(name) })
	}
	return c.wrapped[path.Base(program)]
}

func (c *Checker) readWrapper(name string) {
	const largerThanAnyWrapper = 32 << 10
	entry, err := c.Loader.Root.Stat(name)
	if err != nil || !entry.Mode.IsRegular() || entry.Size > largerThanAnyWrapper {
		return
	}
	if info, err := entry.Program(); err != nil || info.Shebang == nil || !info.Shebang.RunsShell() {
		return
	}
	text, _ := entry.Read()
	if !bytes.Contains(text, []byte(libraryPath)) {
		return
	}
	commands, _ := commandsIn(c.Loader, shell.Script{Text: string(text), Name: name})
	for _, command := range commands {
		// The words hold the variable, and the program, if a launcher is between.
		value := loader.Env{Vars: slices.Concat(command.Vars, command.Words)}.Get(libraryPath)
		for _, word := range command.Words {
			if program := path.Base(word); value != "" && !strings.Contains(word, "=") {
				c.wrapped[program] = addLibraryPath(c.wrapped[program], value)
			}
		}
	}
}
