package nodeplan

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// command is how a component is started: by a process, a unit or a static pod.
type command struct {
	args   []string
	env    map[string]string
	source string
	// pid is set for a process.
	pid string
	// contained is set if it has a root of its own.
	contained bool
}

// flag returns the value of the first of names that is given.
func (c command) flag(names ...string) string {
	for _, name := range names {
		if value, ok := verify.FlagValue(c.args, name); ok {
			return value
		}
	}
	return ""
}

// flagValues returns each value of a flag that may be repeated.
func (c command) flagValues(name string) []string {
	var values []string
	for i, arg := range c.args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			values = append(values, value)
		} else if arg == name && i+1 < len(c.args) {
			values = append(values, c.args[i+1])
		}
	}
	return values
}

// toggle returns a Boolean flag, or nil.
func (c command) toggle(name string) (value *bool) {
	for _, arg := range c.args {
		if flag, text, hasText := strings.Cut(arg, "="); flag == name {
			on, err := strconv.ParseBool(text)
			value = new(on || !hasText || err != nil)
		}
	}
	return value
}

// resolve makes a path of the command absolute.
func (c command) resolve(root *rootfs.Root, name string) string {
	if cwd, err := root.Lstat("/proc/" + c.pid + "/cwd"); err == nil && name != "" && !path.IsAbs(name) {
		return path.Join(cwd.Link, name)
	}
	return name
}

// binary returns the command's program in the root that it runs in, or "".
func (c command) binary(host, in *rootfs.Root, searchPath string) string {
	if exe, err := host.Lstat("/proc/" + c.pid + "/exe"); err == nil && in.Exists(exe.Link) {
		return exe.Link
	}
	return findProgram(in, c.args[0], searchPath)
}

// findProgram also looks where installers put programs on read-only systems.
func findProgram(root *rootfs.Root, name, searchPath string) string {
	const elsewhere = ":/opt/bin:/opt/kubernetes/bin:/home/kubernetes/bin:/opt/rke2/bin"
	env := loader.Env{Vars: []string{"PATH=" + cmp.Or(searchPath, loader.DefaultPath) + elsewhere}}
	if found, ok := loader.New(root, env).LookPath(name); ok {
		return found
	}
	return ""
}

func (c command) isOn(name string) bool {
	value := c.toggle(name)
	return value != nil && *value
}
