// Package shellword writes names into shell commands, where they must stay names.
package shellword

import "strings"

// Quote returns text as one word of a POSIX shell command.
func Quote(text string) string {
	isSpecial := func(c rune) bool {
		isAlphanumeric := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
		return !isAlphanumeric && !strings.ContainsRune("@%+=:,./_-", c)
	}
	if text != "" && !strings.ContainsFunc(text, isSpecial) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Join returns words as a shell command.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}
