package program

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
)

// Rehome returns a copy of a dynamically linked program that names another
// loader, has rpath as its RPATH, and needs the extra libraries itself, so that
// no library's own RUNPATH leads elsewhere.
//
// The new tables go into a segment at the end of the file, whose header takes
// the place of a note's.
func Rehome(content []byte, interpreter, rpath string, extra []string) ([]byte, error) {
	const largestPage = 64 << 10
	e, err := readELF(bytes.NewReader(content), int64(len(content)), content[:min(len(content), HeadSize)])
	if err != nil || e.Damage != "" || e.Interpreter == "" || !e.Dynamic {
		return nil, cmp.Or(err, errors.New("it is not a dynamically linked program"))
	}
	m := e.Memory(bytes.NewReader(content), int64(len(content)))
	w, order := m.wordSize, m.Order.(binary.AppendByteOrder)
	word := func(b []byte, value uint64) []byte {
		if w == 4 {
			return order.AppendUint32(b, uint32(value))
		}
		return order.AppendUint64(b, value)
	}
	entrySize := 8 + 6*w
	out := slices.Concat(content, make([]byte, -len(content)&7))
	table := out[m.Word(content[24+w:]):][:uint64(len(e.segments))*entrySize]
	var end uint64
	for i, s := range e.segments {
		if s.Type == elf.PT_LOAD {
			end = max(end, s.Address+m.Word(table[uint64(i)*entrySize+5*w:]))
		}
	}
	offset := uint64(len(out))
	address := (end+largestPage-1)&^(largestPage-1) + offset%largestPage

	unnamed := slices.DeleteFunc(slices.Clone(extra), func(name string) bool { return slices.Contains(e.Needed, name) })
	added, dynamicAt, err := newTables(m, address, word, interpreter, rpath, unnamed)
	if err != nil {
		return nil, err
	}
	header := func(kind elf.ProgType, from, to, align uint64) []byte {
		const flags = uint32(elf.PF_R | elf.PF_W)
		b := order.AppendUint32(nil, uint32(kind))
		if w == 8 {
			b = order.AppendUint32(b, flags)
		}
		for _, value := range []uint64{offset + from, address + from, address + from, to - from, to - from} {
			b = word(b, value)
		}
		if w == 4 {
			b = order.AppendUint32(b, flags)
		}
		return word(b, align)
	}
	spare := slices.IndexFunc(e.segments, func(s Segment) bool { return s.Type == elf.PT_NOTE })
	if spare < 0 {
		return nil, errors.New("it has no program header to spare")
	}
	var headers []byte
	for i, s := range e.segments {
		switch {
		case i == spare:
		case s.Type == elf.PT_INTERP:
			headers = append(headers, header(s.Type, 0, uint64(len(interpreter))+1, 1)...)
		case s.Type == elf.PT_DYNAMIC:
			headers = append(headers, header(s.Type, dynamicAt, uint64(len(added)), w)...)
		default:
			headers = append(headers, table[uint64(i)*entrySize:][:entrySize]...)
		}
	}
	// Loaded segments must be listed in order of address, so the new one is last.
	copy(table, append(headers, header(elf.PT_LOAD, 0, uint64(len(added)), largestPage)...))
	return append(out, added...), nil
}

// newTables returns the loader's name, the string table and the dynamic section
// as they lie from address on, and where the last of them starts.
func newTables(m *Memory, address uint64, word func([]byte, uint64) []byte, interpreter, rpath string, extra []string) ([]byte, uint64, error) {
	dynamic := m.Segments[slices.IndexFunc(m.Segments, func(s Segment) bool { return s.Type == elf.PT_DYNAMIC && s.FileSize > 0 })]
	old, err := m.Read(dynamic.Address, dynamic.FileSize)
	if err != nil {
		return nil, 0, err
	}
	var entries []byte
	var stringsAt, stringsSize uint64
	for size := 2 * m.wordSize; uint64(len(old)) >= size && m.Word(old) != 0; old = old[size:] {
		switch value := m.Word(old[m.wordSize:]); elf.DynTag(m.Word(old)) {
		case elf.DT_STRTAB:
			stringsAt = value
		case elf.DT_STRSZ:
			stringsSize = value
		case elf.DT_RPATH, elf.DT_RUNPATH:
		default:
			entries = append(entries, old[:size]...)
		}
	}
	names, err := m.Read(stringsAt, stringsSize)
	if err != nil {
		return nil, 0, err
	}
	add := func(tag elf.DynTag, value uint64) { entries = word(word(entries, uint64(tag)), value) }
	addText := func(tag elf.DynTag, text string) {
		add(tag, uint64(len(names)))
		names = append(append(names, text...), 0)
	}
	for _, name := range extra {
		addText(elf.DT_NEEDED, name)
	}
	addText(elf.DT_RPATH, rpath)
	add(elf.DT_STRTAB, address+uint64(len(interpreter))+1)
	add(elf.DT_STRSZ, uint64(len(names)))
	add(elf.DT_NULL, 0)
	tables := slices.Concat([]byte(interpreter), []byte{0}, names)
	tables = append(tables, make([]byte, -len(tables)&7)...)
	return append(tables, entries...), uint64(len(tables)), nil
}
