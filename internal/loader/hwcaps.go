package loader

import (
	"debug/elf"
	"fmt"
	"slices"
)

// hwcapsLevels are the glibc-hwcaps subdirectories, newest CPU first.
var hwcapsLevels = map[elf.Machine][]string{
	elf.EM_X86_64: {"x86-64-v4", "x86-64-v3", "x86-64-v2"},
	elf.EM_PPC64:  {"power11", "power10", "power9"},
	elf.EM_S390:   {"z17", "z16", "z15", "z14", "z13"},
}

// hwcaps returns the levels that the modelled CPU reaches. They came with
// glibc 2.33, as did the loader's release string.
func (g glibc) hwcaps() []string {
	if g.settings().Release == "" {
		return nil
	}
	levels := hwcapsLevels[g.main.ELF.Target.Machine]
	return levels[min(g.olderBy, len(levels)):]
}

func (g glibc) usedHWCaps(level string) {
	levels := g.hwcaps()
	if level != "" && (g.result.hwcaps == "" || slices.Index(levels, level) < slices.Index(levels, g.result.hwcaps)) {
		g.result.hwcaps = level
	}
}

// hasLegacyHWCaps reports whether the loader knows the scheme that glibc-hwcaps
// replaced. It went in 2.37.
func (g glibc) hasLegacyHWCaps() bool {
	var minor int
	_, err := fmt.Sscanf(g.settings().Release, "2.%d", &minor)
	return err != nil || minor < 37
}

// legacySubdirs returns the subdirectories of that scheme that suit every CPU.
func (g glibc) legacySubdirs() []string {
	switch machine := g.main.ELF.Target.Machine; {
	case !g.hasLegacyHWCaps():
		return nil
	case machine == elf.EM_X86_64:
		return []string{"tls/x86_64", "tls", "x86_64"}
	case machine == elf.EM_AARCH64:
		return []string{"tls/aarch64", "tls", "aarch64"}
	}
	return []string{"tls"}
}

// legacyBits returns the bits by which ld.so.cache marks those subdirectories.
func (g glibc) legacyBits() uint64 {
	const tls, amd64 = 1 << 63, 1 << 1
	switch {
	case !g.hasLegacyHWCaps():
		return 0
	case g.main.ELF.Target.Machine == elf.EM_X86_64:
		return tls | amd64
	}
	return tls
}
