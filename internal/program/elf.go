package program

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
)

// ELF is what the kernel and a dynamic loader read from an ELF file.
type ELF struct {
	// Target is zero if the file is too short to hold a header.
	Target Target
	Type   elf.Type
	// Flags is the header's machine-specific field, which holds the ABI.
	Flags uint32
	// Damage says why the file cannot be loaded, if it cannot. The fields
	// below it may then be incomplete.
	Damage string
	// Oddity names a header field that glibc refuses in a library, though the
	// kernel and musl never look at it.
	Oddity string

	Interpreter string
	// CPULevel is the x86-64 level (2 to 4) that the file demands, or 0.
	CPULevel int

	Dynamic        bool
	Soname         string
	Needed         []string
	RPath, RunPath string
	// HasRunPath is true even for an empty RUNPATH, which still disables RPATH.
	HasRunPath   bool
	BindNow      bool
	NoDefaultLib bool
	PIE          bool

	// Versions lists the symbol versions that the file defines.
	Versions     []string
	VersionNeeds []VersionNeed
	// Imports lists the symbols that others must define. Weak ones are left out.
	Imports []Import
	// Libc is set for a C library or its loader.
	Libc *Libc

	segments []Segment
	exports  exportTable
	// relocations is the address of the RELA table.
	relocations, relocationsSize uint64
}

// IsSharedObject reports whether the file is a library or a plugin and not a
// program. Some libraries, libc among them, name a loader all the same.
func (e *ELF) IsSharedObject() bool {
	if e.Type != elf.ET_DYN || e.PIE {
		return false
	}
	return e.Soname != "" || e.Interpreter == "" && len(e.Needed) > 0
}

// damage is an error that describes the file, not a failure to read it.
type damage string

func (d damage) Error() string { return string(d) }

func readELF(r io.ReaderAt, size int64, head []byte) (*ELF, error) {
	e := &ELF{}
	err := e.read(r, size, head)
	if d, ok := errors.AsType[damage](err); ok {
		e.Damage, err = string(d), nil
	} else if errors.Is(err, ErrUnmapped) {
		e.Damage, err = "its tables point outside the file", nil
	}
	return e, err
}

func (e *ELF) read(r io.ReaderAt, size int64, head []byte) error {
	const header32, header64 = 52, 64
	if len(head) < header32 || elf.Class(head[elf.EI_CLASS]) != elf.ELFCLASS32 && len(head) < header64 {
		return damage(fmt.Sprintf("it is cut short at %d bytes", size))
	}
	e.Target = Target{Class: elf.Class(head[elf.EI_CLASS]), Data: elf.Data(head[elf.EI_DATA])}
	m := e.Memory(r, size)
	e.Type = elf.Type(m.Order.Uint16(head[16:]))
	e.Target.Machine = elf.Machine(m.Order.Uint16(head[18:]))
	afterOffsets := head[24+3*m.wordSize:]
	e.Flags = m.Order.Uint32(afterOffsets)
	e.Oddity = oddity(head, m)
	if e.Type != elf.ET_EXEC && e.Type != elf.ET_DYN {
		return damage("it is an object file or a core dump, not a linked program or library")
	}
	tableOffset := m.Word(head[24+m.wordSize:])
	if err := e.readSegments(m, tableOffset, m.Order.Uint16(afterOffsets[6:]), m.Order.Uint16(afterOffsets[8:])); err != nil {
		return err
	}
	for _, s := range e.segments {
		if err := e.readSegment(m, s); err != nil {
			return err
		}
	}
	return e.readLibc(m)
}

func oddity(head []byte, m *Memory) string {
	const maxGNUABIVersion = 3
	abi, abiVersion := elf.OSABI(head[elf.EI_OSABI]), head[elf.EI_ABIVERSION]
	isARM := elf.Machine(m.Order.Uint16(head[18:])) == elf.EM_ARM
	const armEABI = 64
	switch {
	case head[elf.EI_VERSION] != 1 || m.Order.Uint32(head[20:]) != 1:
		return "its ELF version is not 1"
	case abi != elf.ELFOSABI_NONE && abi != elf.ELFOSABI_LINUX && (!isARM || abi != armEABI):
		return "it is built for another operating system"
	case abiVersion != 0 && (abi != elf.ELFOSABI_LINUX || abiVersion > maxGNUABIVersion):
		return "its ABI version is unknown"
	case len(bytes.Trim(head[elf.EI_PAD:elf.EI_NIDENT], "\x00")) > 0:
		return "its header's padding is not zero"
	}
	return ""
}

func (e *ELF) readSegments(m *Memory, offset uint64, entrySize, count uint16) error {
	const kernelLimit = 64 << 10
	w := m.wordSize
	if uint64(entrySize) != 8+6*w || count == 0 || int(entrySize)*int(count) > kernelLimit {
		return damage("its program headers are invalid")
	}
	table, err := m.readFile(offset, uint64(entrySize)*uint64(count))
	if errors.Is(err, ErrUnmapped) {
		return damage(fmt.Sprintf("it is cut short at %d bytes", m.size))
	} else if err != nil {
		return err
	}
	var end uint64
	for entry := range slices.Chunk(table, int(entrySize)) {
		flagsAt := 4
		if w == 4 {
			flagsAt = 24
		}
		s := Segment{
			Type: elf.ProgType(m.Order.Uint32(entry)), Flags: elf.ProgFlag(m.Order.Uint32(entry[flagsAt:])),
			Offset: m.Word(entry[w:]), Address: m.Word(entry[2*w:]), FileSize: m.Word(entry[4*w:]),
			Align: m.Word(entry[uint64(entrySize)-w:]),
		}
		e.segments = append(e.segments, s)
		if s.Type == elf.PT_LOAD && s.FileSize > 0 {
			end = max(end, s.Offset, s.FileSize, s.Offset+s.FileSize)
		}
	}
	m.Segments = e.segments
	switch {
	case end == 0:
		return damage("it has nothing to load")
	case end > m.size:
		return damage(fmt.Sprintf("it is cut short at %d of %d bytes", m.size, end))
	}
	return nil
}

func (e *ELF) readSegment(m *Memory, s Segment) error {
	const pathMax = 4096
	switch {
	case s.Type == elf.PT_INTERP && e.Interpreter == "":
		name, err := m.readFile(s.Offset, min(s.FileSize, pathMax))
		if err != nil {
			return err
		}
		if len(name) < 2 || name[len(name)-1] != 0 || name[0] == 0 {
			return damage("the name of its loader is invalid")
		}
		e.Interpreter = cString(name)
	case s.Type == elf.PT_DYNAMIC && s.FileSize > 0 && !e.Dynamic:
		e.Dynamic = true
		return e.readDynamic(m, s.Address)
	case s.Type == elf.PT_NOTE && s.Align == 8 && e.Target.Machine == elf.EM_X86_64:
		// Loaders pass over notes that they cannot read.
		if note, err := m.Read(s.Address, min(s.FileSize, 1024)); err == nil {
			e.CPULevel = max(e.CPULevel, cpuLevel(m, note))
		}
	}
	return nil
}

// cpuLevel finds GNU_PROPERTY_X86_ISA_1_NEEDED in a property note.
func cpuLevel(m *Memory, note []byte) int {
	const propertyNote, isaNeeded, headerSize = 5, 0xc0008002, 16
	if len(note) < headerSize || m.Order.Uint32(note[8:]) != propertyNote || string(note[12:16]) != "GNU\x00" {
		return 0
	}
	for rest := note[headerSize:]; len(rest) >= 12; {
		if m.Order.Uint32(rest) == isaNeeded {
			if level := bits.Len32(m.Order.Uint32(rest[8:]) & 0xf); level > 1 {
				return level
			}
		}
		rest = rest[min(uint64(len(rest)), 8+(uint64(m.Order.Uint32(rest[4:]))+7)&^7):]
	}
	return 0
}

func cString(b []byte) string { return string(untilNUL(b)) }

func untilNUL(b []byte) []byte {
	if end := bytes.IndexByte(b, 0); end >= 0 {
		return b[:end]
	}
	return b
}
