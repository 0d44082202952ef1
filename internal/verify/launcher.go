package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
)

// launch is what a launcher makes of its arguments.
type launch struct {
	// command is empty if it is not known.
	command, operands []string
	vars              []string
	onHost            bool
}

func parseLaunch(launcher *catalog.Launcher, args []string) launch {
	result := launch{onHost: launcher.Host}
	for ; len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")); args = args[1:] {
		option, _, _ := strings.Cut(args[0], "=")
		result.onHost = result.onHost || slices.ContainsFunc(launcher.HostFlags, func(flag string) bool { return givesFlag(option, flag) })
		if !strings.HasPrefix(option, "-") {
			result.vars = append(result.vars, args[0])
		} else if slices.Contains(launcher.ValueFlags, args[0]) && len(args) > 1 {
			args = args[1:]
		}
	}
	if n := launcher.Operands; len(args) > n && args[n] != "" && !isOpaque(args[n]) {
		result.operands, result.command = args[:n], args[n:]
	}
	return result
}

// followLauncher judges the command that a started launcher is given.
func (c *Checker) followLauncher(l *loader.Loader, launcher *catalog.Launcher, result *loader.Result, d Demand) {
	first, launch := result.Steps[0], parseLaunch(launcher, d.Args)
	if len(launch.command) == 0 {
		return
	}
	name, env := path.Base(first.Name), l.Env.With(launch.vars...)
	next := Command(launch.command, d.Why...)
	next.depth, next.Severity = d.depth, d.Severity
	if first.Entry.GoIdentity() == nil {
		next.shell = result.FallbackShell()
	}
	switch {
	case !launch.onHost:
		c.Require(l.In(env), next)
	case len(launch.operands) > 0 && !mayBeMounted(l, launch.operands[0]+"/bin") && !strings.Contains(launch.operands[0], "proc"):
		// It enters a root that the image brings along.
	case c.Host != nil:
		next.Why = append([]string{fmt.Sprintf("%s starts it on the host, through %s", c.target.Name, name)}, next.Why...)
		// The name is looked up among the host's files, but on the container's PATH.
		host := c.Host.Loader
		c.Host.Require(host.In(host.Env.With("PATH="+strings.Join(env.Path(), ":"))), next)
	default:
		program := c.innermost(launch.command)
		c.Add(finding.Finding{
			Rule: finding.NotInspected, Severity: lesser(finding.Unknown, d.weight()), Subject: program, Missing: program, Evidence: d.Why,
			Message: fmt.Sprintf("%s is started through %s, so it must be on the host", program, name),
			Fix:     "give a node's root directory with --host",
		})
	}
}

// innermost returns the program that a command leads to through launchers, going by their names.
func (c *Checker) innermost(command []string) string {
	for {
		launcher := c.Catalog.Launcher(command[0], nil)
		if launcher == nil {
			return command[0]
		}
		inner := parseLaunch(launcher, command[1:]).command
		if len(inner) == 0 {
			return command[0]
		}
		command = inner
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
