package gobin

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
)

// launchers gives, for each function that takes a program's name, the register
// in which that name starts.
var launchers = map[string]uint64{
	"os/exec.Command": 0, "os/exec.CommandContext": 2, "os/exec.LookPath": 0, "os/exec.lookPath": 0,
	"os.StartProcess": 0, "syscall.Exec": 0, "syscall.ForkExec": 0, "syscall.StartProcess": 0,
}

// launcher is a function that starts the program named by one of its
// parameters: one of the standard library's, or a wrapper.
type launcher struct {
	function function
	register uint64
}

// analysis finds the programs that a binary starts.
type analysis struct {
	image *image
	table *functionTable
	arch  architecture
	// hasExecutor is set if the binary holds k8s.io/utils/exec.
	hasExecutor bool

	// calls holds every direct call, as offsets from the first function.
	calls    []callSite
	bodies   map[function]*body
	returned map[resultKey][]pair
	// budget bounds the work on a hostile file, in steps.
	budget int

	// known says of each launcher whether a call of it was found.
	known   map[launcher]bool
	pending []launcher
	// variables holds the call sites that take a name from each package variable.
	variables map[uint64][]site

	runs       map[Run]bool
	unresolved map[site]bool
	// guessed holds the functions whose call was known by its shape alone.
	guessed map[function]bool
}

type callSite struct{ site, target uint32 }

// site is a call in a function.
type site struct {
	function function
	address  uint64
}

func newAnalysis(image *image, table *functionTable, arch architecture, hasExecutor bool) *analysis {
	const workLimit = 20_000_000
	return &analysis{
		image: image, table: table, arch: arch, hasExecutor: hasExecutor, budget: workLimit,
		bodies: map[function]*body{}, returned: map[resultKey][]pair{}, known: map[launcher]bool{},
		variables: map[uint64][]site{}, runs: map[Run]bool{}, unresolved: map[site]bool{}, guessed: map[function]bool{},
	}
}

func (a *analysis) run() error {
	candidates, err := a.scanCalls()
	if err != nil {
		return err
	}
	for f := range function(len(a.table.nameOffsets)) {
		name := a.table.names[min(int(a.table.nameOffsets[f]), len(a.table.names)):]
		if bytes.HasPrefix(name, []byte("os")) || bytes.HasPrefix(name, []byte("syscall.")) {
			if register, ok := launchers[a.table.name(f)]; ok {
				a.addLauncher(launcher{f, register})
			}
		}
	}
	a.followInterfaceCalls(candidates)
	a.followLaunchers()
	if err := a.followVariables(); err != nil {
		return err
	}
	a.followLaunchers()
	for l, called := range a.known {
		// It is reached through an interface or a function value, if at all.
		if !called && !isPlumbing(a.table.name(l.function)) {
			a.unresolved[site{function: l.function}] = true
		}
	}
	return nil
}

// isPlumbing is true for the packages that only pass a name on.
func isPlumbing(function string) bool {
	packages := []string{"os", "os/exec", "syscall", "k8s.io/utils/exec", "golang.org/x/sys/execabs", "golang.org/x/sys/unix"}
	return slices.Contains(packages, PackageOf(function))
}

// scanText passes over all code once, in pieces that end at a function's end.
func (a *analysis) scanText(visit func(code []byte, address uint64)) error {
	const pieceSize = 256 << 10
	entries := a.table.entries
	var buffer []byte
	for start, end := 0, 1; end < len(entries); end++ {
		size := entries[end] - entries[start]
		if size < pieceSize && end < len(entries)-1 {
			continue
		}
		size = min(size, a.image.Available(entries[start]), maxFunctionSize+pieceSize)
		buffer = slices.Grow(buffer[:0], int(size))[:size]
		if err := a.image.ReadInto(buffer, entries[start]); err != nil {
			return err
		}
		visit(buffer, entries[start])
		start = end
	}
	return nil
}

// scanCalls indexes the direct calls, and returns the functions that may call
// the k8s.io/utils/exec interface.
func (a *analysis) scanCalls() ([]function, error) {
	first := a.table.entries[0]
	size := a.table.entries[len(a.table.entries)-1] - a.table.entries[0]
	var candidates []function
	var interfaceCall func(uint64)
	if a.hasExecutor {
		interfaceCall = func(site uint64) { candidates = append(candidates, a.table.containing(site)) }
	}
	// The runtime comes first, and is most calls' target. It starts no programs.
	var afterRuntime uint64
	for f := range function(len(a.table.nameOffsets)) {
		if name := a.table.rawName(f); bytes.HasPrefix(name, []byte("syscall.")) || bytes.HasPrefix(name, []byte("os.")) {
			afterRuntime = a.table.entries[f] - first
			break
		}
	}
	err := a.scanText(func(code []byte, address uint64) {
		a.arch.scan(code, address, func(site, target uint64) {
			target -= first
			if target >= afterRuntime && target < size {
				a.calls = append(a.calls, callSite{uint32(site - first), uint32(target)})
			}
		}, interfaceCall)
	})
	slices.Sort(candidates)
	return slices.Compact(candidates), err
}

const maxFunctionSize = 4 << 20

func (a *analysis) body(f function) *body {
	b, ok := a.bodies[f]
	if !ok {
		start := a.table.entries[f]
		var code []byte
		if size := a.table.entries[f+1] - start; size <= maxFunctionSize && a.budget > 0 {
			code, _ = a.image.Read(start, size)
		}
		b = newBody(f, a.arch.decode(code, start))
		a.bodies[f], a.budget = b, a.budget-len(b.steps)
	}
	return b
}

// eachCall visits the direct calls of the functions.
func (a *analysis) eachCall(callees []function, visit func(callee function, caller *body, step int)) {
	first := a.table.entries[0]
	var filter [1 << 12]bool
	for _, f := range callees {
		filter[(a.table.entries[f]-first)>>4%uint64(len(filter))] = true
	}
	for _, c := range a.calls {
		if !filter[c.target>>4%uint32(len(filter))] {
			continue
		}
		callee := a.table.at(first + uint64(c.target))
		if !slices.Contains(callees, callee) {
			continue
		}
		b := a.body(a.table.containing(first + uint64(c.site)))
		if i := slices.IndexFunc(b.steps, func(s step) bool { return s.address == first+uint64(c.site) && s.kind == call }); i >= 0 {
			visit(callee, b, i)
		}
	}
}

func (a *analysis) addLauncher(l launcher) {
	if _, ok := a.known[l]; !ok {
		a.known[l] = false
		a.pending = append(a.pending, l)
	}
}

// followLaunchers examines the callers of each launcher. Those that pass on a
// parameter are launchers in turn.
func (a *analysis) followLaunchers() {
	for len(a.pending) > 0 && a.budget > 0 {
		round := a.pending
		a.pending = nil
		var callees []function
		for _, l := range round {
			callees = append(callees, l.function)
		}
		a.eachCall(callees, func(callee function, caller *body, step int) {
			for _, l := range round {
				if l.function == callee {
					a.known[l] = true
					a.guessed[caller.function] = a.guessed[caller.function] || a.guessed[callee]
					a.examine(caller, step, l.register)
				}
			}
		})
	}
}

// examine finds the names that a call is given, from a register on.
func (a *analysis) examine(b *body, step int, register uint64) {
	at := site{b.function, b.steps[step].address}
	for _, origin := range a.origins(b, step, stringIn(register), 0) {
		switch {
		case origin.both(variable) && origin[1].n == origin[0].n+8:
			a.variables[origin[0].n] = append(a.variables[origin[0].n], at)
		case origin == stringIn(origin[0].n) && origin[1].n < a.arch.argumentRegisters():
			a.addLauncher(launcher{b.function, origin[0].n})
		case !origin.both(constant) || !a.record(at, origin[0].n, origin[1].n):
			a.unresolved[at] = true
		}
	}
}

// record notes a constant name, and reports whether it is one. The empty
// string, which error paths carry, passes as no name at all.
func (a *analysis) record(at site, pointer, length uint64) bool {
	name, ok := a.programName(pointer, length)
	if ok {
		a.runs[Run{Program: name, Function: a.table.name(at.function)}] = true
	}
	return ok || length == 0
}

func (a *analysis) programName(pointer, length uint64) (string, bool) {
	const longestName = 255
	if length == 0 || length > longestName {
		return "", false
	}
	name := string(a.image.bytesAt(pointer, length))
	isOdd := func(c rune) bool { return c <= ' ' || c >= 0x7f || strings.ContainsRune(`%"'<>|&;:,=*?\`, c) }
	return name, strings.Trim(name, "./") != "" && !strings.ContainsFunc(name, isOdd) && !strings.HasSuffix(name, "/")
}

func (a *analysis) results() ([]Run, []string) {
	runs := slices.SortedFunc(maps.Keys(a.runs), func(x, y Run) int {
		return cmp.Or(cmp.Compare(x.Program, y.Program), cmp.Compare(x.Function, y.Function))
	})
	var unresolved []string
	starting := a.startingPackages()
	for at := range a.unresolved {
		if name := a.table.name(at.function); !isPlumbing(name) && (!a.guessed[at.function] || starting[PackageOf(name)]) {
			unresolved = append(unresolved, name)
		}
	}
	slices.Sort(unresolved)
	return runs, unresolved
}
