package gobin

import (
	"debug/elf"
	"io"
	"slices"

	"github.com/kubeneeds/kubeneeds/internal/program"
)

const (
	pageSize = 1024
	// maxDataSize bounds the initialised data that is searched.
	maxDataSize = 64 << 20
)

// image is a Go program as it would lie in memory.
type image struct {
	*program.Memory
	elf *program.ELF
	// data is the memory that stays writable: package variables, the build
	// info, and the runtime's description of the module.
	data  []region
	pages map[uint64][]byte
	// relocated holds pointers that the file leaves to the loader to fill in.
	relocated map[uint64]uint64
}

type region struct {
	address uint64
	bytes   []byte
}

func newImage(e *program.ELF, r io.ReaderAt, size int64) (*image, error) {
	m := &image{Memory: e.Memory(r, size), elf: e, pages: map[uint64][]byte{}}
	budget := uint64(maxDataSize)
	for _, s := range m.Segments {
		if s.Type != elf.PT_LOAD || s.Flags&elf.PF_W == 0 {
			continue
		}
		start, end := s.Address, s.Address+s.FileSize
		for _, relro := range m.Segments {
			if relro.Type == elf.PT_GNU_RELRO && relro.Address <= start && start < relro.Address+relro.FileSize {
				start = (relro.Address + relro.FileSize) &^ 7
			}
		}
		if start >= end {
			continue
		}
		bytes, err := m.Read(start, min(end-start, m.Available(start), budget))
		if err != nil {
			return nil, err
		}
		m.data = append(m.data, region{start, bytes})
		budget -= uint64(len(bytes))
	}
	return m, nil
}

// eachDataWord calls visit with the data from each aligned address on, until
// it returns false.
func (m *image) eachDataWord(visit func(address uint64, rest []byte) bool) {
	word := m.WordSize()
	for _, r := range m.data {
		for at := -r.address % word; at+word <= uint64(len(r.bytes)); at += word {
			if !visit(r.address+at, r.bytes[at:]) {
				return
			}
		}
	}
}

// relocate fills in pointers for linkers, such as lld, that leave them zero.
func (m *image) relocate() error {
	m.relocated = map[uint64]uint64{}
	return m.elf.EachRelativeRelocation(m.Memory, func(address, value uint64) {
		m.relocated[address] = value
		for _, r := range m.data {
			if at := address - r.address; at < uint64(len(r.bytes)) && at+8 <= uint64(len(r.bytes)) {
				m.Order.PutUint64(r.bytes[at:], value)
			}
		}
	})
}

// bytesAt returns a few bytes, or nil if the file does not hold them.
func (m *image) bytesAt(address, n uint64) []byte {
	start := address &^ (pageSize - 1)
	if n <= pageSize && address+n <= start+pageSize && m.Available(start) >= pageSize {
		page, ok := m.pages[start]
		if !ok {
			page, _ = m.Read(start, pageSize)
			m.pages[start] = page
		}
		if page != nil {
			return slices.Clip(page[address-start:][:n])
		}
	}
	bytes, err := m.Read(address, n)
	if err != nil {
		return nil
	}
	return bytes
}

// wordAt returns the initial value of a word; 0 if the file does not hold it.
func (m *image) wordAt(address uint64) uint64 {
	if value, ok := m.relocated[address]; ok {
		return value
	}
	if bytes := m.bytesAt(address, m.WordSize()); bytes != nil {
		return m.Word(bytes)
	}
	return 0
}

func (m *image) isData(address uint64) bool {
	return slices.ContainsFunc(m.data, func(r region) bool { return address-r.address < uint64(len(r.bytes)) })
}
