package loader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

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
		library := g.named(need.Library)
		if library == nil {
			unmet = append(unmet, need)
			if !g.incomplete {
				g.result.add(Fault{
					Rule: finding.MissingLibrary, Missing: need.Library, Chain: append(g.chain(o), need.Library),
					Problem: fmt.Sprintf("%s needs versions of %s, which nothing loads", g.describe(o), need.Library),
					Fix:     shellword.Join("patchelf", "--add-needed", need.Library, o.Entry.Path),
				})
			}
			continue
		}
		if need.Weak || slices.Contains(library.ELF.Versions, need.Version) {
			continue
		}
		effect, evidence := Fatal, newestVersion(library, need.Version)
		if len(library.ELF.Versions) == 0 {
			// The loader only prints a warning, unless it then trips over a symbol.
			var trips bool
			effect, trips = g.unversionedEffect(o, library, need, bindAllNow)
			if !trips {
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
			trips = true
			if !symbol.Lazy || o.ELF.BindNow || bindAllNow {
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
