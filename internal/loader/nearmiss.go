package loader

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// stem is a library's name without its version: "libz" for "libz.so.1".
func stem(name string) (string, bool) {
	before, _, ok := strings.Cut(path.Base(name), ".so")
	return before, ok
}

// Libraries returns the paths of the files named like name in any version,
// wherever they are. On a live root it looks in the usual places only.
func (l *Loader) Libraries(name string) []string {
	if l.libraries == nil {
		l.libraries = map[string][]string{}
		note := func(file string) {
			if key, ok := stem(file); ok {
				l.libraries[key] = append(l.libraries[key], file)
			}
		}
		if !l.Root.Live() {
			l.Root.Walk("/", func(entry rootfs.Entry) { note(entry.Path) })
		} else {
			for _, pattern := range []string{"/usr/lib*/*", "/usr/lib/*-linux-*/*", "/usr/local/lib*/*", "/opt/*/lib*/*"} {
				for _, file := range l.Root.Glob(pattern + ".so*") {
					note(file)
				}
			}
		}
	}
	key, _ := stem(name)
	return l.libraries[key]
}

// nearMisses looks for the library where the loader did not.
func (s *search) nearMisses() (hints []string, fix string, elsewhere bool) {
	var others []string
	for _, file := range s.Libraries(s.name) {
		entry, err := s.Root.Resolve(file, s.Env.User)
		if err != nil || !s.Env.User.CanRead(entry.File) || entry.ELF() == nil || entry.ELF().Target != s.main.ELF.Target {
			continue
		}
		switch dir, base := path.Split(file); {
		case base == path.Base(s.name):
			hint, fix := s.whyNotSearched(path.Clean(dir))
			return []string{hint}, fix, true
		case entry.ELF().Soname == s.name:
			hints = []string{fmt.Sprintf("%s is that library, but no link gives it the name %s", file, s.name)}
			fix = shellword.Join("ln", "-sf", base, dir+s.name)
		case entry.ELF().Soname == base:
			others = append(others, file)
		}
	}
	if len(hints) == 0 && len(others) > 0 {
		return []string{"another version is there: " + strings.Join(others[:min(3, len(others))], ", ")}, "", false
	}
	return hints, fix, fix != ""
}

func (s *search) whyNotSearched(dir string) (hint, fix string) {
	found := "it is in " + dir + ", but "
	inRunPath := func(o *Object) bool { return slices.Contains(strings.Split(o.ELF.RunPath, ":"), dir) }
	switch {
	case len(s.remarks) > 0 && strings.Contains(s.remarks[0], "circle"):
		return found + "the looping link ends the search before it", "remove the looping link"
	case s.secure && strings.Contains(s.Env.Get("LD_LIBRARY_PATH")+s.main.ELF.RunPath+s.main.ELF.RPath, dir),
		s.secure && strings.Contains(s.main.ELF.RunPath+s.main.ELF.RPath, "ORIGIN"):
		return found + "the loader ignores LD_LIBRARY_PATH and $ORIGIN for a program that is setuid or has file capabilities",
			"move it to a default directory"
	case s.loader.ELF.Libc.Kind == program.Musl:
		file := musl{s.process}.pathFile()
		return found + "musl does not search there", fmt.Sprintf("list %s in %s, after /lib:/usr/local/lib:/usr/lib", dir, file)
	case s.by != s.main && inRunPath(s.main):
		return found + "the program's RUNPATH does not reach the needs of " + s.by.Name, fmt.Sprintf("give %s its own RUNPATH", s.by.Entry.Path)
	case slices.Contains(s.ConfiguredDirs(), dir):
		return found + "ld.so.cache does not list it; the loader never reads ld.so.conf, which does", "run ldconfig after the library is in place"
	}
	return found + "ld.so.cache does not list it", fmt.Sprintf("echo %s >> /etc/ld.so.conf.d/local.conf && ldconfig", shellword.Quote(dir))
}

// ConfiguredDirs returns the directories that ld.so.conf and its usual includes
// name. They count only once ldconfig has run.
func (l *Loader) ConfiguredDirs() []string {
	var dirs []string
	for _, file := range append(l.Root.Glob("/etc/ld.so.conf.d/*.conf"), "/etc/ld.so.conf") {
		text, _ := l.readConfig(file)
		for line := range strings.Lines(text) {
			if dir, _, _ := strings.Cut(strings.TrimLeft(line, " \t"), "#"); path.IsAbs(dir) {
				dirs = append(dirs, path.Clean(strings.TrimSpace(dir)))
			}
		}
	}
	return dirs
}
