package verify

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/shell"
)

func (c *Checker) followScriptFile(l *loader.Loader, name string, sh *loader.Result, d Demand) {
	key := fmt.Sprint("script ", c.canonical(name), d.Args, d.weight())
	// A script that is not there may come from a volume.
	if text, err := l.Root.ReadFile(name); err == nil && !c.followed[key] {
		c.followed[key] = true
		c.followScript(l, name, shell.Script{Text: string(text), Name: name, Args: d.Args}, sh, d)
	}
}

// ScriptCommands returns the commands of a shell script in l's root.
func ScriptCommands(l *loader.Loader, text string, args []string) ([]shell.Command, error) {
	commands, err := commandsIn(l, shell.Script{Text: text, Args: args})
	return slices.DeleteFunc(commands, func(command shell.Command) bool { return command.Written }), err
}

func commandsIn(l *loader.Loader, script shell.Script) ([]shell.Command, error) {
	searchPath := strings.Join(l.Env.Path(), ":")
	script.Getenv = func(name string) string {
		if name == "PATH" {
			return searchPath
		}
		return l.Env.Get(name)
	}
	script.Source = func(name string) (string, bool) {
		content, err := l.Root.ReadFile(l.Env.Abs(name))
		return string(content), err == nil
	}
	return script.Commands()
}

// maxScripts ends scripts that start each other with ever new arguments.
const maxScripts = 500

// followScript judges the commands of a script, which findings call name.
func (c *Checker) followScript(l *loader.Loader, name string, script shell.Script, sh *loader.Result, d Demand) {
	unchecked := func(reason, fix string) {
		c.Add(finding.Finding{
			Rule: finding.NotInspected, Severity: lesser(finding.Unknown, d.weight()), Subject: name, Evidence: d.Why,
			Message: fmt.Sprintf("the commands of %s were not checked: %s", name, reason), Fix: fix,
		})
	}
	const byHand = "name the programs that it needs with --require"
	c.scriptsRead++
	if c.scriptsRead > maxScripts {
		if c.scriptsRead == maxScripts+1 {
			unchecked(fmt.Sprintf("more than the limit of %d scripts are started", maxScripts), byHand)
		}
		return
	}
	commands, err := commandsIn(l, script)
	if err != nil {
		unchecked(fmt.Sprintf("it cannot be read as a shell script (%v)", err), "check it with sh -n, or "+byHand)
	}
	// cachedDirs are those that the script has put in ld.so.cache so far.
	var cachedDirs []string
	for _, command := range commands {
		program := command.Words[0]
		if program == "" || isOpaque(program) || hasOwnApplet(l, sh, program) {
			continue
		}
		// A script that is written out may be meant for elsewhere, but a shim into the host is not.
		if launcher := c.Catalog.Launcher(program, nil); command.Written && (launcher == nil || !launcher.Host && len(launcher.HostFlags) == 0) {
			continue
		}
		in := l.In(commandEnv(l.Env, command, cachedDirs))
		if path.Base(program) == "ldconfig" {
			cachedDirs = append(l.ConfiguredDirs(), slices.DeleteFunc(slices.Clone(command.Words[1:]), func(word string) bool {
				return !path.IsAbs(word) && !isOpaque(word)
			})...)
		}
		if isMendedByScript(in, command) {
			continue
		}
		next := Command(command.Words, append([]string{fmt.Sprintf("%s runs %s (line %d)", name, program, command.Line)}, d.Why...)...)
		next.depth = d.depth
		next.Severity = d.weight()
		next.Optional = command.Certainty == shell.Guarded
		next.shell = sh.Steps[len(sh.Steps)-1].Name
		if command.Certainty == shell.Sometimes || mayBeMounted(in, program) {
			next.Severity = lesser(next.Severity, finding.Warning)
		}
		c.Require(in, next)
	}
}

// commandEnv returns the environment of a script's command. The library path
// stands in for a cache that the script has rebuilt.
func commandEnv(env loader.Env, command shell.Command, cachedDirs []string) loader.Env {
	env = env.With(command.Vars...)
	if command.Dir != "" {
		env.Dir = env.Abs(command.Dir)
	}
	if len(cachedDirs) > 0 {
		env = env.With(libraryPath + "=" + strings.TrimPrefix(env.Get(libraryPath)+":"+strings.Join(cachedDirs, ":"), ":"))
	}
	return env
}

// isMendedByScript is true for a program that cannot start as it is in the
// root, for a reason that earlier commands remove.
func isMendedByScript(l *loader.Loader, command shell.Command) bool {
	if command.Preparation == shell.Untouched {
		return false
	}
	_, result := Find(l, command.Words[:1])
	if command.Preparation == shell.Created {
		return result == nil || result.Fatal()
	}
	return result != nil && len(result.Steps) == 0 && result.Faults[0].Rule == finding.NotExecutable
}

// mayBeMounted is true for a path whose whole directory is missing or empty.
func mayBeMounted(l *loader.Loader, name string) bool {
	names, _ := l.Root.ReadDir(path.Dir(l.Env.Abs(name)))
	return strings.Contains(name, "/") && len(names) == 0 && !slices.Contains(strings.Split(loader.DefaultPath, ":"), path.Dir(name))
}

// hasOwnApplet allows for static BusyBox shells, which run their applets
// without looking on PATH.
func hasOwnApplet(l *loader.Loader, sh *loader.Result, name string) bool {
	if _, onPath := l.LookPath(name); onPath || len(sh.Objects) != 1 || !l.IsBusyBox(sh.Objects[0].Entry) {
		return false
	}
	content, _ := l.Root.ReadFile(sh.Objects[0].Entry.Path)
	_, applets, _ := bytes.Cut(content, []byte("[\x00[[\x00"))
	applets, _, _ = bytes.Cut(applets, []byte("\x00\x00"))
	return slices.Contains(strings.Split(string(applets), "\x00"), name)
}
