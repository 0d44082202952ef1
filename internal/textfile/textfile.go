// Package textfile reads text files as people really save them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// MaxSize is the size of the largest text file that is read.
const MaxSize = 64 << 20

// Read returns the named file as [Decode] would.
func Read(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > MaxSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", name, MaxSize>>20)
	}
	text, err := Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

// Decode returns raw as UTF-8 with no byte order mark and with LF line ends.
// It knows UTF-8, UTF-16, UTF-32 and Windows-1252.
func Decode(raw []byte) ([]byte, error) {
	text, err := detect(raw).NewDecoder().Bytes(raw)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("not a text file")
	}
	text = bytes.TrimLeft(text, "\ufeff")
	text = bytes.TrimSuffix(text, []byte("\x1a")) // DOS end-of-file mark
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}

func detect(raw []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(raw, []byte(mark)) }
	switch {
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), len(raw) >= 2 && raw[0] != 0 && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), len(raw) >= 2 && raw[0] == 0 && raw[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case !utf8.Valid(raw):
		return charmap.Windows1252
	}
	return encoding.Nop
}

// Edit applies change to raw's text as it stands, line ends and byte order mark
// included, and returns the result in raw's encoding.
func Edit(raw []byte, change func(text string) string) ([]byte, error) {
	codec := detect(raw)
	text, err := codec.NewDecoder().Bytes(raw)
	if err != nil {
		return nil, err
	}
	return codec.NewEncoder().Bytes([]byte(change(string(text))))
}
