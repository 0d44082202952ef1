package gobin

import "slices"

// architecture reads one machine's code. Registers are numbered so that Go's
// calling convention passes arguments and results in 0, 1, 2 and so on.
type architecture interface {
	// decode reduces a function to steps.
	decode(code []byte, address uint64) []step
	// scan finds, without decoding, what may be direct calls and calls of the
	// k8s.io/utils/exec interface. Finding too much costs only time.
	scan(code []byte, address uint64, call func(site, target uint64), interfaceCall func(site uint64))
	// scanReferences likewise finds loads from and stores to fixed addresses.
	scanReferences(code []byte, address uint64, reference func(site, target uint64, isStore bool))
	// argumentRegisters is how many registers carry arguments.
	argumentRegisters() uint64
}

// operand is a place that holds one word, or a known value.
type operand struct {
	kind operandKind
	n    uint64
	// base is the register that a field is read through.
	base uint8
}

type operandKind uint8

const (
	unknown  operandKind = iota
	constant             // the value n
	register             // register n
	slot                 // the stack at offset n
	variable             // the memory at address n
	field                // the memory at offset n from register base
)

func reg(n uint64) operand { return operand{kind: register, n: n} }

// step is what one instruction does, as far as following a string goes. An
// instruction can take several steps.
type step struct {
	kind    stepKind
	address uint64
	// to and from are a move's operands; from is also what an indirect call calls.
	to, from operand
	// target is where a direct call or a jump goes; 0 if that is not known.
	target uint64
	// condition tells conditional moves apart.
	condition uint16
}

type stepKind uint8

const (
	other stepKind = iota
	move
	conditionalMove
	compare
	call
	branch
	jump
	exit
	// trap does not go on, and undecoded may have changed anything.
	trap
	undecoded
)

// body is a decoded function.
type body struct {
	function function
	steps    []step
	// jumpsTo lists, for a step, the jumps and branches that lead to it.
	jumpsTo map[int][]int
	// tableJumps are the jumps whose target is computed, as by a switch.
	tableJumps []int
}

func newBody(f function, steps []step) *body {
	b := &body{function: f, steps: steps, jumpsTo: map[int][]int{}}
	for i, s := range steps {
		if s.kind == jump && s.target == 0 {
			b.tableJumps = append(b.tableJumps, i)
		} else if s.kind == jump || s.kind == branch {
			to, found := slices.BinarySearchFunc(steps, s.target, func(s step, address uint64) int { return int(s.address - address) })
			if found {
				b.jumpsTo[to] = append(b.jumpsTo[to], i)
			}
		}
	}
	return b
}

// before returns the steps that can run just before step i.
func (b *body) before(i int) []int {
	previous := b.jumpsTo[i]
	if kind := b.steps[i-1].kind; kind != jump && kind != exit && kind != trap {
		return append(slices.Clip(previous), i-1)
	}
	if len(previous) == 0 {
		return b.tableJumps
	}
	return previous
}

// source follows a register back through straight code from step i, and
// returns the load or constant that set it, and that step.
func (b *body) source(i int, of operand) (operand, int) {
	for i--; i >= 0 && b.steps[i].kind != call && b.steps[i].kind != jump; i-- {
		if s := b.steps[i]; s.kind == move && s.to == of {
			of = s.from
			if of.kind != register {
				return of, i
			}
		}
	}
	return operand{}, 0
}

// setsBefore reports whether straight code sets a register for the call at step i.
func (b *body) setsBefore(i int, r operand) bool {
	for i--; i >= 0 && b.steps[i].kind != call && b.steps[i].kind != jump; i-- {
		if b.steps[i].kind == move && b.steps[i].to == r {
			return true
		}
	}
	return false
}
