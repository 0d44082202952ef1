package loader

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/kubeneeds/kubeneeds/internal/program"
)

// musl holds the rules of musl's loader, which is also its whole C library.
type musl struct{ *process }

func (m musl) loaded(name string, _ *Object) *Object {
	for _, part := range []string{"c", "pthread", "rt", "m", "dl", "util", "xnet"} {
		if strings.HasPrefix(name, "lib"+part+".") {
			return m.loader
		}
	}
	// Unlike glibc, musl never looks at sonames.
	for _, o := range m.objects[1:] {
		if o.Name == name || slices.Contains(o.aliases, name) {
			return o
		}
	}
	return nil
}

func (m musl) preloads() []string {
	return strings.FieldsFunc(m.getenv("LD_PRELOAD"), func(c rune) bool { return c == ':' || unicode.IsSpace(c) })
}

func (m musl) search(s *search) {
	m.searchPaths(s)
	// A second C library is taken to mean musl itself.
	if s.found != nil && s.found.ELF.Defines("__libc_start_main") && s.found.ELF.Defines("stdin") {
		s.found = m.loader
	}
}

func (m musl) searchPaths(s *search) {
	if strings.Contains(s.name, "/") {
		s.try(s.name, "its path")
		return
	}
	if m.searchList(s, m.getenv("LD_LIBRARY_PATH"), "LD_LIBRARY_PATH") {
		return
	}
	for o := s.by; o != nil; o = o.Parent {
		if m.searchList(s, m.runPath(s, o), "RUNPATH of "+o.Name) {
			return
		}
	}
	file := m.pathFile()
	if list, err := m.readConfig(file); !errors.Is(err, fs.ErrNotExist) {
		s.lookedIn(file)
		m.searchList(s, list, path.Base(file))
		return
	}
	m.searchList(s, muslDefaultPath, "default directory")
}

const muslDefaultPath = "/lib:/usr/local/lib:/usr/lib"

func splitMuslPath(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ':' || c == '\n' })
}

// pathFile lies in the etc beside the loader's own directory.
func (m musl) pathFile() string {
	file := m.loader.ELF.Libc.ConfigFile
	if file == "" {
		file = "/etc/" + strings.TrimSuffix(path.Base(m.loader.Name), ".so.1") + ".path"
	}
	if !path.IsAbs(m.loader.Name) {
		return file
	}
	return strings.TrimSuffix(dirOf(dirOf(m.loader.Name)), "/") + file
}

// runPath treats RPATH and RUNPATH alike, and drops the whole list if it holds
// a variable other than $ORIGIN.
func (m musl) runPath(s *search, o *Object) string {
	list := o.ELF.RPath + o.ELF.RunPath
	if !strings.Contains(list, "$") {
		return list
	}
	if strings.Count(list, "$") != strings.Count(list, "$ORIGIN")+strings.Count(list, "${ORIGIN}") {
		s.remark("musl ignores the RUNPATH of %s, since it knows no variable but $ORIGIN: %s", o.Name, list)
		return ""
	}
	if m.secure && o == m.main {
		return ""
	}
	return strings.NewReplacer("$ORIGIN", dirOf(o.Path), "${ORIGIN}", dirOf(o.Path)).Replace(list)
}

// searchList reports whether the search is over; a looping link ends it.
func (m musl) searchList(s *search, list, label string) bool {
	for _, dir := range splitMuslPath(list) {
		if label == "default directory" {
			s.lookedIn(dir)
		} else {
			s.lookedIn(dir + " (" + label + ")")
		}
		if s.try(join(dir, s.name), label) != absent {
			return true
		}
	}
	return false
}

// judge passes over nothing: musl takes the first file of the right name.
func (m musl) judge(info *program.Info) (passOver bool, problem string) {
	if library := info.ELF; library != nil && library.Damage == "" && library.Target != m.main.ELF.Target {
		return false, "it is built for " + library.Target.String()
	}
	return false, unloadable(info)
}

// bind resolves everything at once, since musl has no lazy binding.
func (m musl) bind(objects []*Object) {
	if m.incomplete {
		return
	}
	for _, o := range objects {
		undefined := m.unresolved(o, func(provider *Object, symbol program.Import) bool {
			plain, isAlias := strings.CutSuffix(strings.Replace(symbol.Name, "readdir64_r", "readdir_r64", 1), "64")
			return provider.ELF.Defines(symbol.Name) ||
				isAlias && provider == m.loader && slices.Contains(m.loader.ELF.Libc.LargeFileAliases, plain)
		})
		var evidence []string
		isGlibcs := func(need program.VersionNeed) bool { return strings.HasPrefix(need.Version, "GLIBC_") }
		if slices.ContainsFunc(o.ELF.VersionNeeds, isGlibcs) {
			evidence = []string{o.Name + " is built for glibc, and the loader is musl's"}
		}
		m.reportUndefined(o, undefined, Fatal, evidence)
	}
}
