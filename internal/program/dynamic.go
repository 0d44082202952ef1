package program

import (
	"debug/elf"
	"fmt"
)

const (
	maxDynamicEntries = 4096
	maxVersions       = 1 << 15
	// maxNameSize is far above the longest C++ symbols. It bounds the cost of
	// a table whose names all overlap.
	maxNameSize = 64 << 10
)

// VersionNeed is a symbol version that a file demands of one of its libraries.
type VersionNeed struct {
	Library, Version string
	Weak             bool
}

// dynamic is a file's dynamic section while it is being read.
type dynamic struct {
	*Memory
	tags    map[elf.DynTag]uint64
	strings []byte
	// kept counts the bytes of names that the summary holds on to.
	kept int
	// needs and definitions are the symbol versions, by their index.
	needs       map[uint16]*VersionNeed
	definitions map[uint16]string
}

func (d *dynamic) name(offset uint64) []byte {
	if offset >= uint64(len(d.strings)) {
		return nil
	}
	rest := d.strings[offset:]
	return untilNUL(rest[:min(len(rest), maxNameSize)])
}

// keep returns a name for the summary. Names in a sound file barely overlap,
// so together they are not much larger than their table.
func (d *dynamic) keep(offset uint64) string {
	name := d.name(offset)
	d.kept += len(name)
	if d.overlaps() {
		return ""
	}
	return string(name)
}

func (d *dynamic) overlaps() bool { return d.kept > 4*len(d.strings)+maxNameSize }

func (d *dynamic) has(tag elf.DynTag) bool {
	_, ok := d.tags[tag]
	return ok
}

func (e *ELF) readDynamic(m *Memory, address uint64) error {
	entrySize := 2 * m.wordSize
	table, err := m.Read(address, min(m.Available(address), maxDynamicEntries*entrySize))
	if err != nil {
		return err
	}
	d := &dynamic{Memory: m, tags: map[elf.DynTag]uint64{}}
	var needed []uint64
	for ; uint64(len(table)) >= entrySize && m.Word(table) != uint64(elf.DT_NULL); table = table[entrySize:] {
		tag, value := elf.DynTag(m.Word(table)), m.Word(table[m.wordSize:])
		d.tags[tag] = value
		if tag == elf.DT_NEEDED {
			needed = append(needed, value)
		}
	}
	if !d.has(elf.DT_STRTAB) || !d.has(elf.DT_SYMTAB) {
		if e.Interpreter == "" && e.Type == elf.ET_EXEC {
			return nil // no loader will look at it
		}
		return damage("its dynamic section has no symbol or string table")
	}
	if d.strings, err = m.Read(d.tags[elf.DT_STRTAB], min(d.tags[elf.DT_STRSZ], m.Available(d.tags[elf.DT_STRTAB]))); err != nil {
		return err
	}
	for _, offset := range needed {
		if offset >= uint64(len(d.strings)) {
			return ErrUnmapped
		}
		e.Needed = append(e.Needed, d.keep(offset))
	}
	e.readTags(d)
	for _, read := range []func(*dynamic) error{e.readVersionNeeds, e.readVersionDefinitions, e.readSymbols} {
		if err := read(d); err != nil {
			return err
		}
	}
	if d.overlaps() {
		return damage("the names in its tables overlap")
	}
	return nil
}

func (e *ELF) readTags(d *dynamic) {
	text := func(tag elf.DynTag) string {
		if !d.has(tag) {
			return ""
		}
		return d.keep(d.tags[tag])
	}
	e.Soname = text(elf.DT_SONAME)
	e.RunPath = text(elf.DT_RUNPATH)
	e.HasRunPath = d.has(elf.DT_RUNPATH)
	if !e.HasRunPath {
		e.RPath = text(elf.DT_RPATH)
	}
	e.relocations, e.relocationsSize = d.tags[elf.DT_RELA], d.tags[elf.DT_RELASZ]
	flags1 := elf.DynFlag1(d.tags[elf.DT_FLAGS_1])
	e.BindNow = d.has(elf.DT_BIND_NOW) || elf.DynFlag(d.tags[elf.DT_FLAGS])&elf.DF_BIND_NOW != 0 || flags1&elf.DF_1_NOW != 0
	e.NoDefaultLib, e.PIE = flags1&elf.DF_1_NODEFLIB != 0, flags1&elf.DF_1_PIE != 0
}

// walkList visits the records of a version list. Each record holds, at
// nextAt, the distance to the next one.
func (d *dynamic) walkList(address, size uint64, nextAt int, visit func(address uint64, record []byte) error) error {
	for range maxVersions {
		record, err := d.Read(address, size)
		if err != nil {
			return err
		}
		if err := visit(address, record); err != nil {
			return err
		}
		next := d.Order.Uint32(record[nextAt:])
		if next == 0 {
			return nil
		}
		address += uint64(next)
	}
	return errTooManyVersions
}

var errTooManyVersions = damage(fmt.Sprintf("it has more than %d symbol versions", maxVersions))

func (e *ELF) readVersionNeeds(d *dynamic) error {
	if !d.has(elf.DT_VERNEED) {
		return nil
	}
	d.needs = map[uint16]*VersionNeed{}
	return d.walkList(d.tags[elf.DT_VERNEED], 16, 12, func(address uint64, file []byte) error {
		library := d.keep(uint64(d.Order.Uint32(file[4:])))
		return d.walkList(address+uint64(d.Order.Uint32(file[8:])), 16, 12, func(_ uint64, version []byte) error {
			if len(e.VersionNeeds) >= maxVersions {
				return errTooManyVersions
			}
			need := VersionNeed{
				Library: library, Version: d.keep(uint64(d.Order.Uint32(version[8:]))),
				Weak: elf.DynamicVersionFlag(d.Order.Uint16(version[4:]))&elf.VER_FLG_WEAK != 0,
			}
			e.VersionNeeds = append(e.VersionNeeds, need)
			d.needs[d.Order.Uint16(version[6:])&^hiddenVersion] = &need
			return nil
		})
	})
}

func (e *ELF) readVersionDefinitions(d *dynamic) error {
	if !d.has(elf.DT_VERDEF) {
		return nil
	}
	d.definitions = map[uint16]string{}
	return d.walkList(d.tags[elf.DT_VERDEF], 20, 16, func(address uint64, definition []byte) error {
		first, err := d.Read(address+uint64(d.Order.Uint32(definition[12:])), 4)
		if err != nil {
			return err
		}
		name := d.keep(uint64(d.Order.Uint32(first)))
		e.Versions = append(e.Versions, name)
		// The base definition names the file; no symbol can be asked for by it.
		if elf.DynamicVersionFlag(d.Order.Uint16(definition[2:]))&elf.VER_FLG_BASE == 0 {
			d.definitions[d.Order.Uint16(definition[4:])&^hiddenVersion] = name
		}
		return nil
	})
}

// EachRelativeRelocation calls visit with the address and the value of each
// pointer that the loader of a 64-bit position-independent file fills in.
func (e *ELF) EachRelativeRelocation(m *Memory, visit func(address, value uint64)) error {
	const entrySize = 24
	if m.wordSize != 8 {
		return nil
	}
	return m.Scan(e.relocations, e.relocationsSize, entrySize, func(_ uint64, piece []byte) bool {
		for ; len(piece) >= entrySize; piece = piece[entrySize:] {
			if symbol := m.Word(piece[8:]) >> 32; symbol == 0 {
				visit(m.Word(piece), m.Word(piece[16:]))
			}
		}
		return true
	})
}
