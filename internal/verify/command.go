package verify

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shell"
)

// started is a program that a command leads to.
type started struct {
	loader *loader.Loader
	entry  rootfs.Entry
	args   []string
}

// followCommand goes on to what a shell, a script or a launcher starts.
func (c *Checker) followCommand(l *loader.Loader, found string, result *loader.Result, d Demand) {
	first := result.Steps[0]
	switch {
	case first.Info.Shebang != nil && first.Info.Shebang.RunsShell():
		c.followScriptFile(l, found, result, d)
	case len(d.Args) == 0:
	case program.IsShell(found):
		c.followShell(l, result, d)
	default:
		if launcher := c.Catalog.Launcher(found, first.Entry.GoIdentity()); launcher != nil {
			c.followLauncher(l, path.Base(found), launcher, d)
		}
	}
}

func (c *Checker) followShell(l *loader.Loader, sh *loader.Result, d Demand) {
	args, isInline := d.Args, false
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		isShort := !strings.HasPrefix(args[0], "--")
		if isInline = isInline || isShort && strings.Contains(args[0], "c"); isShort && strings.Contains(args[0], "o") && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	switch {
	case len(args) == 0:
	case isInline:
		d.Args = args[min(2, len(args)):]
		c.followScript(l, "its shell command", strings.ReplaceAll(args[0], shell.Opaque, "${unknown}"), sh, d)
	case !strings.Contains(args[0], shell.Opaque):
		d.Args = args[1:]
		c.followScriptFile(l, l.Env.Abs(args[0]), sh, d)
	}
}

func (c *Checker) followScriptFile(l *loader.Loader, name string, sh *loader.Result, d Demand) {
	key := fmt.Sprint("script ", c.canonical(name), d.Args, d.weight())
	// A script that is not there may come from a volume.
	if text, err := l.Root.ReadFile(name); err == nil && !c.followed[key] {
		c.followed[key] = true
		c.followScript(l, name, string(text), sh, d)
	}
}

// ScriptCommands returns the commands of a shell script in l's root.
func ScriptCommands(l *loader.Loader, text string, args []string) ([]shell.Command, error) {
	return shell.Script{
		Text: text, Args: args,
		Getenv: func(name string) string {
			if name == "PATH" {
				return strings.Join(l.Env.Path(), ":")
			}
			return l.Env.Get(name)
		},
		Source: func(name string) (string, bool) {
			content, err := l.Root.ReadFile(l.Env.Abs(name))
			return string(content), err == nil
		},
	}.Commands()
}

func (c *Checker) followScript(l *loader.Loader, name, text string, sh *loader.Result, d Demand) {
	commands, err := ScriptCommands(l, text, d.Args)
	if err != nil {
		c.Add(finding.Finding{
			Rule: finding.NotInspected, Severity: lesser(finding.Unknown, d.weight()), Subject: name, Evidence: d.Why,
			Message: fmt.Sprintf("the commands of %s were not checked: it does not parse as a shell script (%v)", name, err),
			Fix:     "check it with sh -n",
		})
	}
	for _, command := range commands {
		if name := command.Words[0]; name == "" || strings.Contains(name, shell.Opaque) || hasOwnApplet(l, sh, name) {
			continue
		}
		env := l.Env.With(command.Vars...)
		if command.Dir != "" {
			env.Dir = env.Abs(command.Dir)
		}
		if env.Get("LD_LIBRARY_PATH") != l.Env.Get("LD_LIBRARY_PATH") {
			c.scriptEnv = &env
		}
		next := Command(command.Words, append([]string{fmt.Sprintf("%s runs %s (line %d)", name, command.Words[0], command.Line)}, d.Why...)...)
		next.depth, next.Severity, next.Optional = d.depth, d.weight(), command.Certainty == shell.Guarded
		switch {
		case strings.Contains(env.Get("LD_LIBRARY_PATH"), shell.Opaque):
			next.Optional = true
		case strings.Contains(env.Get("PATH")+env.Dir, shell.Opaque), command.Certainty == shell.Sometimes, mayBeMounted(l.In(env), command.Words[0]):
			next.Severity = lesser(next.Severity, finding.Warning)
		}
		c.Require(l.In(env), next)
	}
}

// mayBeMounted is true for a path whose whole directory is missing or empty.
func mayBeMounted(l *loader.Loader, name string) bool {
	names, _ := l.Root.ReadDir(path.Dir(l.Env.Abs(name)))
	return strings.Contains(name, "/") && len(names) == 0 && !slices.Contains(strings.Split(loader.DefaultPath, ":"), path.Dir(name))
}

// hasOwnApplet allows for static BusyBox shells, which run their applets
// without looking on PATH.
func hasOwnApplet(l *loader.Loader, sh *loader.Result, name string) bool {
	if _, onPath := l.LookPath(name); onPath || len(sh.Objects) != 1 || !IsBusyBox(l, sh) {
		return false
	}
	content, _ := l.Root.ReadFile(sh.Objects[0].Entry.Path)
	_, applets, _ := bytes.Cut(content, []byte("[\x00[[\x00"))
	applets, _, _ = bytes.Cut(applets, []byte("\x00\x00"))
	return slices.Contains(strings.Split(string(applets), "\x00"), name)
}

func (c *Checker) followLauncher(l *loader.Loader, name string, launcher *catalog.Launcher, d Demand) {
	args, env, onHost := d.Args, l.Env, launcher.Host
	for ; len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")); args = args[1:] {
		option, _, _ := strings.Cut(args[0], "=")
		onHost = onHost || slices.ContainsFunc(launcher.HostFlags, func(flag string) bool { return givesFlag(option, flag) })
		if !strings.HasPrefix(option, "-") {
			env = env.With(args[0])
		} else if slices.Contains(launcher.ValueFlags, args[0]) && len(args) > 1 {
			args = args[1:]
		}
	}
	if len(args) <= launcher.Operands || strings.Contains(args[launcher.Operands], shell.Opaque) {
		return
	}
	next := Command(args[launcher.Operands:], d.Why...)
	next.depth, next.Severity = d.depth, d.Severity
	switch {
	case !onHost:
		c.Require(l.In(env), next)
	case launcher.Operands > 0 && !mayBeMounted(l, args[0]+"/bin") && !strings.Contains(args[0], "proc"):
		// It enters a root that the image brings along.
	case c.Host != nil:
		next.Why = append([]string{fmt.Sprintf("%s starts it on the host, through %s", c.target.Name, name)}, next.Why...)
		c.Host.Require(c.Host.Loader, next)
	default:
		c.Add(finding.Finding{
			Rule: finding.NotInspected, Severity: lesser(finding.Unknown, d.weight()), Subject: next.Names[0], Missing: next.Names[0], Evidence: d.Why,
			Message: fmt.Sprintf("%s is started through %s, so it must be on the host", next.Names[0], name),
			Fix:     "give a node's root directory with --host",
		})
	}
}

// givesFlag matches a long option, or a letter in a run such as -muin or -m/path.
func givesFlag(option, flag string) bool {
	if strings.HasPrefix(flag, "--") || strings.HasPrefix(option, "--") {
		return option == flag
	}
	letters, _, _ := strings.Cut(option, "/")
	return strings.HasPrefix(option, "-") && strings.Contains(letters, flag[1:])
}
