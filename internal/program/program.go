// Package program summarises what one file says of itself: how the kernel
// would start it, and what it asks of the dynamic loader. ELF files are read
// through their program headers alone, as the kernel and the loaders read them.
package program

import (
	"bytes"
	"io"
)

// HeadSize is how much of a file the kernel reads to choose its format.
const HeadSize = 256

// Format is the kind of a file, as far as starting it goes.
type Format uint8

// The formats. The kernel starts only Script and Binary.
const (
	Data Format = iota
	Empty
	Text
	// MarkedScript has a byte order mark before its #! line.
	MarkedScript
	Script
	Binary
)

// Info is the summary of one file. It is never changed once it is made.
type Info struct {
	Format Format
	// Shebang is set for a Script.
	Shebang *Shebang
	// ELF is set for a Binary.
	ELF *ELF
}

// Most files are none of our business, so they share these summaries.
var (
	dataInfo   = &Info{Format: Data}
	emptyInfo  = &Info{Format: Empty}
	textInfo   = &Info{Format: Text}
	markedInfo = &Info{Format: MarkedScript}
)

// IsELF reports whether a file that starts with head needs [Read], and not
// just [ReadHead].
func IsELF(head []byte) bool { return bytes.HasPrefix(head, []byte("\x7fELF")) }

// ReadHead summarises a file that is not ELF from its first HeadSize bytes.
func ReadHead(head []byte) *Info {
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch {
	case len(head) == 0:
		return emptyInfo
	case starts("#!"):
		return &Info{Format: Script, Shebang: parseShebang(head)}
	case starts("\xef\xbb\xbf#!"), starts("\xff\xfe#\x00!\x00"), starts("\xfe\xff\x00#\x00!"):
		return markedInfo
	case bytes.IndexByte(head, 0) < 0:
		return textInfo
	}
	return dataInfo
}

// Read summarises a file. Damage is part of the summary; an error means that
// the file could not be read, or is beyond a limit.
func Read(r io.ReaderAt, size int64) (*Info, error) {
	head := make([]byte, min(size, HeadSize))
	if n, err := r.ReadAt(head, 0); n < len(head) {
		return nil, err
	}
	if !IsELF(head) {
		return ReadHead(head), nil
	}
	e, err := readELF(r, size, head)
	if err != nil {
		return nil, err
	}
	return &Info{Format: Binary, ELF: e}, nil
}
