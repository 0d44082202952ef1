package program

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"
)

// LibcKind tells the parts of the C libraries apart.
type LibcKind uint8

// The kinds. musl's loader and library are one file.
const (
	GlibcLoader LibcKind = iota + 1
	GlibcLibrary
	Musl
)

// Libc holds the settings that were compiled into a C library or its loader.
// They differ by distribution, so they are read from the file.
type Libc struct {
	Kind LibcKind
	// Release is glibc's version, such as "2.36". Loaders state it from 2.33.
	Release string
	// DefaultDirs are the directories that glibc searches last.
	DefaultDirs []string
	// ConfigFile is glibc's cache, or musl's path file below its prefix.
	ConfigFile string
	// DemandsVersionTable is set where glibc aborts on a versioned reference
	// to a library that has no version table at all.
	DemandsVersionTable bool
	// LargeFileAliases are the functions that musl also offers as NAME64.
	LargeFileAliases []string
}

func (e *ELF) libcKind() LibcKind {
	switch {
	case e.Defines("__dls3"):
		return Musl
	case !slices.Contains(e.Versions, "GLIBC_PRIVATE"):
		return 0
	case strings.HasPrefix(e.Soname, "ld"):
		return GlibcLoader
	case strings.HasPrefix(e.Soname, "libc.so."):
		return GlibcLibrary
	}
	return 0
}

func (e *ELF) readLibc(m *Memory) error {
	kind := e.libcKind()
	if kind == 0 {
		return nil
	}
	const largerThanAnyLibc = 16 << 20
	var end uint64
	for _, s := range m.Segments {
		if s.Type == elf.PT_LOAD && s.FileSize > 0 {
			end = max(end, s.Offset+s.FileSize)
		}
	}
	content, err := m.readFile(0, min(end, largerThanAnyLibc))
	if err != nil {
		return err
	}
	e.Libc = &Libc{Kind: kind}
	if kind == Musl {
		e.Libc.readMusl(content)
		return nil
	}
	if _, after, ok := bytes.Cut(content, []byte(" release version ")); ok {
		number := after[:len(after)-len(bytes.TrimLeft(after, "0123456789."))]
		e.Libc.Release = strings.TrimSuffix(string(number), ".")
	}
	if kind == GlibcLoader {
		e.Libc.readGlibcLoader(content)
	}
	return nil
}

func (l *Libc) readMusl(content []byte) {
	if at := bytes.Index(content, []byte("%.*s/etc/ld-musl-")); at >= 0 {
		l.ConfigFile = cString(content[at+len("%.*s"):])
	}
	if at := bytes.Index(content, []byte("aio_cancel\x00aio_error\x00aio_fsync\x00")); at >= 0 {
		list, _, _ := bytes.Cut(content[at:min(len(content), at+4096)], []byte("\x00\x00"))
		l.LargeFileAliases = strings.Split(string(list), "\x00")
	}
}

// readGlibcLoader finds the default directories, which the loader holds as one
// run of NUL-terminated paths that each end in a slash.
func (l *Libc) readGlibcLoader(content []byte) {
	l.DemandsVersionTable = bytes.Contains(content, []byte("version->filename == NULL || ! _dl_name_match_p"))
	var run []string
	for text := range bytes.SplitSeq(content, []byte{0}) {
		name := trailingPath(text)
		if strings.HasSuffix(name, "/ld.so.cache") {
			l.ConfigFile = name
		}
		isDir := strings.HasSuffix(name, "/") && strings.Contains(name, "/lib")
		if !isDir || len(name) != len(text) {
			run = nil
		}
		if isDir {
			run = append(run, strings.TrimSuffix(name, "/"))
			if len(run) > len(l.DefaultDirs) {
				l.DefaultDirs = run
			}
		}
	}
}

// trailingPath returns the absolute path that text ends in. Other data can
// come right before a string.
func trailingPath(text []byte) string {
	start := len(text)
	for start > 0 && text[start-1] > ' ' && text[start-1] < 0x7f {
		start--
	}
	if slash := bytes.IndexByte(text[start:], '/'); slash >= 0 {
		return string(text[start+slash:])
	}
	return ""
}
