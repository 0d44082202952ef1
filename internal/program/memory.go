package program

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// MaxTableSize is the size of the largest ELF table that is read.
const MaxTableSize = 256 << 20

// ErrUnmapped is returned for addresses that the file does not supply.
var ErrUnmapped = errors.New("address outside the file's segments")

// Segment is one program header.
type Segment struct {
	Type                             elf.ProgType
	Flags                            elf.ProgFlag
	Offset, Address, FileSize, Align uint64
}

// Memory reads an ELF file by the addresses at which it would be loaded.
type Memory struct {
	Order    binary.ByteOrder
	Segments []Segment
	wordSize uint64
	file     io.ReaderAt
	size     uint64
}

// Memory returns a view of r, which must be the file that e summarises.
func (e *ELF) Memory(r io.ReaderAt, size int64) *Memory {
	m := &Memory{Order: e.Target.ByteOrder(), Segments: e.segments, wordSize: 8, file: r, size: uint64(size)}
	if e.Target.Class == elf.ELFCLASS32 {
		m.wordSize = 4
	}
	return m
}

// WordSize is the size of a pointer, in bytes.
func (m *Memory) WordSize() uint64 { return m.wordSize }

// Word decodes the pointer-sized number at the start of b.
func (m *Memory) Word(b []byte) uint64 {
	if m.wordSize == 4 {
		return uint64(m.Order.Uint32(b))
	}
	return m.Order.Uint64(b)
}

// locate returns an address's offset in the file, and how many bytes of its
// segment follow it there.
func (m *Memory) locate(address uint64) (offset, available uint64) {
	// A later segment is mapped over an earlier one.
	for i := len(m.Segments) - 1; i >= 0; i-- {
		s := &m.Segments[i]
		if into := address - s.Address; s.Type == elf.PT_LOAD && address >= s.Address && into < s.FileSize {
			offset = s.Offset + into
			if offset >= s.Offset && offset < m.size {
				return offset, min(s.FileSize-into, m.size-offset)
			}
		}
	}
	return 0, 0
}

// Available returns how many bytes can be read at address.
func (m *Memory) Available(address uint64) uint64 {
	_, available := m.locate(address)
	return available
}

// Read returns the n bytes at address.
func (m *Memory) Read(address, n uint64) ([]byte, error) {
	offset, available := m.locate(address)
	if n > available {
		return nil, ErrUnmapped
	}
	return m.readFile(offset, n)
}

// ReadInto fills b with the bytes at address.
func (m *Memory) ReadInto(b []byte, address uint64) error {
	offset, available := m.locate(address)
	if uint64(len(b)) > available {
		return ErrUnmapped
	}
	return m.fill(b, offset)
}

// Scan calls visit with consecutive pieces of the n bytes at address, until it
// returns false. Each piece but the last is a multiple of unit long, and is
// valid only during the call.
func (m *Memory) Scan(address, n, unit uint64, visit func(address uint64, piece []byte) bool) error {
	buffer := make([]byte, min(n, (256<<10)/unit*unit))
	for n > 0 {
		piece := buffer[:min(n, uint64(len(buffer)))]
		if err := m.ReadInto(piece, address); err != nil {
			return err
		}
		if !visit(address, piece) {
			break
		}
		address, n = address+uint64(len(piece)), n-uint64(len(piece))
	}
	return nil
}

func (m *Memory) readFile(offset, n uint64) ([]byte, error) {
	if offset > m.size || n > m.size-offset {
		return nil, ErrUnmapped
	}
	if n > MaxTableSize {
		return nil, fmt.Errorf("an ELF table is larger than the limit of %d MiB", MaxTableSize>>20)
	}
	b := make([]byte, n)
	return b, m.fill(b, offset)
}

func (m *Memory) fill(b []byte, offset uint64) error {
	if n, err := m.file.ReadAt(b, int64(offset)); n < len(b) {
		return err
	}
	return nil
}
