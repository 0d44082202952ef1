package gobin

import "encoding/binary"

// arm64 is decoded by hand: few encodings matter, and x/arch hides the offsets
// of loads and stores.
type arm64 struct{}

func (arm64) argumentRegisters() uint64 { return 16 }

// arm64Word is one instruction.
type arm64Word uint32

// zeroOrStack is the register number that means ZR or SP, by the instruction.
const zeroOrStack = 31

func (w arm64Word) is(mask, value uint32) bool { return uint32(w)&mask == value }
func (w arm64Word) bits(low, n uint) uint64    { return uint64(w) >> low & (1<<n - 1) }
func (w arm64Word) signed(low, n uint) uint64 {
	return uint64(int64(w.bits(low, n)<<(64-n)) >> (64 - n))
}

func (w arm64Word) value(low uint) operand {
	if w.bits(low, 5) == zeroOrStack {
		return operand{kind: constant}
	}
	return reg(w.bits(low, 5))
}

func (w arm64Word) isADRP() bool { return w.is(0x9f000000, 0x90000000) }

func (w arm64Word) page(address uint64) uint64 {
	return address&^0xfff + (w.signed(5, 19)<<2|w.bits(29, 2))<<12
}

// arm64Decoder joins ADRP with the instructions that complete its address.
type arm64Decoder struct {
	steps   []step
	address uint64
	// known is the address in register holder, set by the last instruction.
	known, holder uint64
}

func (arm64) decode(code []byte, address uint64) []step {
	d := arm64Decoder{steps: make([]step, 0, len(code)/3), address: address}
	for ; len(code) >= 4; code, d.address = code[4:], d.address+4 {
		d.decode(arm64Word(binary.LittleEndian.Uint32(code)))
	}
	return d.steps
}

func (d *arm64Decoder) add(s step) {
	s.address = d.address
	d.steps = append(d.steps, s)
}

func (d *arm64Decoder) set(to, from operand) {
	if to.kind == constant {
		to = operand{} // the zero register
	}
	d.add(step{kind: move, to: to, from: from})
}

func (d *arm64Decoder) setAddress(w arm64Word, address uint64) {
	d.known, d.holder = address, w.bits(0, 5)
	d.set(w.value(0), operand{kind: constant, n: address})
}

func (d *arm64Decoder) decode(w arm64Word) {
	base := d.known
	d.known = 0
	if w.bits(5, 5) != d.holder {
		base = 0
	}
	switch {
	case w.isADRP():
		d.setAddress(w, w.page(d.address))
	case w.is(0xffc00000, 0x91000000) && base != 0: // ADD immediate
		d.setAddress(w, base+w.bits(10, 12))
	case w.is(0x1c000000, 0x14000000):
		d.decodeBranch(w)
	case w.is(0x0a000000, 0x08000000):
		d.decodeMemory(w, base)
	case w.is(0x7f800000, 0x52800000): // MOVZ
		d.set(w.value(0), operand{kind: constant, n: w.bits(5, 16) << (16 * w.bits(21, 2))})
	case w.is(0xffc003e0, 0xb24003e0): // ORR of zero and a rotated run of ones
		ones, rotation := uint64(1)<<(w.bits(10, 6)+1)-1, w.bits(16, 6)
		d.set(w.value(0), operand{kind: constant, n: ones>>rotation | ones<<(64-rotation)})
	case w.is(0xffe0ffe0, 0xaa0003e0): // MOV register
		d.set(w.value(0), w.value(16))
	case w.is(0xffe00c00, 0x9a800000): // CSEL
		d.decodeSelect(w)
	case w.is(0x2000001f, 0x2000001f): // sets the flags and no register
		d.add(step{kind: compare, from: w.value(5)})
	case w == 0:
		d.add(step{kind: trap})
	default:
		d.set(w.value(0), operand{})
	}
}

// decodeSelect goes through a spare register, as the result may be either input.
func (d *arm64Decoder) decodeSelect(w arm64Word) {
	spare := reg(zeroOrStack + 1)
	d.set(spare, w.value(16))
	d.add(step{kind: conditionalMove, to: spare, from: w.value(5), condition: uint16(w.bits(12, 4)) + 1})
	d.set(w.value(0), spare)
}

func (d *arm64Decoder) decodeBranch(w arm64Word) {
	switch {
	case w.is(0xfc000000, 0x94000000):
		d.add(step{kind: call, target: d.address + 4*w.signed(0, 26)})
	case w.is(0xfc000000, 0x14000000):
		d.add(step{kind: jump, target: d.address + 4*w.signed(0, 26)})
	case w.is(0xff000000, 0x54000000):
		d.add(step{kind: branch, target: d.address + 4*w.signed(5, 19)})
	case w.is(0x7e000000, 0x34000000): // CBZ, CBNZ
		d.add(step{kind: branch, target: d.address + 4*w.signed(5, 19), from: w.value(0)})
	case w.is(0x7e000000, 0x36000000): // TBZ, TBNZ
		d.add(step{kind: branch, target: d.address + 4*w.signed(5, 14)})
	case w.is(0xfffffc1f, 0xd63f0000):
		d.add(step{kind: call, from: w.value(5)})
	case w.is(0xfffffc1f, 0xd61f0000):
		d.add(step{kind: jump})
	case w.is(0xfffffc1f, 0xd65f0000):
		d.add(step{kind: exit})
	default:
		d.add(step{kind: other})
	}
}

func (d *arm64Decoder) decodeMemory(w arm64Word, known uint64) {
	at := func(offset uint64) operand {
		switch base := w.bits(5, 5); {
		case known != 0:
			return operand{kind: variable, n: known + offset}
		case base == zeroOrStack:
			return operand{kind: slot, n: offset}
		default:
			return operand{kind: field, n: offset, base: uint8(base)}
		}
	}
	isLoad := w.bits(22, 1) == 1
	isVector := w.bits(26, 1) == 1
	isPair := w.is(0x38000000, 0x28000000)
	transfer := func(r, memory operand) {
		if isLoad {
			d.set(r, memory)
		} else {
			d.set(memory, r)
		}
	}
	switch {
	case w.is(0xff800000, 0xf9000000): // LDR, STR
		transfer(w.value(0), at(8*w.bits(10, 12)))
	case w.is(0xffa00c00, 0xf8000000): // LDUR, STUR
		transfer(w.value(0), at(w.signed(12, 9)))
	case w.is(0xff800000, 0xa9000000): // LDP, STP
		transfer(w.value(0), at(8*w.signed(15, 7)))
		transfer(w.value(10), at(8*w.signed(15, 7)+8))
	case w.is(0xffc00000, 0xad000000): // STP of two vector registers
		for word := range uint64(4) {
			d.set(at(16*w.signed(15, 7)+8*word), operand{})
		}
	case w.is(0xffc00000, 0x3d800000): // STR of one
		d.set(at(16*w.bits(10, 12)), operand{})
		d.set(at(16*w.bits(10, 12)+8), operand{})
	case isVector || !isLoad && (isPair || w.bits(23, 1) == 0):
		d.add(step{kind: other})
	default:
		d.set(w.value(0), operand{})
		if isPair {
			d.set(w.value(10), operand{})
		}
	}
}

func (arm64) scan(code []byte, address uint64, call func(site, target uint64), interfaceCall func(site uint64)) {
	word := func(at int) arm64Word { return arm64Word(binary.LittleEndian.Uint32(code[at:])) }
	near := func(from, to int, matches func(arm64Word) bool) bool {
		for at := max(0, from); at < min(to, len(code)-3); at += 4 {
			if matches(word(at)) {
				return true
			}
		}
		return false
	}
	loadsMethod := func(w arm64Word) bool { return w.is(0xffc003e0, 0xf9400000) && isCmdSlot(8*w.bits(10, 12)) }
	loadsSlot := func(w arm64Word, slot uint32) bool { return w.is(0xfffffc00, 0xf9400000|slot/8<<10) }
	loadsLookPath := func(w arm64Word) bool { return loadsSlot(w, lookPathSlot) }
	loadsCommand := func(w arm64Word) bool { return loadsSlot(w, commandSlot) || loadsSlot(w, commandContextSlot) }
	savesResult := func(w arm64Word) bool { return w.is(0xffc003ff, 0xf90003e0) }
	for at := 0; at+4 <= len(code); at += 4 {
		switch w, site := word(at), address+uint64(at); {
		case w.is(0xfc000000, 0x94000000):
			call(site, site+4*w.signed(0, 26))
		case interfaceCall == nil || !w.is(0xfffffc1f, 0xd63f0000):
		case (near(at+4, at+64, loadsMethod) || near(at+4, at+16, savesResult) && near(at-96, at, loadsCommand)) &&
			near(at-48, at, func(w arm64Word) bool { return w.bits(0, 5) == 5 }),
			near(at-16, at, func(w arm64Word) bool { return w.isADRP() && w.bits(0, 5) == 1 }) && near(at-96, at, loadsLookPath):
			interfaceCall(site)
		}
	}
}

func (a arm64) scanReferences(code []byte, address uint64, reference func(site, target uint64, isStore bool)) {
	const temporary = 27 // the assembler reaches variables through this register
	var d arm64Decoder
	for at := 0; at+12 <= len(code); at += 4 {
		if w := arm64Word(binary.LittleEndian.Uint32(code[at:])); !w.isADRP() || w.bits(0, 5) != temporary {
			continue
		}
		d = arm64Decoder{steps: d.steps[:0], address: address + uint64(at)}
		for n := 0; n < 12; n, d.address = n+4, d.address+4 {
			d.decode(arm64Word(binary.LittleEndian.Uint32(code[at+n:])))
		}
		for _, s := range d.steps {
			if s.to.kind == variable {
				reference(s.address, s.to.n, true)
			} else if s.from.kind == variable {
				reference(s.address, s.from.n, false)
			}
		}
	}
}
