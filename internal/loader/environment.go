package loader

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// DefaultPath is the PATH of a process that is given none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Env is what a process brings to a root.
type Env struct {
	// Target is the machine. The zero value accepts programs for any.
	Target program.Target
	User   rootfs.User
	// Vars holds NAME=VALUE pairs; the last of a name wins.
	Vars []string
	// Dir is the working directory; "" means "/".
	Dir string
	// Interpreter, if set, is the dynamic loader that is started in place of
	// the one that a program names.
	Interpreter string
	// Shell, if set, is handed a text file that the kernel refuses for want of
	// a #! line. Shells do that, and so does glibc's execvp.
	Shell string
	// Where ends sentences such as "x is not ...", for example "in the image".
	Where string
}

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	for _, pair := range slices.Backward(e.Vars) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// With returns the environment with more NAME=VALUE pairs.
func (e Env) With(pairs ...string) Env {
	e.Vars = slices.Concat(e.Vars, pairs)
	return e
}

// Path returns the directories on PATH, made absolute.
func (e Env) Path() []string {
	dirs := strings.Split(cmp.Or(e.Get("PATH"), DefaultPath), ":")
	for i, dir := range dirs {
		dirs[i] = e.Abs(dir)
	}
	return dirs
}

// Abs makes name absolute. It does not clean it: ".." after a link is not lexical.
func (e Env) Abs(name string) string {
	switch {
	case path.IsAbs(name):
		return name
	case name == "":
		return path.Join("/", e.Dir)
	}
	return join(path.Join("/", e.Dir), name)
}

func join(dir, name string) string { return strings.TrimRight(dir, "/") + "/" + name }
