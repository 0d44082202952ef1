package nodeplan

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// unitDirs is in rising order of precedence.
var unitDirs = []string{
	"/lib/systemd/system", "/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/run/systemd/system", "/etc/systemd/system",
}

// unit returns the command of a systemd service, with its drop-ins applied.
func unit(root *rootfs.Root, name string) (command, bool) {
	var main string
	dropIns := map[string]string{}
	for _, dir := range unitDirs {
		if root.Exists(dir + "/" + name) {
			main = dir + "/" + name
		}
		for _, file := range root.Glob(dir + "/" + name + ".d/*.conf") {
			dropIns[path.Base(file)] = file
		}
	}
	c, start := command{env: map[string]string{}, source: main}, ""
	lines := logicalLines(root, main)
	for _, base := range slices.Sorted(maps.Keys(dropIns)) {
		lines = append(lines, logicalLines(root, dropIns[base])...)
	}
	var environmentFiles []string
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		// An empty value resets a list.
		switch key, value = strings.TrimSpace(key), strings.TrimSpace(value); key {
		case "Environment":
			if value == "" {
				clear(c.env)
			}
			for _, pair := range splitWords(value) {
				variable, setting, _ := strings.Cut(pair, "=")
				c.env[variable] = setting
			}
		case "EnvironmentFile":
			environmentFiles = append(environmentFiles, strings.TrimPrefix(value, "-"))
			if value == "" {
				environmentFiles = nil
			}
		case "ExecStart":
			start = strings.TrimLeft(value, "-+!")
		}
	}
	for _, file := range environmentFiles {
		maps.Copy(c.env, readEnvironment(root, file))
	}
	c.args = expand(splitWords(start), c.env)
	return c, main != "" && len(c.args) > 0
}

// logicalLines drops a file's comments, and then joins its continued lines.
func logicalLines(root *rootfs.Root, name string) []string {
	lines := slices.DeleteFunc(strings.Split(plainText(root, name), "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		return strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";")
	})
	return strings.Split(strings.ReplaceAll(strings.Join(lines, "\n"), "\\\n", " "), "\n")
}

func readEnvironment(root *rootfs.Root, name string) map[string]string {
	variables := map[string]string{}
	for _, line := range logicalLines(root, name) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			if len(value) > 1 && strings.ContainsAny(value[:1], `"'`) {
				value = strings.TrimSuffix(value[1:], value[:1])
			}
			variables[strings.TrimSpace(key)] = value
		}
	}
	return variables
}

var bracedVariable = regexp.MustCompile(`\$\{\w+\}`)

// expand follows systemd, which is no shell: a word that is $NAME becomes the
// words of the value even if it was quoted, and ${NAME} is never split.
func expand(words []string, env map[string]string) []string {
	var args []string
	for _, word := range words {
		if name, ok := strings.CutPrefix(word, "$"); ok && !strings.HasPrefix(name, "{") {
			args = append(args, splitWords(env[name])...)
		} else {
			args = append(args, bracedVariable.ReplaceAllStringFunc(word, func(use string) string { return env[strings.Trim(use, "${}")] }))
		}
	}
	return args
}

// splitWords splits at blanks outside quotes, and undoes escapes such as \x20.
func splitWords(text string) []string {
	var words []string
	var word []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case char == '\\' && i+1 < len(text):
			if value, _, rest, err := strconv.UnquoteChar(text[i:], 0); err == nil {
				word = append(word, string(value)...)
				i = len(text) - len(rest) - 1
			} else {
				word, i = append(word, text[i+1]), i+1
			}
		case quote != 0 && char == quote:
			quote = 0
		case quote == 0 && (char == '"' || char == '\''):
			quote = char
		case quote != 0 || char != ' ' && char != '\t':
			word = append(word, char)
		case len(word) > 0:
			words, word = append(words, string(word)), nil
		}
	}
	if len(word) > 0 {
		words = append(words, string(word))
	}
	return words
}
