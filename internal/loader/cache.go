package loader

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

const (
	oldCacheMagic = "ld.so-1.7.0"
	cacheMagic    = "glibc-ld.so.cache1.1"
)

// libraryCache is a parsed ld.so.cache.
type libraryCache struct {
	entries map[string][]cacheEntry
	// state is added to the file's name in evidence, if it is of no use.
	state string
}

type cacheEntry struct {
	flags  uint32
	path   string
	hwcaps string
	// legacyBits mark a copy in a subdirectory of the scheme before glibc-hwcaps.
	legacyBits uint64
}

type cacheKey struct {
	file     string
	data     elf.Data
	uid, gid uint32
}

func (l *Loader) libraryCache(file string, target program.Target) *libraryCache {
	key := cacheKey{file, target.Data, l.Env.User.UID, l.Env.User.GID}
	cache, ok := l.caches[key]
	if !ok {
		switch content, err := l.readConfig(file); {
		case rootfs.IsAbsent(err):
			cache = &libraryCache{state: " (absent)"}
		case err != nil:
			cache = &libraryCache{state: " (unreadable)"}
		default:
			cache = parseCache(content, target.ByteOrder())
		}
		l.caches[key] = cache
	}
	return cache
}

// cacheFile gives bounds-checked access; what lies outside reads as nothing.
type cacheFile struct {
	content string
	order   binary.ByteOrder
}

func (f cacheFile) number(at uint64) uint64 {
	if at+4 > uint64(len(f.content)) {
		return 0
	}
	return uint64(f.order.Uint32([]byte(f.content[at : at+4])))
}

func (f cacheFile) text(at uint64) string {
	const pathMax = 4096
	rest := f.from(at).content
	text, _, _ := strings.Cut(rest[:min(len(rest), pathMax)], "\x00")
	return text
}

func (f cacheFile) from(at uint64) cacheFile {
	return cacheFile{f.content[min(at, uint64(len(f.content))):], f.order}
}

// parseCache reads the old format, the new one, and the new one behind the
// old. Like the loader, it takes a damaged file for an empty one.
func parseCache(content string, order binary.ByteOrder) *libraryCache {
	cache := &libraryCache{entries: map[string][]cacheEntry{}}
	file := cacheFile{content, order}
	var ok bool
	if strings.HasPrefix(content, oldCacheMagic) {
		const headerSize, entrySize = 16, 12
		end := headerSize + entrySize*file.number(12)
		if ok = cache.readNew(file.from((end+7)&^7)) || cache.readNew(file.from(end)); !ok && end <= uint64(len(content)) {
			for at := uint64(headerSize); at < end; at += entrySize {
				cache.add(file.from(at), file.from(end), cacheEntry{})
			}
			ok = true
		}
	}
	if !ok && !cache.readNew(file) {
		cache.state = " (damaged, or made for another machine)"
	}
	return cache
}

func (c *libraryCache) readNew(file cacheFile) bool {
	const headerSize, entrySize = 48, 24
	const namedHWCaps, isaLevelBits = 1 << 62, 0x3ff << 32
	end := headerSize + entrySize*file.number(20)
	if !strings.HasPrefix(file.content, cacheMagic) || end > uint64(len(file.content)) {
		return false
	}
	for at := uint64(headerSize); at < end; at += entrySize {
		if bits := file.order.Uint64([]byte(file.content[at+16 : at+24])); bits>>32<<32&^isaLevelBits != namedHWCaps {
			c.add(file.from(at), file, cacheEntry{legacyBits: bits})
		} else if level := hwcapsName(file, uint64(uint32(bits))); level != "" {
			c.add(file.from(at), file, cacheEntry{hwcaps: level})
		}
	}
	return true
}

// add completes an entry with the fields that both formats share.
func (c *libraryCache) add(record, texts cacheFile, entry cacheEntry) {
	name := texts.text(record.number(4))
	entry.flags, entry.path = uint32(record.number(0)), texts.text(record.number(8))
	c.entries[name] = append(c.entries[name], entry)
}

// hwcapsName looks an index up in the extension that names glibc-hwcaps levels.
func hwcapsName(file cacheFile, index uint64) string {
	const extensionMagic, hwcapsTag, maxSections = 0xeaa42174, 1, 16
	extension := file.from(file.number(32))
	if extension.number(0) != extensionMagic {
		return ""
	}
	for i := range min(extension.number(4), maxSections) {
		if section := extension.from(8 + 16*i); section.number(0) == hwcapsTag && index < section.number(12)/4 {
			return file.text(file.number(section.number(8) + 4*index))
		}
	}
	return ""
}

// lookUp returns the one entry that the loader tries.
func (c *libraryCache) lookUp(name string, flags []uint32, hwcaps []string, legacyBits uint64) (cacheEntry, bool) {
	for _, level := range append(slices.Clip(hwcaps), "") {
		for _, entry := range c.entries[name] {
			if entry.hwcaps == level && entry.legacyBits&^legacyBits == 0 && slices.Contains(flags, entry.flags) {
				return entry, true
			}
		}
	}
	return cacheEntry{}, false
}

// cacheFlags returns the flags of the cache entries that a loader accepts.
func cacheFlags(loader *program.ELF) []uint32 {
	const anyELF, libc6 = 1, 3
	switch machine := loader.Target.Machine; {
	case machine == elf.EM_X86_64:
		return []uint32{0x0300 | libc6}
	case machine == elf.EM_S390:
		return []uint32{0x0400 | libc6}
	case machine == elf.EM_PPC64:
		return []uint32{0x0500 | libc6}
	case machine == elf.EM_MIPS:
		return []uint32{0x0700 | libc6}
	case machine == elf.EM_ARM && loader.Flags&armHardFloat != 0:
		return []uint32{0x0900 | libc6, libc6}
	case machine == elf.EM_AARCH64:
		return []uint32{0x0a00 | libc6}
	case machine == elf.EM_ARM:
		return []uint32{0x0b00 | libc6, libc6}
	case machine == elf.EM_RISCV:
		return []uint32{0x1000 | libc6}
	case machine == elf.EM_LOONGARCH:
		return []uint32{0x1200 | libc6}
	}
	return []uint32{anyELF, libc6}
}
