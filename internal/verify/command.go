package verify

import (
	"strings"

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
	case first.Info.Shebang != nil && first.Info.Shebang.RunsShell(), first.Info.Format == program.Text, first.Info.Format == program.MarkedScript:
		c.followScriptFile(l, found, result, d)
	case len(d.Args) == 0:
	case program.IsShell(found):
		c.followShell(l, result, d)
	default:
		if launcher := c.Catalog.Launcher(found, first.Entry.GoIdentity()); launcher != nil {
			c.followLauncher(l, launcher, result, d)
		}
	}
}

func (c *Checker) followShell(l *loader.Loader, sh *loader.Result, d Demand) {
	args, isInline := d.Args, false
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		isShort := !strings.HasPrefix(args[0], "--")
		if args[0] == "--login" || isShort && strings.Contains(args[0], "l") {
			// A login shell reads profiles, which can add to PATH.
			l = l.In(l.Env.With("PATH=" + strings.Join(l.Env.Path(), ":") + ":" + shell.Opaque))
		}
		isInline = isInline || isShort && strings.Contains(args[0], "c")
		if isShort && strings.Contains(args[0], "o") && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	switch {
	case len(args) == 0:
	case isInline:
		script := shell.Script{Text: strings.ReplaceAll(args[0], shell.Opaque, "${unknown}"), Args: args[min(2, len(args)):]}
		c.followScript(l, "its shell command", script, sh, d)
	case !isOpaque(args[0]):
		d.Args = args[1:]
		c.followScriptFile(l, l.Env.Abs(args[0]), sh, d)
	}
}
