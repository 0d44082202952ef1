package gobin

import (
	"slices"
	"strings"
)

// pair is the two words of a string: its pointer and its length. They are
// followed together, so that one branch's pointer never meets another's length.
type pair [2]operand

// stringIn returns the string that starts in register n.
func stringIn(n uint64) pair { return pair{reg(n), reg(n + 1)} }

func (p pair) both(kind operandKind) bool { return p[0].kind == kind && p[1].kind == kind }

func (p pair) either(kind operandKind) bool { return p[0].kind == kind || p[1].kind == kind }

// position is a point of a trace: the places that hold the value before a step.
type position struct {
	step  int
	value pair
	// choice is how the conditional move just passed went; its twin for the
	// other word must go the same way.
	choice choice
}

type choice struct {
	condition    uint16
	taken, stale bool
}

const (
	maxPositions   = 50_000
	maxResultDepth = 3
)

// origins follows a value back from before a step along every path. Each origin
// is two constants, two variables, the registers of a parameter, or unknown.
func (a *analysis) origins(b *body, at int, value pair, depth int) []pair {
	var found []pair
	seen := map[position]bool{}
	pending := []position{{step: at, value: value}}
	for len(pending) > 0 {
		p := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[p] {
			continue
		}
		seen[p] = true
		a.budget--
		if len(seen) > maxPositions || a.budget < 0 {
			return append(found, pair{})
		}
		lost := p.value.either(unknown) || p.value.either(field)
		if lost || p.step == 0 || p.value.both(constant) || p.value.both(variable) && p.value != value {
			if lost || p.value.either(slot) {
				p.value = pair{}
			}
			if !slices.Contains(found, p.value) {
				found = append(found, p.value)
			}
			continue
		}
		for _, previous := range b.before(p.step) {
			p.step = previous
			pending = a.undo(pending, b.steps[previous], p, depth)
		}
	}
	return found
}

// undo appends where the value was before step s ran.
func (a *analysis) undo(pending []position, s step, p position, depth int) []position {
	moved := p
	for i, place := range p.value {
		if place == s.to {
			moved.value[i] = s.from
		}
	}
	switch s.kind {
	case move:
		return append(pending, moved)
	case conditionalMove:
		return undoConditionalMove(pending, s, p, moved)
	case compare:
		p.choice.stale = p.choice.condition != 0
	case undecoded:
		p.value = pair{}
	case call:
		return a.undoCall(pending, s, p, depth)
	default:
	}
	return append(pending, p)
}

func undoConditionalMove(pending []position, s step, kept, moved position) []position {
	switch made := kept.choice; {
	case kept.value == moved.value:
		return append(pending, kept)
	case made.condition == 0:
		kept.choice = choice{condition: s.condition}
		moved.choice = choice{condition: s.condition, taken: true}
		return append(pending, kept, moved)
	case made.stale || made.condition != s.condition:
		kept.value = pair{}
	case made.taken:
		kept = moved
	}
	kept.choice = choice{}
	return append(pending, kept)
}

func (a *analysis) undoCall(pending []position, s step, p position, depth int) []position {
	callee, name := a.table.at(s.target), ""
	if callee != noFunction {
		name = a.table.name(callee)
	} else if inside := a.table.containing(s.target); inside != noFunction {
		name = a.table.name(inside) // Duff's devices are entered in the middle
	}
	switch {
	case strings.HasPrefix(name, "runtime.panic"), strings.HasPrefix(name, "runtime.goPanic"), name == "runtime.gopanic", name == "runtime.throw":
		return pending // it does not return, so this is no path
	case !p.value.either(register), strings.Contains(name, "gcWriteBarrier"), strings.HasPrefix(name, "runtime.duff"):
		return append(pending, p)
	case p.value == stringIn(0) && strings.EqualFold(name, "os/exec.LookPath"):
		return append(pending, p) // the path stands for the name that was looked up
	case p.value.both(register) && callee != noFunction && depth < maxResultDepth && !strings.HasPrefix(name, "runtime."):
		for _, origin := range a.resultOrigins(callee, p.value, depth+1) {
			p.value = origin
			pending = append(pending, p)
		}
		return pending
	}
	p.value = pair{}
	return append(pending, p)
}

type resultKey struct {
	function function
	value    pair
}

// resultOrigins returns the origins of what some places hold when f returns.
func (a *analysis) resultOrigins(f function, value pair, depth int) []pair {
	key := resultKey{f, value}
	if known, ok := a.returned[key]; ok {
		return known
	}
	a.returned[key] = []pair{{}} // for recursion
	var found []pair
	b := a.body(f)
	for i, s := range b.steps {
		if s.kind == exit {
			found = append(found, a.origins(b, i, value, depth)...)
		}
	}
	// A function that computes some results, as filepath.Clean does, returns
	// its constants only in corner cases; they are no program's name.
	if len(found) == 0 || value.both(register) && slices.Contains(found, pair{}) && !a.callsLookPath(b) {
		found = []pair{{}}
	}
	a.returned[key] = found
	return found
}

func (a *analysis) callsLookPath(b *body) bool {
	return slices.ContainsFunc(b.steps, func(s step) bool {
		callee := a.table.at(s.target)
		return s.kind == call && callee != noFunction && strings.EqualFold(a.table.name(callee), "os/exec.LookPath")
	})
}
