// Package render writes reports, one file for each format.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kubeneeds/kubeneeds/finding"
)

// Options adjusts the output. Each format uses what applies to it.
type Options struct {
	// Verbose shows notes and ignored findings in text.
	Verbose bool
	Color   bool
	// Width is the number of columns; 0 means 80.
	Width int
	// Version is that of kubeneeds, and Command the one that made the report.
	Version, Command string
	// Anchor is the file that SARIF results without one of their own point at.
	Anchor string
	// FailOn is the least severity that JUnit counts as a failure; "" for none.
	FailOn finding.Severity
}

// Format writes a report.
type Format func(io.Writer, *finding.Report, Options) error

// Formats holds the formats by name.
var Formats = map[string]Format{
	"text": Text, "brief": Brief, "sarif": SARIF, "junit": JUnit, "html": HTML, "prometheus": Prometheus,
	"json": func(w io.Writer, report *finding.Report, _ Options) error { return JSON(w, report) },
}

// JSON writes a value as indented JSON. It escapes the control characters that
// JSON allows and terminals obey.
func JSON[T any](w io.Writer, value T) error {
	var text, safe strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, c := range text.String() {
		if c >= 0x7f && c <= 0xffff && !unicode.IsPrint(c) {
			fmt.Fprintf(&safe, `\u%04x`, c)
		} else {
			safe.WriteRune(c)
		}
	}
	_, err := io.WriteString(w, safe.String())
	return err
}

// Printable spells out control characters and invalid bytes, so that text from
// an image or a cluster cannot steer a terminal or forge a line.
func Printable(text string) string {
	var safe strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if unicode.IsPrint(c) && (c != utf8.RuneError || size > 1) {
			safe.WriteRune(c)
		} else {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return safe.String()
}

// Count writes a number with its noun, which takes an s in the plural.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
