package testkit

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/program"
)

// ELF describes a file with program headers and dynamic tables, but no code.
// With a Soname it is a library; with neither that nor an Interpreter, static.
type ELF struct {
	// Architecture is an OCI name; "" means amd64.
	Architecture        string
	Interpreter, Soname string
	RPath, RunPath      string
	Needed              []string
	// Exports are NAME or NAME@VERSION.
	Exports []string
	// Imports are bound at start and Calls lazily. Each is NAME or NAME@VERSION@LIBRARY.
	Imports, Calls []string
	// Weak names those of Imports and Calls that may stay undefined.
	Weak    []string
	BindNow bool
	// CPULevel is an x86-64 level to demand.
	CPULevel int
	// Data is added to the loaded segment.
	Data string
}

var jumpSlots = map[elf.Machine]uint64{
	elf.EM_X86_64: 7, elf.EM_386: 7, elf.EM_AARCH64: 1026, elf.EM_ARM: 22, elf.EM_PPC64: 21, elf.EM_S390: 11, elf.EM_RISCV: 5,
}

// elfWriter appends fields in a target's byte order and word size.
type elfWriter struct {
	bytes  []byte
	target program.Target
	names  []byte
}

func (w *elfWriter) wide() bool { return w.target.Class == elf.ELFCLASS64 }

// put appends values by a layout: b, h and i are 1, 2 and 4 bytes; w is a word.
func (w *elfWriter) put(layout string, values ...int) {
	order := w.target.ByteOrder().(binary.AppendByteOrder)
	for i, value := range values {
		switch kind := layout[i]; {
		case kind == 'b':
			w.bytes = append(w.bytes, byte(value))
		case kind == 'h':
			w.bytes = order.AppendUint16(w.bytes, uint16(value))
		case kind == 'i' || !w.wide():
			w.bytes = order.AppendUint32(w.bytes, uint32(value))
		default:
			w.bytes = order.AppendUint64(w.bytes, uint64(value))
		}
	}
}

func (w *elfWriter) name(text string) int {
	w.names = append(append(w.names, text...), 0)
	return len(w.names) - len(text) - 1
}

func (w *elfWriter) here() int { return len(w.bytes) }

// File returns the ELF file, with mode 0755.
func (e ELF) File() File {
	const headerRoom = 64 + 4*56
	target, _ := program.TargetOf(cmp.Or(e.Architecture, "amd64"))
	w := &elfWriter{bytes: make([]byte, headerRoom), target: target, names: []byte{0}}
	type segment struct {
		kind       elf.ProgType
		start, end int
	}
	var segments []segment
	if e.CPULevel > 0 {
		w.put("iiiiiiii", 4, 16, 5, 0x554e47, 0xc0008002, 4, 1<<(e.CPULevel-1), 0)
		segments = append(segments, segment{elf.PT_NOTE, headerRoom, w.here()})
	}
	if e.CPULevel == 0 {
		segments = append(segments, segment{elf.PT_NOTE, 0, 0})
	}
	if start := w.here(); e.Interpreter != "" {
		w.bytes = append(append(w.bytes, e.Interpreter...), 0)
		segments = append(segments, segment{elf.PT_INTERP, start, w.here()})
	}
	w.bytes = append(append(w.bytes, e.Data...), 0)
	kind := elf.ET_EXEC
	if e.Interpreter != "" || e.Soname != "" {
		kind = elf.ET_DYN
		start := e.writeDynamic(w)
		segments = append(segments, segment{elf.PT_DYNAMIC, start, w.here()})
	}
	segments = append(segments, segment{elf.PT_LOAD, 0, w.here()})

	h := &elfWriter{target: target, bytes: append([]byte("\x7fELF"), byte(target.Class), byte(target.Data), 1, 0, 0, 0, 0, 0, 0, 0, 0, 0)}
	headerSize, entrySize := 52, 32
	if w.wide() {
		headerSize, entrySize = 64, 56
	}
	h.put("hhiwwwihhhhhh", int(kind), int(target.Machine), 1, 0, headerSize, 0, 0, headerSize, entrySize, len(segments), 0, 0, 0)
	for _, s := range segments {
		if size := s.end - s.start; w.wide() {
			h.put("iiwwwwww", int(s.kind), 5, s.start, s.start, s.start, size, size, 8)
		} else {
			h.put("iwwwwwiw", int(s.kind), s.start, s.start, s.start, size, size, 5, 4)
		}
	}
	copy(w.bytes, h.bytes)
	return Exec(string(w.bytes))
}

// writeDynamic writes the tables, then the dynamic section, whose start it returns.
func (e ELF) writeDynamic(w *elfWriter) int {
	var tags []int
	tag := func(t elf.DynTag, value int) { tags = append(tags, int(t), value) }
	for _, name := range e.Needed {
		tag(elf.DT_NEEDED, w.name(name))
	}
	for i, text := range []string{e.Soname, e.RPath, e.RunPath} {
		if text != "" {
			tag([]elf.DynTag{elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH}[i], w.name(text))
		}
	}
	if e.BindNow {
		tag(elf.DT_FLAGS, int(elf.DF_BIND_NOW))
	}
	if e.Soname == "" {
		tag(elf.DT_FLAGS_1, int(elf.DF_1_PIE))
	}
	e.writeSymbols(w, tag)
	tag(elf.DT_STRTAB, w.here())
	tag(elf.DT_STRSZ, len(w.names))
	w.bytes = append(w.bytes, w.names...)
	start := w.here()
	w.put(strings.Repeat("w", len(tags)+2), append(tags, 0, 0)...)
	return start
}

func (e ELF) writeSymbols(w *elfWriter, tag func(elf.DynTag, int)) {
	symbols := slices.Concat([]string{""}, e.Imports, e.Calls, e.Exports)
	var versions []string
	indexes := make([]int, len(symbols))
	tag(elf.DT_SYMTAB, w.here())
	for i, symbol := range symbols {
		name, version, versioned := strings.Cut(symbol, "@")
		indexes[i] = 1
		if versioned {
			if !slices.Contains(versions, version) {
				versions = append(versions, version)
			}
			indexes[i] = 2 + slices.Index(versions, version)
		}
		defined := min(1, max(0, i-len(e.Imports)-len(e.Calls)))
		info := int(elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC))
		if slices.Contains(e.Weak, symbol) {
			info = int(elf.ST_INFO(elf.STB_WEAK, elf.STT_FUNC))
		}
		if w.wide() {
			w.put("ibbhww", w.name(name), info, 0, defined, defined, 0)
		} else {
			w.put("iwwbbh", w.name(name), defined, 0, info, 0, defined)
		}
	}
	tag(elf.DT_HASH, w.here())
	if w.target.Machine == elf.EM_S390 {
		w.put("ww", 0, len(symbols))
	} else {
		w.put("ii", 0, len(symbols))
	}
	tag(elf.DT_RELA, w.here())
	start := w.here()
	for i := range len(e.Imports) + len(e.Calls) {
		kind, shift := 1, 8
		if i >= len(e.Imports) {
			kind = int(jumpSlots[w.target.Machine])
		}
		if w.wide() {
			shift = 32
		}
		w.put("www", 0, (i+1)<<shift|kind, 0)
	}
	tag(elf.DT_RELASZ, w.here()-start)
	if len(versions) > 0 {
		tag(elf.DT_VERSYM, w.here())
		w.put(strings.Repeat("h", len(indexes)), indexes...)
		writeVersions(w, tag, versions)
	}
}

// writeVersions relies on the needed versions coming before the defined ones.
func writeVersions(w *elfWriter, tag func(elf.DynTag, int), versions []string) {
	isNeed := func(i int) bool { return strings.Contains(versions[i], "@") }
	for i, text := range versions {
		first, more := i == 0 || isNeed(i-1) != isNeed(i), 0
		if i+1 < len(versions) && isNeed(i+1) == isNeed(i) {
			more = 1
		}
		version, library, _ := strings.Cut(text, "@")
		switch {
		case first && isNeed(i):
			tag(elf.DT_VERNEED, w.here())
		case first:
			tag(elf.DT_VERDEF, w.here())
		}
		if isNeed(i) {
			w.put("hhiii"+"ihhii", 1, 1, w.name(library), 16, 32*more, 0, 0, 2+i, w.name(version), 0)
		} else {
			w.put("hhhhiii"+"ii", 1, 0, 2+i, 1, 0, 20, 28*more, w.name(version), 0)
		}
	}
}
