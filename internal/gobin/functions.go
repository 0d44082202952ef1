package gobin

import (
	"bytes"
	"errors"
	"slices"
	"sort"
)

var errNoFunctionTable = errors.New("no function table")

// functionTable is the part of the runtime's pclntab that names functions.
type functionTable struct {
	// names holds NUL-terminated names, those of inlined functions too.
	names []byte
	// entries holds each function's address, and then the end of the last.
	entries []uint64
	// nameOffsets holds where each function's name starts.
	nameOffsets []uint32
}

// function is an index into the table.
type function int

const noFunction function = -1

func (t *functionTable) rawName(f function) []byte {
	rest := t.names[min(int(t.nameOffsets[f]), len(t.names)):]
	name, _, _ := bytes.Cut(rest[:min(len(rest), 1024)], []byte{0})
	return unvendored(name)
}

func (t *functionTable) name(f function) string { return string(t.rawName(f)) }

// containing returns the function that holds an address.
func (t *functionTable) containing(address uint64) function {
	f := sort.Search(len(t.entries), func(i int) bool { return t.entries[i] > address }) - 1
	if f >= len(t.nameOffsets) {
		return noFunction
	}
	return function(f)
}

// at returns the function that starts at an address.
func (t *functionTable) at(address uint64) function {
	if f := t.containing(address); f != noFunction && t.entries[f] == address {
		return f
	}
	return noFunction
}

// Positions, in words, of the fields of runtime.moduledata.
const (
	moduleHeader    = 0
	moduleNames     = 1
	moduleFunctions = 13
	moduleIndex     = 16
	moduleText      = 22
)

// findModule returns the words of runtime.moduledata, known by its first
// pointer leading to the pclntab's magic number and its second just past that.
func (m *image) findModule() []uint64 {
	const go118, go120, longestHeader = 0xfffffff0, 0xfffffff1, 256
	var module []uint64
	word := m.WordSize()
	m.eachDataWord(func(_ uint64, rest []byte) bool {
		if uint64(len(rest)) < (moduleText+1)*word ||
			m.Word(rest[word:])-m.Word(rest)-1 > longestHeader || m.Word(rest[2*word:]) != m.Word(rest[3*word:]) {
			return true
		}
		magic := m.bytesAt(m.Word(rest[moduleHeader:]), 4)
		if magic == nil || m.Order.Uint32(magic) != go118 && m.Order.Uint32(magic) != go120 {
			return true
		}
		for field := range slices.Chunk(rest[:(moduleText+1)*word], int(word)) {
			module = append(module, m.Word(field))
		}
		return false
	})
	return module
}

func (m *image) readFunctionTable() (*functionTable, error) {
	module := m.findModule()
	if module == nil {
		if err := m.relocate(); err != nil {
			return nil, err
		}
		module = m.findModule()
		if module == nil {
			return nil, errNoFunctionTable
		}
	}
	const entrySize, maxFunctions = 8, 8 << 20
	count := module[moduleIndex+1]
	if count < 2 || count > maxFunctions {
		return nil, errNoFunctionTable
	}
	names, err := m.Read(module[moduleNames], module[moduleNames+1])
	if err != nil {
		return nil, err
	}
	index, err := m.Read(module[moduleIndex], count*entrySize)
	if err != nil {
		return nil, err
	}
	t := &functionTable{names: names, entries: make([]uint64, 0, count), nameOffsets: make([]uint32, 0, count)}
	for entry := range slices.Chunk(index, entrySize) {
		t.entries = append(t.entries, module[moduleText]+uint64(m.Order.Uint32(entry)))
	}
	// Each function's record starts with its entry and its name's offset.
	start := module[moduleFunctions]
	err = m.Scan(start, module[moduleFunctions+1], 4, func(address uint64, piece []byte) bool {
		for uint64(len(t.nameOffsets)) < count-1 {
			at := start + uint64(m.Order.Uint32(index[entrySize*len(t.nameOffsets)+4:])) + 4 - address
			if at >= uint64(len(piece)) || at+4 > uint64(len(piece)) {
				return true
			}
			t.nameOffsets = append(t.nameOffsets, m.Order.Uint32(piece[at:]))
		}
		return false
	})
	if err == nil && (uint64(len(t.nameOffsets)) != count-1 || !slices.IsSorted(t.entries)) {
		err = errNoFunctionTable
	}
	return t, err
}
