package program

import (
	"cmp"
	"debug/elf"
	"hash/maphash"
	"maps"
	"slices"
)

const hiddenVersion = 0x8000

// Import is a symbol that a file uses and does not define.
type Import struct {
	Name string
	// Need is the version asked for, or nil.
	Need *VersionNeed
	// Lazy is set where only calls through the PLT use the symbol.
	Lazy bool
	// Copied is set for a variable that is copied into the program, whose own
	// definition therefore does not count.
	Copied bool
}

// exportTable holds the defined symbols by a hash of their names: a library
// has thousands, and no message ever names one.
type exportTable struct {
	symbols   []export
	versions  map[uint16]string
	versioned bool
}

type export struct {
	nameHash uint64
	version  uint16
}

var nameSeed = maphash.MakeSeed()

// HasSymbolVersions reports whether the file records a version for each symbol.
func (e *ELF) HasSymbolVersions() bool { return e.exports.versioned }

func (t *exportTable) any(name string, accept func(index uint16, hidden bool) bool) bool {
	hash := maphash.String(nameSeed, name)
	i, _ := slices.BinarySearchFunc(t.symbols, hash, func(s export, h uint64) int { return cmp.Compare(s.nameHash, h) })
	for ; i < len(t.symbols) && t.symbols[i].nameHash == hash; i++ {
		if version := t.symbols[i].version; accept(version&^hiddenVersion, version&hiddenVersion != 0) {
			return true
		}
	}
	return false
}

// Defines reports whether the file has a default definition of a symbol. It is
// how musl matches, which does not look at the version asked for.
func (e *ELF) Defines(name string) bool {
	return e.exports.any(name, func(_ uint16, hidden bool) bool { return !hidden })
}

// Satisfies reports whether glibc would bind the import to this file.
func (e *ELF) Satisfies(symbol Import) bool {
	const firstVersion = 2
	return e.exports.any(symbol.Name, func(index uint16, hidden bool) bool {
		if symbol.Need == nil {
			return index <= firstVersion || !hidden
		}
		version := e.exports.versions[index]
		return version == symbol.Need.Version || version == "" && !hidden
	})
}

// use is how a file's relocations refer to a symbol.
type use struct{ eager, copied bool }

func (e *ELF) readSymbols(d *dynamic) error {
	if len(e.Needed) == 0 && e.Soname == "" && (e.PIE || e.Type == elf.ET_EXEC) {
		return nil // self-contained, and its relocations can be megabytes
	}
	uses, err := d.symbolUses(e.Target.Machine)
	if err != nil {
		return err
	}
	hashed, err := d.hashedSymbols(e.Target)
	if err != nil {
		return err
	}
	used := slices.Sorted(maps.Keys(uses))
	count := hashed
	if len(used) > 0 {
		count = max(count, used[len(used)-1]+1)
	}
	table, err := d.readSymbolTable(count)
	if err != nil {
		return err
	}
	e.exports = exportTable{versions: d.definitions, versioned: table.versions != nil}
	for i := range hashed {
		if s := table.at(i); s.isExport() {
			e.exports.symbols = append(e.exports.symbols, export{maphash.Bytes(nameSeed, d.name(s.name)), s.version})
		}
	}
	slices.SortFunc(e.exports.symbols, func(a, b export) int { return cmp.Compare(a.nameHash, b.nameHash) })
	for _, i := range used {
		s, use := table.at(i), uses[i]
		if (s.section == elf.SHN_UNDEF || use.copied) && elf.ST_BIND(s.info) == elf.STB_GLOBAL {
			e.Imports = append(e.Imports, Import{
				Name:   d.keep(s.name),
				Need:   d.needs[s.version&^hiddenVersion],
				Lazy:   !use.eager,
				Copied: use.copied,
			})
		}
	}
	return nil
}

// symbolUses reads the relocations: a loader looks up no symbol without one.
func (d *dynamic) symbolUses(machine elf.Machine) (map[uint64]use, error) {
	uses := map[uint64]use{}
	special, known := relocationsByMachine[machine]
	if !known {
		return uses, nil
	}
	pltWords := uint64(2)
	if elf.DynTag(d.tags[elf.DT_PLTREL]) == elf.DT_RELA {
		pltWords = 3
	}
	for _, table := range []struct{ address, size, relative, words uint64 }{
		{d.tags[elf.DT_RELA], d.tags[elf.DT_RELASZ], d.tags[elf.DT_RELACOUNT], 3},
		{d.tags[elf.DT_REL], d.tags[elf.DT_RELSZ], d.tags[elf.DT_RELCOUNT], 2},
		{d.tags[elf.DT_JMPREL], d.tags[elf.DT_PLTRELSZ], 0, pltWords},
	} {
		entrySize := table.words * d.wordSize
		skip := min(table.relative, table.size/entrySize) * entrySize
		err := d.Scan(table.address+skip, table.size-skip, entrySize, func(_ uint64, piece []byte) bool {
			for ; uint64(len(piece)) >= entrySize; piece = piece[entrySize:] {
				info := d.Word(piece[d.wordSize:])
				symbol, kind := info>>32, uint32(info)
				if d.wordSize == 4 {
					symbol, kind = info>>8, uint32(info&0xff)
				}
				if symbol != 0 && kind != 0 {
					before := uses[symbol]
					uses[symbol] = use{eager: before.eager || kind != special.jumpSlot, copied: before.copied || kind == special.copy}
				}
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return uses, nil
}

// hashedSymbols returns how many symbols the hash table covers, which is the
// only record of the symbol table's length outside the section headers.
func (d *dynamic) hashedSymbols(target Target) (uint64, error) {
	if d.has(elf.DT_GNU_HASH) {
		return d.gnuHashedSymbols(d.tags[elf.DT_GNU_HASH])
	}
	if !d.has(elf.DT_HASH) {
		return 0, nil
	}
	if target.Machine == elf.EM_S390 && target.Class == elf.ELFCLASS64 {
		header, err := d.Read(d.tags[elf.DT_HASH], 16)
		if err != nil {
			return 0, err
		}
		return d.Order.Uint64(header[8:]), nil
	}
	header, err := d.Read(d.tags[elf.DT_HASH], 8)
	if err != nil {
		return 0, err
	}
	return uint64(d.Order.Uint32(header[4:])), nil
}

func (d *dynamic) gnuHashedSymbols(address uint64) (uint64, error) {
	header, err := d.Read(address, 16)
	if err != nil {
		return 0, err
	}
	field := func(i int) uint64 { return uint64(d.Order.Uint32(header[4*i:])) }
	bucketsAt, firstHashed := address+16+field(2)*d.wordSize, field(1)
	buckets, err := d.Read(bucketsAt, 4*field(0))
	if err != nil {
		return 0, err
	}
	var last uint64
	for bucket := range slices.Chunk(buckets, 4) {
		last = max(last, uint64(d.Order.Uint32(bucket)))
	}
	if last == 0 || last < firstHashed {
		return 0, nil
	}
	// The last symbol is the one that ends the last bucket's chain.
	chainAt := bucketsAt + 4*field(0) + 4*(last-firstHashed)
	chain, err := d.Read(chainAt, min(d.Available(chainAt), 16<<10)&^3)
	if err != nil {
		return 0, err
	}
	for link := range slices.Chunk(chain, 4) {
		last++
		if d.Order.Uint32(link)&1 != 0 {
			break
		}
	}
	return last, nil
}

type symbolTable struct {
	*Memory
	entries, versions []byte
}

type symbol struct {
	name, value uint64
	info        byte
	section     elf.SectionIndex
	version     uint16
}

func (d *dynamic) readSymbolTable(count uint64) (symbolTable, error) {
	table := symbolTable{Memory: d.Memory}
	if count > d.size {
		return table, ErrUnmapped
	}
	var err error
	table.entries, err = d.Read(d.tags[elf.DT_SYMTAB], count*(8+2*d.wordSize))
	if err == nil && d.has(elf.DT_VERSYM) {
		table.versions, err = d.Read(d.tags[elf.DT_VERSYM], count*2)
	}
	return table, err
}

func (t symbolTable) at(i uint64) symbol {
	entry := t.entries[i*(8+2*t.wordSize):]
	valueAt, infoAt := 8, 4
	if t.wordSize == 4 {
		valueAt, infoAt = 4, 12
	}
	s := symbol{
		name: uint64(t.Order.Uint32(entry)), value: t.Word(entry[valueAt:]),
		info: entry[infoAt], section: elf.SectionIndex(t.Order.Uint16(entry[infoAt+2:])),
	}
	if t.versions != nil {
		s.version = t.Order.Uint16(t.versions[2*i:])
	}
	return s
}

func (s symbol) isExport() bool {
	if s.section == elf.SHN_UNDEF || elf.ST_BIND(s.info) == elf.STB_LOCAL {
		return false
	}
	return s.value != 0 || s.section == elf.SHN_ABS || elf.ST_TYPE(s.info) == elf.STT_TLS
}
