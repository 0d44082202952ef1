package gobin

import "slices"

// followVariables handles package variables: those that hold a program's name,
// and those that hold a launcher, as in "var execCommand = exec.Command".
func (a *analysis) followVariables() error {
	holders := a.launcherVariables()
	if len(holders) == 0 && len(a.variables) == 0 {
		return nil
	}
	var wanted [1 << 12]bool
	for address := range holders {
		wanted[address>>3%uint64(len(wanted))] = true
	}
	for address := range a.variables {
		wanted[address>>3%uint64(len(wanted))] = true
	}
	var callers []function
	writers := map[uint64][]function{}
	err := a.scanText(func(code []byte, address uint64) {
		a.arch.scanReferences(code, address, func(site, target uint64, isStore bool) {
			switch {
			case !wanted[target>>3%uint64(len(wanted))]:
			case isStore && a.variables[target] != nil:
				writers[target] = append(writers[target], a.table.containing(site))
			case !isStore && holders[target] != nil:
				callers = append(callers, a.table.containing(site))
			}
		})
	})
	for _, f := range slices.Compact(callers) {
		a.examineValueCalls(a.body(f), holders)
	}
	a.followLaunchers()
	for address, sites := range a.variables {
		a.resolveVariable(address, sites, slices.Compact(writers[address]))
	}
	return err
}

// launcherVariables returns the variables that start out holding a launcher.
func (a *analysis) launcherVariables() map[uint64][]launcher {
	byEntry := map[uint64][]launcher{}
	for l := range a.known {
		byEntry[a.table.entries[l.function]] = append(byEntry[a.table.entries[l.function]], l)
	}
	holders := map[uint64][]launcher{}
	textEnd := a.table.entries[len(a.table.entries)-1]
	a.image.eachDataWord(func(address uint64, rest []byte) bool {
		// A function value points at a read-only word that holds the entry.
		if value := a.image.Word(rest); value%8 == 0 && value > textEnd && value < address && !a.image.isData(value) {
			if held := byEntry[a.image.wordAt(value)]; held != nil {
				holders[address] = held
			}
		}
		return true
	})
	return holders
}

func (a *analysis) examineValueCalls(b *body, holders map[uint64][]launcher) {
	for i, s := range b.steps {
		if s.kind != call || s.from.kind != register {
			continue
		}
		entry, at := b.source(i, s.from)
		if entry.kind != field || entry.n != 0 {
			continue
		}
		value := reg(uint64(entry.base))
		for _, origin := range a.origins(b, at, pair{value, value}, 0) {
			if origin.both(variable) {
				for _, l := range holders[origin[0].n] {
					a.known[l] = true
					a.examine(b, i, l.register)
				}
			}
		}
	}
}

// resolveVariable takes a string variable's first value and the constants that
// are stored in it. It is unresolved if anything else is stored, or nothing.
func (a *analysis) resolveVariable(address uint64, sites []site, writers []function) {
	itself := pair{{kind: variable, n: address}, {kind: variable, n: address + 8}}
	values := []pair{{{kind: constant, n: a.image.wordAt(address)}, {kind: constant, n: a.image.wordAt(address + 8)}}}
	for _, f := range writers {
		values = append(values, a.resultOrigins(f, itself, 0)...)
	}
	for _, at := range sites {
		named := false
		for _, value := range values {
			// Older write barriers store the pointer out of sight, on a path of their own.
			if value[0] == itself[0] {
				continue
			}
			if !value.both(constant) || !a.record(at, value[0].n, value[1].n) {
				a.unresolved[at] = true
			}
			named = named || value[1].n != 0
		}
		if !named {
			a.unresolved[at] = true
		}
	}
}
