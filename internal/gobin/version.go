package gobin

import (
	"regexp"
	"strings"
)

var versionPattern = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+~.][-+~.\w]*)?$`)

func looksLikeVersion(text string) bool {
	return versionPattern.MatchString(text) && !strings.HasPrefix(text, "v0.0.0")
}

// stampedVersions finds the versions that were set with "-ldflags -X", which
// -trimpath keeps out of the build info. The linker ends such strings with a
// NUL, which tells them from the compiler's own.
func (m *image) stampedVersions() []string {
	const shortest, longest = 5, 80
	var versions []string
	word := m.WordSize()
	m.eachDataWord(func(_ uint64, rest []byte) bool {
		if uint64(len(rest)) < 2*word {
			return true
		}
		if length := m.Word(rest[word:]); length >= shortest && length <= longest {
			text := m.bytesAt(m.Word(rest), length+1)
			if len(text) > 0 && text[length] == 0 && looksLikeVersion(string(text[:length])) {
				versions = append(versions, string(text[:length]))
			}
		}
		return true
	})
	return versions
}
