package loader

import (
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
)

// execEnv follows "#!/usr/bin/env ..." to the program that env starts.
func (x execution) execEnv(script Step, chain []string) {
	argument := script.Info.Shebang.Argument
	words := []string{argument}
	if split, ok := cutSplitOption(argument); ok {
		if env := x.result.Steps[len(x.result.Steps)-1]; path.Base(env.Entry.Path) == "busybox" {
			x.fail(finding.InvalidShebang, chain, "name the interpreter's path in the #! line of "+script.Entry.Path, "BusyBox's env has no -S option")
			return
		}
		words = splitWords(split)
	}
	command, env := parseEnvArguments(words, x.Env)
	switch {
	case command == "" || strings.Contains(command, "$"):
		x.result.add(Fault{
			Rule: finding.NotInspected, Effect: Unseen, Chain: chain, Fix: "run the script once to be sure",
			Problem: "its #! line does not say plainly what env starts",
		})
		return
	case len(words) == 1 && words[0] == argument && strings.ContainsAny(command, " \t"):
		x.fail(finding.InvalidShebang, chain, "write the line as #!"+script.Info.Shebang.Interpreter+" -S "+argument,
			"the kernel hands env %q as one name", argument)
		return
	}
	x.Loader = x.In(env)
	chain = append(slices.Clip(chain), command)
	found, ok := x.LookPath(command)
	if !ok && !strings.Contains(command, "/") {
		x.result.add(Fault{
			Rule: finding.MissingInterpreter, Missing: command, Chain: chain, Problem: command + " is not on PATH",
			Evidence: []string{"searched: " + strings.Join(env.Path(), ", ")},
		})
		return
	}
	x.exec(found, chain, 0)
}

func cutSplitOption(argument string) (string, bool) {
	if rest, ok := strings.CutPrefix(argument, "--split-string="); ok {
		return rest, true
	}
	before, after, ok := strings.Cut(argument, "S")
	if !ok || !strings.HasPrefix(before, "-") || strings.Trim(before[1:], "iv") != "" {
		return "", false
	}
	if strings.Contains(before, "i") {
		after = "-i " + after
	}
	return after, true
}

// splitWords splits as env -S does.
func splitWords(text string) []string {
	var words []string
	var word strings.Builder
	var quote rune
	flush := func() {
		if word.Len() > 0 {
			words = append(words, word.String())
			word.Reset()
		}
	}
	for _, c := range strings.ReplaceAll(text, `\_`, " ") {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && strings.ContainsRune(" \t\r\v\f", c):
			flush()
		default:
			word.WriteRune(c)
		}
	}
	flush()
	return words
}

// parseEnvArguments returns the command among env's arguments, and its environment.
func parseEnvArguments(words []string, env Env) (string, Env) {
	const libcDefaultPath = "PATH=/bin:/usr/bin"
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case word == "-i" || word == "-" || word == "--ignore-environment":
			env.Vars = []string{libcDefaultPath}
		case (word == "-u" || word == "--unset") && i+1 < len(words):
			if i++; words[i] == "PATH" {
				env = env.With(libcDefaultPath)
			} else {
				env = env.With(words[i] + "=")
			}
		case (word == "-C" || word == "--chdir") && i+1 < len(words):
			i++
			env.Dir = env.Abs(words[i])
		case strings.HasPrefix(word, "-"):
		case strings.Contains(word, "="):
			name, _, _ := strings.Cut(word, "=")
			env = env.With(strings.ReplaceAll(word, "${"+name+"}", env.Get(name)))
		default:
			return word, env
		}
	}
	return "", env
}
