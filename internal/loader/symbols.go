package loader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// witnessKey names a file under one loader's rules.
type witnessKey struct{ importer, loader *program.ELF }

// unresolved returns the imports of o that no object in the process satisfies.
// Most libraries are linked many times over, so it remembers which files were
// enough and does no lookups while those are all present.
func (p *process) unresolved(o *Object, satisfies func(*Object, program.Import) bool) []program.Import {
	key := witnessKey{o.ELF, p.loader.ELF}
	missing := func(witness *program.ELF) bool {
		return !slices.ContainsFunc(p.objects, func(o *Object) bool { return o.ELF == witness })
	}
	if witnesses, ok := p.witnesses[key]; ok && !slices.ContainsFunc(witnesses, missing) {
		return nil
	}
	var undefined []program.Import
	var witnesses []*program.ELF
	last := p.loader
	for _, symbol := range o.ELF.Imports {
		defines := func(provider *Object) bool { return (!symbol.Copied || provider != o) && satisfies(provider, symbol) }
		if !defines(last) {
			i := slices.IndexFunc(p.objects, defines)
			if i < 0 {
				undefined = append(undefined, symbol)
				continue
			}
			last = p.objects[i]
		}
		if !slices.Contains(witnesses, last.ELF) {
			witnesses = append(witnesses, last.ELF)
		}
	}
	if len(undefined) == 0 {
		p.witnesses[key] = witnesses
	}
	return undefined
}

func (p *process) reportUndefined(o *Object, symbols []program.Import, effect Effect, evidence []string) {
	if len(symbols) == 0 {
		return
	}
	var names []string
	for _, symbol := range symbols {
		names = append(names, symbol.Name)
	}
	slices.Sort(names)
	fault := Fault{
		Rule: finding.UndefinedSymbol, Effect: effect, Missing: names[0], Chain: append(p.chain(o), names[0]),
		Problem:  fmt.Sprintf("no library defines %s, which %s uses", names[0], p.describe(o)),
		Evidence: evidence, Fix: fmt.Sprintf("ship the library builds that %s was linked against", o.Entry.Path),
	}
	const shown = 8
	if others := names[1:]; len(others) > shown {
		fault.Evidence = append(fault.Evidence, fmt.Sprintf("also undefined: %s and %d more", strings.Join(others[:shown], ", "), len(others)-shown))
	} else if len(others) > 0 {
		fault.Evidence = append(fault.Evidence, "also undefined: "+strings.Join(others, ", "))
	}
	for _, library := range p.objects {
		if twin := p.twin(library); twin != nil && twin.ELF().Satisfies(symbols[0]) {
			fault.Evidence = append(fault.Evidence, fmt.Sprintf("%s defines it, but %s leads to %s", twin.Path, library.Path, library.Entry.Path))
			fault.Fix = shellword.Join("ln", "-sf", twin.Path, library.Path)
		}
	}
	p.result.add(fault)
}

func (p *process) describe(o *Object) string {
	if o == p.main && len(p.prefix) == 0 {
		return "it"
	}
	return o.Name
}

func (g glibc) bind(objects []*Object) {
	if !g.checkRelease(objects) {
		return
	}
	bindAllNow := g.Env.Get("LD_BIND_NOW") != ""
	for _, o := range objects {
		unmet := g.checkVersions(o, bindAllNow)
		var eager, lazy []program.Import
		for _, symbol := range g.unresolved(o, func(provider *Object, symbol program.Import) bool { return provider.ELF.Satisfies(symbol) }) {
			switch {
			case symbol.Need == nil && g.incomplete, symbol.Need != nil && slices.Contains(unmet, *symbol.Need):
				// Already reported, as a library or a version.
			case symbol.Lazy && !o.ELF.BindNow && !bindAllNow:
				lazy = append(lazy, symbol)
			default:
				eager = append(eager, symbol)
			}
		}
		g.reportUndefined(o, eager, Fatal, nil)
		g.reportUndefined(o, lazy, Deferred, []string{"the symbol is bound lazily: the program starts, and dies if it makes that call"})
	}
}

// checkRelease reports whether libc suits the loader; they share private structures.
func (g glibc) checkRelease(objects []*Object) bool {
	release := g.settings().Release
	for _, o := range objects {
		libc := o.ELF.Libc
		if libc == nil || libc.Kind != program.GlibcLibrary || libc.Release == "" || release == "" || libc.Release == release {
			continue
		}
		g.result.add(Fault{
			Rule: finding.LoaderMismatch, Missing: o.Name, Chain: g.chain(o),
			Problem:  fmt.Sprintf("the loader is from glibc %s, and %s from glibc %s", release, o.Name, libc.Release),
			Evidence: []string{fmt.Sprintf("%s was found as %s (%s)", o.Name, o.Path, o.FoundBy), "the loader is " + g.loader.Entry.Path},
			Fix:      "take the loader and libc from one build, or keep the other libc off the search path",
		})
		return false
	}
	return true
}

// checkVersions reports the versions that o needs and does not get, and returns them.
func (g glibc) checkVersions(o *Object, bindAllNow bool) []program.VersionNeed {
	var unmet []program.VersionNeed
	for _, need := range o.ELF.VersionNeeds {
		library := g.loaded(need.Library)
		if library == nil {
			unmet = append(unmet, need)
			continue
		}
		if need.Weak || slices.Contains(library.ELF.Versions, need.Version) {
			continue
		}
		effect, evidence := Fatal, newestVersion(library, need.Version)
		if len(library.ELF.Versions) == 0 {
			// The loader only prints a warning, unless it then trips over a symbol.
			var trips bool
			if effect, trips = g.unversionedEffect(o, library, need, bindAllNow); !trips {
				continue
			}
			evidence = library.Entry.Path + " has no symbol versions at all"
		}
		unmet = append(unmet, need)
		g.result.add(Fault{
			Rule: finding.MissingSymbolVersion, Effect: effect, Missing: need.Version, Chain: append(g.chain(o), need.Library),
			Problem:  fmt.Sprintf("%s lacks version %s, which %s needs", need.Library, need.Version, g.describe(o)),
			Evidence: []string{evidence},
		})
	}
	return unmet
}

func (g glibc) unversionedEffect(o, library *Object, need program.VersionNeed, bindAllNow bool) (effect Effect, trips bool) {
	if library.ELF.HasSymbolVersions() || !g.settings().DemandsVersionTable {
		return 0, false
	}
	for _, symbol := range o.ELF.Imports {
		if symbol.Need != nil && *symbol.Need == need {
			if trips = true; !symbol.Lazy || o.ELF.BindNow || bindAllNow {
				return Fatal, true
			}
		}
	}
	return Deferred, trips
}

// newestVersion names the last version of the wanted one's family in a library.
func newestVersion(library *Object, wanted string) string {
	family := strings.TrimRight(wanted, "0123456789.")
	for _, version := range slices.Backward(library.ELF.Versions) {
		if strings.TrimRight(version, "0123456789.") == family {
			return fmt.Sprintf("%s goes up to %s", library.Entry.Path, version)
		}
	}
	return fmt.Sprintf("%s has no version like it", library.Entry.Path)
}
