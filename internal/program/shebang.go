package program

import (
	"path"
	"slices"
	"strings"
)

// Shebang is a #! line as the kernel splits it.
type Shebang struct {
	// Interpreter is empty where the kernel refuses the line: it names
	// nothing, or the name does not end within HeadSize bytes.
	Interpreter string
	// Argument is the whole rest of the line; the kernel does not split it.
	Argument string
}

// parseShebang follows Linux's binfmt_script. Only space and tab separate
// words, so a carriage return stays in the last one.
func parseShebang(head []byte) *Shebang {
	line, _, ended := strings.Cut(string(head[2:]), "\n")
	line, _, terminated := strings.Cut(line, "\x00")
	line = strings.TrimLeft(line, " \t")
	if !ended && !terminated && len(head) >= HeadSize {
		if !strings.ContainsAny(line, " \t") {
			return &Shebang{}
		}
		line = line[:len(line)-1] // the kernel's buffer ends in a NUL
	}
	line = strings.TrimRight(line, " \t")
	end := strings.IndexAny(line, " \t")
	if end < 0 {
		return &Shebang{Interpreter: line}
	}
	return &Shebang{Interpreter: line[:end], Argument: strings.TrimLeft(line[end:], " \t")}
}

// IsShell reports whether the program at this path speaks the POSIX shell
// language, going by its name.
func IsShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "mksh"}, path.Base(name))
}

// RunsShell reports whether the line starts a shell, directly or through env.
func (s *Shebang) RunsShell() bool {
	if name := path.Base(s.Interpreter); name == "env" || name == "busybox" {
		return slices.ContainsFunc(strings.Fields(s.Argument), IsShell)
	}
	return IsShell(s.Interpreter)
}
