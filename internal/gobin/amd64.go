package gobin

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

type amd64 struct{}

func (amd64) argumentRegisters() uint64 { return 9 }

// amd64Numbers maps the hardware's order (AX, CX, DX, BX, SP, BP, SI, DI, R8
// and on) to the calling convention's (AX, BX, CX, DI, SI, R8 to R11).
var amd64Numbers = [16]uint64{0, 2, 9, 1, 10, 11, 4, 3, 5, 6, 7, 8, 12, 13, 14, 15}

func amd64Register(r x86asm.Reg) operand {
	switch {
	case r >= x86asm.AL && r <= x86asm.BL:
		return reg(amd64Numbers[r-x86asm.AL])
	case r >= x86asm.AH && r <= x86asm.R15B:
		return reg(amd64Numbers[r-x86asm.AH])
	case r >= x86asm.AX && r <= x86asm.R15:
		return reg(amd64Numbers[(r-x86asm.AX)%16])
	}
	return operand{}
}

// amd64Operand takes next, the following instruction's address, for RIP.
func amd64Operand(arg x86asm.Arg, next uint64) operand {
	switch arg := arg.(type) {
	case x86asm.Reg:
		return amd64Register(arg)
	case x86asm.Imm:
		return operand{kind: constant, n: uint64(arg)}
	case x86asm.Mem:
		displacement := uint64(int32(arg.Disp))
		switch {
		case arg.Index != 0 || arg.Segment != 0 || arg.Base == 0:
		case arg.Base == x86asm.RIP:
			return operand{kind: variable, n: next + displacement}
		case arg.Base == x86asm.RSP:
			return operand{kind: slot, n: displacement}
		default:
			return operand{kind: field, n: displacement, base: uint8(amd64Register(arg.Base).n)}
		}
	}
	return operand{}
}

func (amd64) decode(code []byte, address uint64) []step {
	steps := make([]step, 0, len(code)/4)
	for len(code) > 0 {
		instruction, err := x86asm.Decode(code, 64)
		if err != nil || instruction.Op == 0 {
			instruction.Len = max(1, instruction.Len)
			steps = append(steps, step{kind: undecoded, address: address})
		} else {
			steps = appendAMD64Steps(steps, instruction, address)
		}
		code, address = code[instruction.Len:], address+uint64(instruction.Len)
	}
	return steps
}

func appendAMD64Steps(steps []step, in x86asm.Inst, address uint64) []step {
	next := address + uint64(in.Len)
	s := step{address: address, kind: move, to: amd64Operand(in.Args[0], next)}
	source := amd64Operand(in.Args[1], next)
	if relative, ok := in.Args[0].(x86asm.Rel); ok {
		s.kind, s.target = branch, next+uint64(relative)
	}
	switch op := in.Op; {
	case op == x86asm.CALL:
		s.kind, s.from = call, s.to
	case op == x86asm.JMP:
		s.kind = jump
	case s.kind == branch:
	case op == x86asm.RET:
		s.kind = exit
	case op == x86asm.INT || op == x86asm.UD2:
		s.kind = trap
	case op == x86asm.CMP || op == x86asm.TEST || op == x86asm.BT:
		s.kind, s.from = compare, s.to
	case op == x86asm.NOP || op == x86asm.PUSH || in.Args[0] == nil:
		s.kind = other
	case op == x86asm.MOV && in.DataSize >= 32 && in.MemBytes != 1:
		s.from = source
	case op == x86asm.LEA && source.kind == variable:
		s.from = operand{kind: constant, n: source.n}
	case op == x86asm.XOR && s.to == source:
		s.from = operand{kind: constant}
	case op >= x86asm.CMOVA && op <= x86asm.CMOVS:
		s.kind, s.from, s.condition = conditionalMove, source, uint16(op)
	case op == x86asm.XCHG && s.to == source:
		s.kind = other
	case op == x86asm.XCHG:
		steps = append(steps, step{kind: move, address: address, to: source})
	case in.MemBytes == 16 && s.to.kind >= slot:
		if in.Args[1] == x86asm.X15 { // always zero in Go code
			s.from = operand{kind: constant}
		}
		steps = append(steps, s)
		s.to.n += 8
	case op == x86asm.MUL || op == x86asm.DIV || op == x86asm.IDIV || op == x86asm.IMUL && in.Args[1] == nil:
		steps = append(steps, step{kind: move, address: address, to: amd64Register(x86asm.RAX)})
		s.to = amd64Register(x86asm.RDX)
	}
	return append(steps, s)
}

// each calls visit with the position of every byte b in code.
func each(code []byte, b byte, visit func(at int)) {
	for at := 0; ; at++ {
		skip := bytes.IndexByte(code[at:], b)
		if skip < 0 {
			return
		}
		at += skip
		visit(at)
	}
}

// relativeTarget decodes the displacement at a position, which ends its instruction.
func relativeTarget(code []byte, at int, address uint64) (uint64, bool) {
	if at+4 > len(code) {
		return 0, false
	}
	return address + uint64(at+4) + uint64(int32(binary.LittleEndian.Uint32(code[at:]))), true
}

func (amd64) scan(code []byte, address uint64, call func(site, target uint64), interfaceCall func(site uint64)) {
	const callRelative, functionAlignment = 0xe8, 16
	each(code, callRelative, func(at int) {
		if target, ok := relativeTarget(code, at+1, address); ok && target%functionAlignment == 0 {
			call(address+uint64(at), target)
		}
	})
	if interfaceCall == nil {
		return
	}
	// CALL CX, DX, and the first registers past the arguments of Command and CommandContext.
	for _, callRegister := range []byte{0xd1, 0xd2, 0xd3, 0xd6, 0xd7} {
		each(code, callRegister, func(at int) {
			if at > 0 && code[at-1] == 0xff && mayCallExec(code[max(0, at-96):at], code[at+1:min(len(code), at+64)]) {
				interfaceCall(address + uint64(at))
			}
		})
	}
}

// mayCallExec looks at the code around an indirect call.
func mayCallExec(before, after []byte) bool {
	// LookPath: LEA name, BX; MOV $length, CX; and its slot in the method table.
	name := bytes.LastIndex(before, []byte{0x48, 0x8d, 0x1d})
	if name >= max(0, len(before)-20) && name+7 < len(before) && before[name+7] == 0xb9 {
		if hasPattern(before, func(b []byte) bool { return b[1] == 0x8b && b[2]>>6 == 1 && b[3] == lookPathSlot }) {
			return true
		}
	}
	// Command: R8 is set for the variadic arguments, and the result is used or saved.
	setsR8 := func(b []byte) bool {
		return b[0]&0xf9 == 0x49 && b[1] == 0x89 && b[2]&0xc7 == 0xc0 || b[0]&0xfc == 0x4c && b[1] == 0x8b && b[2]&0x38 == 0 ||
			b[0] == 0x41 && b[1] == 0xb8 || b[0] == 0x45 && b[1] == 0x31 && b[2] == 0xc0
	}
	loadsMethod := func(b []byte) bool {
		return b[0]&0xfb == 0x48 && b[1] == 0x8b && b[2]&0xc7 == 0x40 && isCmdSlot(uint64(b[3]))
	}
	savesResult := func(b []byte) bool { return b[0] == 0x48 && b[1] == 0x89 && b[2]&0x3f == 0x04 && b[3] == 0x24 }
	loadsCommand := func(b []byte) bool {
		return b[1] == 0x8b && b[2]>>6 == 1 && (b[3] == commandSlot || b[3] == commandContextSlot)
	}
	return hasPattern(before[max(0, len(before)-40):], setsR8) &&
		(hasPattern(after, loadsMethod) || hasPattern(after[:min(len(after), 16)], savesResult) && hasPattern(before, loadsCommand))
}

func hasPattern(code []byte, matches func(fourBytes []byte) bool) bool {
	for ; len(code) >= 4; code = code[1:] {
		if code[0]&0xf0 == 0x40 && matches(code) { // each pattern starts with a REX prefix
			return true
		}
	}
	return false
}

func (amd64) scanReferences(code []byte, address uint64, reference func(site, target uint64, isStore bool)) {
	const store, load, ripRelative = 0x89, 0x8b, 0x05
	for at := 1; at+6 <= len(code); at++ {
		if code[at+1]&0xc7 == ripRelative && (code[at] == store || code[at] == load) {
			target, _ := relativeTarget(code, at+2, address)
			reference(address+uint64(at), target, code[at] == store)
		}
	}
}
