// Package kernel reads what a root shows of its kernel: its release, its
// modules and its build options. It loads nothing.
package kernel

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Release returns the running kernel's release, or else the newest installed
// one's, or "".
func Release(root *rootfs.Root) string {
	if release := root.Text("/proc/sys/kernel/osrelease"); release != "" {
		return release
	}
	if words := strings.Fields(root.Text("/proc/version")); len(words) > 2 {
		return words[2]
	}
	var newest string
	var newestVersion kubever.Version
	for _, dir := range slices.Concat(root.Glob("/lib/modules/*"), root.Glob("/usr/lib/modules/*"), root.Glob("/boot/config-*")) {
		release := strings.TrimPrefix(path.Base(dir), "config-")
		if v, err := kubever.Parse(release); err == nil && v.Compare(newestVersion) >= 0 {
			newest, newestVersion = release, v
		}
	}
	return newest
}

// Kernel is the evidence about one kernel. A nil set is a list that was not found.
type Kernel struct {
	Release string
	// Loadable gives the file of each module that modules.dep lists.
	Loadable map[string]string

	root            *rootfs.Root
	loaded, builtIn map[string]string
	options         map[string]string
	configFile      string
	modulesDir      string
}

// Read gathers the evidence.
func Read(root *rootfs.Root) *Kernel {
	k := &Kernel{root: root, Release: Release(root)}
	// The last is NixOS's.
	for _, prefix := range []string{"", "/usr", "/run/booted-system/kernel-modules"} {
		k.modulesDir = prefix + "/lib/modules/" + k.Release
		if root.Exists(k.modulesDir) {
			break
		}
	}
	k.loaded = k.readList("/proc/modules")
	k.builtIn = k.readList(k.modulesDir + "/modules.builtin")
	k.Loadable = k.readList(k.modulesDir + "/modules.dep")
	for _, name := range []string{
		"/proc/config.gz", "/boot/config-" + k.Release, k.modulesDir + "/config", k.modulesDir + "/build/.config",
		"/usr/src/linux-" + k.Release + "/.config", "/usr/src/linux-headers-" + k.Release + "/.config",
		"/usr/lib/kernel/config-" + k.Release, "/usr/lib/ostree-boot/config-" + k.Release,
	} {
		k.options = readOptions(root, name)
		if k.options != nil {
			k.configFile = name
			break
		}
	}
	return k
}

// readList maps each module's name to the first word of its line.
func (k *Kernel) readList(name string) map[string]string {
	content, err := k.root.ReadFile(name)
	if err != nil {
		return nil
	}
	modules := map[string]string{}
	for line := range strings.Lines(string(content)) {
		if end := strings.IndexAny(line+"\n", ": \r\n"); end > 0 {
			module, _, _ := strings.Cut(path.Base(line[:end]), ".ko")
			modules[strings.ReplaceAll(module, "-", "_")] = line[:end]
		}
	}
	return modules
}

func readOptions(root *rootfs.Root, name string) map[string]string {
	const largestConfig = 8 << 20
	content, _ := root.ReadFile(name)
	if unpacker, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		if content, err = io.ReadAll(io.LimitReader(unpacker, largestConfig)); err != nil {
			return nil
		}
	}
	var options map[string]string
	for line := range strings.Lines(string(content)) {
		if setting, ok := strings.CutPrefix(line, "CONFIG_"); ok {
			if options == nil {
				options = map[string]string{}
			}
			option, value, _ := strings.Cut(strings.TrimSpace(setting), "=")
			options[option] = value
		}
	}
	return options
}

// State is what the evidence says of a feature.
type State uint8

// The states, from worst to best.
const (
	Absent State = iota
	Unknown
	Loadable
	// Active is loaded or built in.
	Active
)

// Find returns a module's state, and for Absent the proof. options are the
// build options that give it, and any of proofs exists when it is active.
func (k *Kernel) Find(module string, options, proofs []string) (State, string) {
	var setting string
	for _, option := range options {
		setting = max(setting, k.options[option])
	}
	switch {
	case k.loaded[module] != "", k.builtIn[module] != "", setting == "y",
		k.root.Exists("/sys/module/" + module), slices.ContainsFunc(proofs, k.root.Exists):
		return Active, ""
	case k.Loadable[module] != "":
		if blocked := k.blocked(module); blocked != "" {
			return Absent, blocked
		}
		return Loadable, ""
	case k.options != nil && len(options) > 0 && setting != "m":
		return Absent, "CONFIG_" + options[0] + " is not set in " + k.configFile
	case k.Loadable != nil && (k.builtIn != nil || setting == "m"):
		return Absent, module + " is not loaded, and " + k.modulesDir + " does not list it"
	case setting == "m" && k.blocked(module) != "":
		return Absent, k.blocked(module)
	}
	// That a module was built does not show that it is installed.
	return Unknown, ""
}

// blocked says what keeps an installed module from being loaded.
func (k *Kernel) blocked(module string) string {
	if k.root.Text("/proc/sys/kernel/modules_disabled") == "1" {
		return "kernel.modules_disabled is 1, so " + module + " cannot be loaded"
	}
	for _, file := range k.configFiles("modprobe.d") {
		for line := range strings.Lines(k.root.Text(file)) {
			words := strings.Fields(line)
			replacesIt := len(words) == 3 && words[0] == "install" && strings.ReplaceAll(words[1], "-", "_") == module
			if replacesIt && slices.Contains([]string{"true", "false"}, path.Base(words[2])) {
				return file + " keeps " + module + " from being loaded"
			}
		}
	}
	return ""
}

// LoadsAtBoot reports whether the machine is set to load a module when it starts.
func (k *Kernel) LoadsAtBoot(module string) bool {
	for _, file := range append(k.configFiles("modules-load.d"), "/etc/modules") {
		for line := range strings.Lines(k.root.Text(file)) {
			if words := strings.Fields(line); len(words) > 0 && strings.ReplaceAll(words[0], "-", "_") == module {
				return true
			}
		}
	}
	return false
}

// configFiles returns the files in force of a directory such as modprobe.d. A
// file hides those of its name in the places before it.
func (k *Kernel) configFiles(dir string) []string {
	files := map[string]string{}
	for _, place := range []string{"/lib/", "/usr/lib/", "/usr/local/lib/", "/run/", "/etc/"} {
		for _, file := range k.root.Glob(place + dir + "/*.conf") {
			files[path.Base(file)] = file
		}
	}
	return slices.Sorted(maps.Values(files))
}

// InUserNamespace reports whether the root's processes see only part of the kernel.
func InUserNamespace(root *rootfs.Root) bool {
	mapping := strings.Fields(cmp.Or(root.Text("/proc/self/uid_map"), root.Text("/proc/1/uid_map")))
	return len(mapping) > 0 && !slices.Equal(mapping, []string{"0", "0", "4294967295"})
}
