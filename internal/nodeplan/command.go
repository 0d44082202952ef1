package nodeplan

import (
	"cmp"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/textfile"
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

func (c command) flag(names ...string) string {
	for _, name := range names {
		if value, ok := verify.FlagValue(c.args, name); ok {
			return value
		}
	}
	return ""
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

var containerCgroup = regexp.MustCompile(`kubepods|/k8s\.io/|docker[-/][0-9a-f]{12}|libpod-|crio-`)

// processes returns the oldest running process of each of the names.
func processes(root *rootfs.Root, names ...string) map[string]command {
	found := map[string]command{}
	pids, _ := root.ReadDir("/proc")
	slices.SortFunc(pids, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	for _, pid := range pids {
		if strings.Trim(pid, "0123456789") != "" {
			continue
		}
		args := strings.Split(strings.TrimRight(root.Text("/proc/"+pid+"/cmdline"), "\x00"), "\x00")
		if len(args) == 1 {
			args = append(strings.Fields(args[0]), "") // k3s rewrites its title
		}
		name := path.Base(args[0])
		if _, seen := found[name]; seen || !slices.Contains(names, name) {
			continue
		}
		cgroup := root.Text("/proc/" + pid + "/cgroup")
		c := command{
			args: args, env: map[string]string{}, pid: pid, source: "process " + pid + ", " + name,
			contained: containerCgroup.MatchString(cgroup) && (!containerCgroup.MatchString(root.Text("/proc/1/cgroup")) || strings.Contains(cgroup, "kubepods")),
		}
		for pair := range strings.SplitSeq(root.Text("/proc/"+pid+"/environ"), "\x00") {
			key, value, _ := strings.Cut(pair, "=")
			c.env[key] = value
		}
		// A kubelet in a container is another node's, as with kind.
		if !c.contained || name == "kube-proxy" {
			found[name] = c
		}
	}
	return found
}

// resolve makes a path of the command absolute.
func (c command) resolve(root *rootfs.Root, name string) string {
	if cwd, err := root.Lstat("/proc/" + c.pid + "/cwd"); err == nil && name != "" && !path.IsAbs(name) {
		return path.Join(cwd.Link, name)
	}
	return name
}

var unitDirs = []string{"/lib/systemd/system", "/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/run/systemd/system", "/etc/systemd/system"}

// unit returns the command of a systemd service, with its drop-ins applied.
func unit(root *rootfs.Root, name string) (command, bool) {
	var main string
	dropIns := map[string]string{}
	for _, dir := range unitDirs {
		if root.Exists(dir + "/" + name) {
			main = dir + "/" + name
		}
		for _, file := range root.Glob(dir + "/" + name + ".d/*.conf") {
			dropIns[path.Base(file)] = file
		}
	}
	c, start := command{env: map[string]string{}, source: main}, ""
	text := plainText(root, main)
	for _, base := range slices.Sorted(maps.Keys(dropIns)) {
		text += "\n" + plainText(root, dropIns[base])
	}
	var environmentFiles []string
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); strings.TrimSpace(key) {
		case "Environment":
			for _, pair := range splitWords(value) {
				variable, setting, _ := strings.Cut(pair, "=")
				c.env[variable] = setting
			}
		case "EnvironmentFile":
			environmentFiles = append(environmentFiles, strings.TrimLeft(value, " -"))
		case "ExecStart":
			start = strings.TrimLeft(value, " -+!")
		}
	}
	for _, file := range environmentFiles {
		maps.Copy(c.env, readEnvironment(root, file))
	}
	c.args = splitWords(os.Expand(start, func(variable string) string { return c.env[variable] }))
	return c, main != "" && len(c.args) > 0
}

func plainText(root *rootfs.Root, name string) string {
	raw, _ := root.ReadFile(name)
	text, _ := textfile.Decode(raw)
	return string(text)
}

func readEnvironment(root *rootfs.Root, name string) map[string]string {
	variables := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(plainText(root, name), "\\\n", " ")) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(key, "#") {
			variables[key] = strings.Trim(value, `"'`)
		}
	}
	return variables
}

func splitWords(text string) []string {
	words, err := shell.Fields(text, func(string) string { return "" })
	if err != nil { // such as --eviction-hard=memory.available<100Mi
		return strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(text))
	}
	return words
}
