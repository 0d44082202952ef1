package testkit

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// AsSaved returns a text file in the forms that editors and Windows give it.
func AsSaved(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"clean":            text,
		"BOM":              "\ufeff" + text,
		"CRLF":             crlf,
		"no final newline": strings.TrimRight(text, "\n"),
		"UTF-16 LE":        Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"UTF-16 BE":        Must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(text)),
		"empty documents":  "# comment\n---\n---\n" + text + "\n---\n",
	}
}
