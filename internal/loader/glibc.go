package loader

import (
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// glibc holds the rules of glibc's ld.so.
type glibc struct{ *process }

func (g glibc) settings() *program.Libc { return g.loader.ELF.Libc }

func (g glibc) loaded(name string, by *Object) *Object {
	// With a token in it, one name can mean another file to each library.
	if expanded, _ := g.expand(name, by); expanded != name {
		return nil
	}
	return g.named(name)
}

func (g glibc) named(name string) *Object {
	for _, o := range g.objects {
		if o.ELF.Soname == name || o != g.main && (o.Name == name || o.Path == name || slices.Contains(o.aliases, name)) {
			return o
		}
	}
	return nil
}

func (g glibc) preloads() []string {
	names := strings.FieldsFunc(g.Env.Get("LD_PRELOAD"), func(c rune) bool { return c == ' ' || c == ':' })
	names = slices.DeleteFunc(names, func(name string) bool { return g.secure && strings.Contains(name, "/") })
	list, _ := g.readConfig("/etc/ld.so.preload")
	for line := range strings.Lines(list) {
		line, _, _ = strings.Cut(line, "#")
		names = append(names, strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(": \t\n", c) })...)
	}
	return names
}

func (g glibc) search(s *search) {
	if strings.Contains(s.name, "/") {
		if name, ok := g.expand(s.name, s.by); name != s.name && g.secure && !s.isPreload {
			s.remark("a program that is setuid or has file capabilities may not need a library by $ORIGIN, $LIB or $PLATFORM")
		} else if ok {
			s.try(name, "its path")
		}
		return
	}
	if !s.by.ELF.HasRunPath {
		for o := s.by; o != nil; o = o.Parent {
			if g.searchList(s, o.ELF.RPath, o, "RPATH") {
				return
			}
		}
	}
	libraryPath := strings.ReplaceAll(g.getenv("LD_LIBRARY_PATH"), ";", ":")
	if g.searchList(s, libraryPath, g.main, "LD_LIBRARY_PATH") || g.searchList(s, s.by.ELF.RunPath, s.by, "RUNPATH") || g.searchCache(s) {
		return
	}
	if s.by.ELF.NoDefaultLib {
		s.remark("%s is linked with -z nodefaultlib, so the default directories are not searched", s.by.Name)
		return
	}
	g.searchDirs(s, g.settings().DefaultDirs, "default directory")
}

func (g glibc) searchList(s *search, list string, owner *Object, label string) bool {
	if list == "" {
		return false
	}
	var dirs []string
	for element := range strings.SplitSeq(list, ":") {
		if dir, ok := g.expand(element, owner); ok {
			dirs = append(dirs, g.Env.Abs(dir))
		}
	}
	if label != "LD_LIBRARY_PATH" {
		label += " of " + owner.Name
	}
	return g.searchDirs(s, dirs, label)
}

func (g glibc) searchDirs(s *search, dirs []string, label string) bool {
	for _, dir := range dirs {
		if label == "default directory" {
			s.lookedIn(dir)
		} else {
			s.lookedIn(dir + " (" + label + ")")
		}
		if entry, err := g.Root.Stat(dir); err != nil && rootfs.IsAbsent(err) || err == nil && !entry.Mode.IsDir() {
			continue
		}
		for _, level := range g.hwcaps() {
			if s.try(join(dir, "glibc-hwcaps/"+level+"/"+s.name), label) == settled {
				g.usedHWCaps(level)
				return true
			}
		}
		for _, sub := range g.legacySubdirs() {
			if s.try(join(dir, sub+"/"+s.name), label) == settled {
				return true
			}
		}
		// A looping link ends this list of directories, but not the search.
		if result := s.try(join(dir, s.name), label); result != absent {
			return result == settled
		}
	}
	return false
}

func (g glibc) searchCache(s *search) bool {
	file := g.settings().ConfigFile
	if file == "" || s.isGuardedPreload() {
		return false
	}
	cache := g.libraryCache(file, g.main.ELF.Target)
	s.lookedIn(file + cache.state)
	entry, ok := cache.lookUp(s.name, cacheFlags(g.loader.ELF), g.hwcaps(), g.legacyBits())
	if !ok || s.by.ELF.NoDefaultLib && g.inDefaultDir(entry.path) {
		return false
	}
	if s.try(entry.path, "ld.so.cache") == settled {
		g.usedHWCaps(entry.hwcaps)
		return true
	}
	s.cachedAs = entry.path
	return false
}

func (g glibc) inDefaultDir(name string) bool {
	return slices.ContainsFunc(g.settings().DefaultDirs, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
}

// platforms is the usual value of $PLATFORM, where it does not vary by CPU.
var platforms = map[elf.Machine]string{elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64", elf.EM_386: "i686", elf.EM_ARM: "v7l"}

// expand replaces $ORIGIN, $LIB and $PLATFORM, or says that text is dropped.
func (g glibc) expand(text string, owner *Object) (string, bool) {
	if !strings.Contains(text, "$") {
		return text, true
	}
	var lib string
	if dirs := g.settings().DefaultDirs; len(dirs) > 0 {
		lib = strings.TrimPrefix(strings.TrimPrefix(dirs[0], "/usr"), "/")
	}
	values := map[string]string{"ORIGIN": dirOf(owner.Path), "LIB": lib, "PLATFORM": platforms[g.main.ELF.Target.Machine]}
	parts := strings.Split(text, "$")
	expanded, usesOrigin := parts[0], false
	for _, part := range parts[1:] {
		name, rest := cutToken(part)
		value, known := values[name]
		switch {
		case !known:
			expanded += "$" + part
			continue
		case value == "", name == "ORIGIN" && g.secure && (expanded != "" || rest != "" && rest[0] != '/'):
			return "", false
		}
		expanded, usesOrigin = expanded+value+rest, usesOrigin || name == "ORIGIN"
	}
	if usesOrigin && g.secure && owner == g.main && !g.inDefaultDir(path.Clean(expanded)+"/") {
		return "", false
	}
	return expanded, true
}

// cutToken splits what follows a dollar sign into a name and the rest.
func cutToken(text string) (name, rest string) {
	if braced, ok := strings.CutPrefix(text, "{"); ok {
		if name, rest, ok = strings.Cut(braced, "}"); ok {
			return name, rest
		}
	}
	rest = strings.TrimLeftFunc(text, func(c rune) bool {
		return c == '_' || c >= '0' && c <= '9' || c >= 'A' && c <= 'Z' || c >= 'a' && c <= 'z'
	})
	return text[:len(text)-len(rest)], rest
}

func (g glibc) judge(info *program.Info) (passOver bool, problem string) {
	want, library := g.main.ELF.Target, info.ELF
	if library == nil || library.Target == (program.Target{}) {
		return false, unloadable(info)
	}
	foreign := "it is built for " + library.Target.String()
	// Debian's loader, known by its multiarch directories, checks the machine
	// before the byte order.
	debian := slices.ContainsFunc(g.settings().DefaultDirs, func(dir string) bool { return strings.Contains(dir, "-linux-gnu") })
	switch {
	case library.Target.Class != want.Class:
		return true, foreign
	case library.Target.Data != want.Data:
		return debian, foreign
	case library.Oddity != "" && (library.Target.Machine == want.Machine || !debian):
		return false, library.Oddity
	case library.Target.Machine != want.Machine:
		return true, foreign
	case !sameABI(library, g.loader.ELF):
		return true, "it is built for another floating-point or calling convention"
	case library.Damage == "" && (library.Type == elf.ET_EXEC || library.PIE):
		return false, "it is a program, not a library"
	}
	return false, unloadable(info)
}

// Bits of the ELF header's flags that name an ABI.
const (
	armSoftFloat  = 0x200
	armHardFloat  = 0x400
	riscvFloatABI = 0x6
	ppc64ABI      = 0x3
)

func sameABI(library, loader *program.ELF) bool {
	var mask uint32
	switch loader.Target.Machine {
	case elf.EM_RISCV:
		return library.Flags&riscvFloatABI == loader.Flags&riscvFloatABI
	case elf.EM_ARM:
		mask = armSoftFloat | armHardFloat
	case elf.EM_PPC64:
		mask = ppc64ABI
	default:
	}
	a, b := library.Flags&mask, loader.Flags&mask
	return a == 0 || b == 0 || a == b
}
