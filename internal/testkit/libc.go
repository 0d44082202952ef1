package testkit

import (
	"encoding/binary"
	"slices"
)

// Where the stand-in C libraries keep their loaders.
const (
	GlibcLoader = "/lib64/ld-linux.so.2"
	MuslLoader  = "/lib/ld-musl-x86_64.so.1"
)

// Glibc returns a stand-in for a glibc release whose default directories are
// /lib64 and /usr/lib64.
func Glibc(architecture, release string) Tree {
	banner := "GNU C Library stable release version " + release + ".\n\x00"
	exports := []string{"private@GLIBC_PRIVATE", "puts@GLIBC_2.17", "pthread_exit@GLIBC_2.17", "newest@GLIBC_" + release}
	return Tree{
		GlibcLoader: ELF{
			Architecture: architecture, Soname: "ld-linux.so.2", Exports: exports[:1],
			Data: banner + "/etc/ld.so.cache\x00/lib64/\x00/usr/lib64/\x00",
		}.File(),
		"/lib64/libc.so.6": ELF{
			Architecture: architecture,
			Soname:       "libc.so.6",
			Needed:       []string{"ld-linux.so.2"},
			Exports:      exports,
			Data:         banner,
		}.File(),
	}
}

// Musl returns a stand-in for musl on amd64.
func Musl() Tree {
	return Tree{MuslLoader: ELF{
		Soname: "libc.musl-x86_64.so.1", Exports: []string{"__dls3", "puts", "open"},
		Data: "%.*s/etc/ld-musl-x86_64.path\x00aio_cancel\x00aio_error\x00aio_fsync\x00open\x00\x00",
	}.File()}
}

// Program returns an amd64 program for [Glibc] that needs the libraries.
func Program(libraries ...string) ELF {
	return ELF{
		Interpreter: GlibcLoader,
		Needed:      slices.Concat(libraries, []string{"libc.so.6"}),
		Calls:       []string{"puts@GLIBC_2.17@libc.so.6"},
	}
}

// Library returns an amd64 library that needs others.
func Library(soname string, needed ...string) ELF { return ELF{Soname: soname, Needed: needed} }

// Base returns a small healthy amd64 system: glibc, a shell and env.
func Base() Tree {
	return Glibc("", "2.36").With(Tree{"/bin/sh": Program().File(), "/usr/bin/env": Program().File()})
}

// LibraryCache returns an amd64 ld.so.cache, from pairs of a soname and a path.
func LibraryCache(pairs ...string) File {
	const headerSize, entrySize, amd64Flags = 48, 24, 0x303
	order := binary.LittleEndian
	cache := order.AppendUint32([]byte("glibc-ld.so.cache1.1"), uint32(len(pairs)/2))
	cache = append(cache, make([]byte, headerSize-len(cache))...)
	var texts []byte
	for pair := range slices.Chunk(pairs, 2) {
		cache = order.AppendUint32(cache, amd64Flags)
		for _, text := range pair {
			cache = order.AppendUint32(cache, uint32(headerSize+entrySize*len(pairs)/2+len(texts)))
			texts = append(append(texts, text...), 0)
		}
		cache = append(cache, make([]byte, 12)...)
	}
	return Text(string(append(cache, texts...)))
}
