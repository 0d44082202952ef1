package gobin

import (
	"slices"
	"strings"
)

// A stripped binary does not say which interface a call goes through. Calls of
// k8s.io/utils/exec.Interface are known by their shape: the method's slot, the
// registers that are filled, and what is done with the result.

const executorCommand = "k8s.io/utils/exec.(*executor).Command"

// Offsets in the method tables, where methods are sorted by name.
const (
	commandSlot        = 0x18
	commandContextSlot = 0x20
	lookPathSlot       = 0x28

	combinedOutputSlot = 0x18
	outputSlot         = 0x20
	runSlot            = 0x28
	startSlot          = 0x58
	waitSlot           = 0x78
)

func isCmdSlot(offset uint64) bool {
	return offset%8 == 0 && offset >= combinedOutputSlot && offset <= waitSlot
}

// methodCall is an indirect call through a method table.
type methodCall struct {
	step int
	slot uint64
	// table is the register that holds the method table at step loaded.
	table  operand
	loaded int
}

func (b *body) methodCalls() []methodCall {
	var calls []methodCall
	for i, s := range b.steps {
		if s.kind == call && s.from.kind == register {
			if method, at := b.source(i, s.from); method.kind == field {
				calls = append(calls, methodCall{step: i, slot: method.n, table: reg(uint64(method.base)), loaded: at})
			}
		}
	}
	return calls
}

// takes reports whether the call's last argument is in register last. The
// register after it may hold only the method's address.
func (b *body) takes(c methodCall, last uint64) bool {
	if !b.setsBefore(c.step, reg(last)) || b.steps[c.step].from.n <= last {
		return false
	}
	next, _ := b.source(c.step, reg(last+1))
	return next.kind != constant || b.feedsOn(c.step, reg(last+1))
}

// feedsOn reports whether a register is only a stop on a value's way elsewhere.
func (b *body) feedsOn(call int, r operand) bool {
	_, set := b.source(call, r)
	return slices.ContainsFunc(b.steps[set+1:call], func(s step) bool { return s.from == r })
}

func (a *analysis) followInterfaceCalls(candidates []function) {
	type lookUp struct {
		body *body
		call methodCall
	}
	var lookUps []lookUp
	for _, f := range candidates {
		b := a.body(f)
		calls := b.methodCalls()
		for i, c := range calls {
			// After the receiver and any context come the name and a slice.
			name := 1 + (c.slot-commandSlot)/4
			switch {
			case c.slot == lookPathSlot && b.takes(c, 2):
				lookUps = append(lookUps, lookUp{b, c})
			case c.slot != commandSlot && c.slot != commandContextSlot:
			case b.takes(c, name+4) && b.passesSlice(c.step, name+2) && b.runsResult(c, calls[i+1:]):
				a.guessed[f] = true
				a.examine(b, c.step, name)
			}
		}
	}
	// LookPath's shape is too common to go by alone.
	users := a.startingPackages()
	for _, l := range lookUps {
		pointer, _ := l.body.source(l.call.step, reg(1))
		length, _ := l.body.source(l.call.step, reg(2))
		name, isName := a.programName(pointer.n, length.n)
		if !isName || !(pair{pointer, length}).both(constant) {
			continue
		}
		likely := users[PackageOf(a.table.name(l.body.function))] && !strings.Contains(name, "/") && l.body.checksError(l.call.step, 2)
		if likely || a.isExecutor(l.body, l.call.loaded, l.call.table, 0) {
			a.examine(l.body, l.call.step, 1)
		}
	}
}

// startingPackages returns the packages that are known to start a program.
func (a *analysis) startingPackages() map[string]bool {
	packages := map[string]bool{}
	for run := range a.runs {
		packages[PackageOf(run.Function)] = true
	}
	return packages
}

// passesSlice rules out constants that cannot be a slice of strings.
func (b *body) passesSlice(call int, first uint64) bool {
	pointer, _ := b.source(call, reg(first))
	length, _ := b.source(call, reg(first+1))
	capacity, _ := b.source(call, reg(first+2))
	if pointer.kind == constant && pointer.n != 0 {
		return false
	}
	return length.kind != constant && capacity.kind != constant || length == capacity || length.kind != constant && capacity.n < 1<<10
}

// runsResult reports whether the result of c is used as an exec.Cmd: one of the
// methods that start it is called, and that method's error is looked at.
func (b *body) runsResult(c methodCall, later []methodCall) bool {
	return slices.ContainsFunc(later, func(use methodCall) bool {
		if !b.holdsResultOf(use.loaded, use.table, c.step) || b.setsArgument(use.step) {
			return false
		}
		switch use.slot {
		case combinedOutputSlot, outputSlot:
			return b.checksError(use.step, 3)
		case runSlot, startSlot:
			return b.checksError(use.step, 0)
		}
		return false
	})
}

// setsArgument reports whether a method is given arguments, as those that start a command are not.
func (b *body) setsArgument(call int) bool {
	first, _ := b.source(call, reg(1))
	return first.kind == constant && !b.feedsOn(call, reg(1)) || b.isLeftFor(call, reg(1)) && b.isLeftFor(call, reg(2))
}

// isLeftFor reports whether a register is set before the call at step i, and read by nothing else.
func (b *body) isLeftFor(i int, r operand) bool {
	reads := func(s step) bool {
		return s.from == r || s.from.kind == field && uint64(s.from.base) == r.n || s.to.kind == field && uint64(s.to.base) == r.n
	}
	for ; i > 0 && !reads(b.steps[i]); i-- {
		switch s := b.steps[i-1]; {
		case s.kind == move && s.to == r:
			return true
		case s.kind != move && s.kind != other:
			return false
		}
	}
	return false
}

// holdsResultOf reports whether a place, before step i, holds the first result
// of an earlier call. It goes back through the code in order of address.
func (b *body) holdsResultOf(i int, place operand, earlier int) bool {
	for i--; i > earlier; i-- {
		if s := b.steps[i]; s.kind == move && s.to == place {
			place = s.from
		} else if s.kind == call && place.kind == register {
			return false
		}
	}
	return place == reg(0)
}

// checksError reports whether the register that holds a call's error is
// tested, kept or returned, or whether all results are dropped.
func (b *body) checksError(at int, errorRegister uint64) bool {
	const window = 16
	var live uint64 = 1<<(errorRegister+1) - 1
	usesOthers := false
	for _, s := range b.steps[at+1 : min(len(b.steps), at+window)] {
		isResult := s.from.kind == register && s.from.n < 64 && live>>s.from.n&1 != 0
		switch {
		case isResult && s.from.n == errorRegister, s.kind == exit && live>>errorRegister&1 != 0:
			return true
		case s.kind == call || s.kind == jump || s.kind == exit:
			return !usesOthers || errorRegister == 3
		case s.from.kind == field && s.from.base < 64 && live>>s.from.base&1 != 0:
			return false
		}
		usesOthers = usesOthers || isResult
		if s.kind == move && s.to.kind == register && s.to.n < 64 {
			live &^= 1 << s.to.n
		}
	}
	return !usesOthers
}

// isExecutor reports whether a method table is provably that of the executor.
func (a *analysis) isExecutor(b *body, step int, table operand, depth int) bool {
	const maxCallerDepth = 3
	for _, origin := range a.origins(b, step, pair{table, table}, 0) {
		found := false
		switch {
		case origin.both(constant) || origin.both(variable):
			address := origin[0].n
			if origin.both(variable) {
				address = a.image.wordAt(address)
			}
			method := a.table.at(a.image.wordAt(address + commandSlot))
			found = method != noFunction && strings.HasPrefix(a.table.name(method), executorCommand)
		case origin.both(register) && depth < maxCallerDepth:
			a.eachCall([]function{b.function}, func(_ function, caller *body, step int) {
				found = found || a.isExecutor(caller, step, origin[0], depth+1)
			})
		}
		if found {
			return true
		}
	}
	return false
}
