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
	bindAllNow := g.opening || g.Env.Get("LD_BIND_NOW") != ""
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
