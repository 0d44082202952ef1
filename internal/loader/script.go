package loader

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

const (
	// maxScriptDepth is how many #! lines one execve follows.
	maxScriptDepth = 5
	// maxSteps ends a circle of scripts that start each other through env.
	maxSteps = 32
)

func (x execution) execScript(script Step, chain []string, depth int) {
	shebang, it := script.Info.Shebang, pronoun(script.Name, chain)
	toUnix := shellword.Join("sed", "-i", `s/\r$//`, script.Entry.Path)
	switch {
	case shebang.Interpreter == "":
		x.fail(finding.InvalidShebang, chain, "name an interpreter in the first 255 bytes of "+script.Entry.Path,
			"%s has a #! line that is empty or too long", it)
	case depth >= maxScriptDepth || len(x.result.Steps) > maxSteps:
		fix := "name a binary in the #! line of " + script.Entry.Path
		x.fail(finding.InvalidShebang, chain, fix, "scripts name scripts as interpreters too many times")
	case x.brokenByCarriageReturn(shebang):
		line := strings.TrimSuffix("#!"+shebang.Interpreter+" "+shebang.Argument, " ")
		x.fail(finding.InvalidShebang, chain, toUnix, "%s has Windows line ends, so its #! line reads %s", it, strconv.Quote(line))
	case !x.Env.User.CanRead(script.Entry.File):
		x.fail(finding.NotExecutable, chain, shellword.Join("chmod", "a+rx", script.Entry.Path), "%s is a script that user %d may not read (%s)",
			it, x.Env.User.UID, ownership(script.Entry.File))
	default:
		chain = append(slices.Clip(chain), shebang.Interpreter)
		x.exec(x.Env.Abs(shebang.Interpreter), chain, depth+1)
		if path.Base(shebang.Interpreter) == "env" && !x.kernelOnly && !x.result.Fatal() && !x.result.Has(Unseen) {
			x.execEnv(script, chain)
		}
	}
}

// brokenByCarriageReturn allows for interpreters that, like perl and python,
// put up with one at the end of their options.
func (x execution) brokenByCarriageReturn(s *program.Shebang) bool {
	if strings.HasSuffix(s.Interpreter, "\r") {
		return !x.Root.Exists(x.Env.Abs(s.Interpreter))
	}
	viaEnv := path.Base(s.Interpreter) == "env" && !strings.HasPrefix(s.Argument, "-")
	return strings.HasSuffix(s.Argument, "\r") && (viaEnv || program.IsShell(s.Interpreter))
}
