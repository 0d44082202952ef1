package loader

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
)

// execEnv follows "#!/usr/bin/env ..." to the program that env starts.
func (x execution) execEnv(script Step, chain []string) {
	line := script.Info.Shebang
	call, err := parseEnvCall(line.Argument, x.Env)
	nameInterpreter := "name the interpreter's path in the #! line of " + script.Entry.Path
	switch {
	case call.split && x.IsBusyBox(x.result.Steps[len(x.result.Steps)-1].Entry):
		x.fail(finding.InvalidShebang, chain, nameInterpreter, "BusyBox's env has no -S option")
	case !call.split && strings.ContainsAny(line.Argument, " \t"):
		fix := "write the line as #!" + line.Interpreter + " -S " + line.Argument
		x.fail(finding.InvalidShebang, chain, fix, "the kernel hands env %q as one word", line.Argument)
	case errors.Is(err, errUnsetVariable):
		x.result.add(Fault{
			Rule: finding.NotInspected, Effect: Unseen, Chain: chain, Fix: "run the script once to be sure",
			Problem: "what its #! line starts depends on a variable that is not set here",
		})
	case err != nil:
		x.fail(finding.InvalidShebang, chain, nameInterpreter, "env cannot use the #! line of %s: %v", path.Base(script.Name), err)
	default:
		call.env.Shell = x.result.FallbackShell()
		x.Loader = x.In(call.env)
		x.execvp(call.command, append(slices.Clip(chain), call.command))
	}
}

// execvp starts a program by name as the C libraries do.
func (x execution) execvp(name string, chain []string) {
	found, ok := x.LookPath(name)
	if strings.Contains(name, "/") {
		x.exec(found, chain, 0)
		return
	}
	if !ok {
		x.result.add(Fault{
			Rule: finding.MissingInterpreter, Missing: name, Chain: chain, Problem: name + " is not on PATH",
			Evidence: []string{"searched: " + strings.Join(x.Env.Path(), ", ")},
		})
		return
	}
	// A file without its interpreter gives the error of an absent one, so the search goes on.
	if slices.ContainsFunc(x.execve(found).Faults, func(f Fault) bool { return f.Rule == finding.MissingInterpreter }) {
		for _, dir := range x.Env.Path() {
			if candidate := join(dir, name); !x.execve(candidate).Fatal() {
				found = candidate
				break
			}
		}
	}
	x.exec(found, chain, 0)
}

// execve returns the kernel's part of starting a program.
func (l *Loader) execve(name string) *Result {
	run := execution{Loader: l, result: &Result{}, kernelOnly: true}
	run.exec(name, nil, 0)
	return run.result
}
