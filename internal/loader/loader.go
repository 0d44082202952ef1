// Package loader answers one question without running anything: would this
// program start in this root? It models Linux's execve and the dynamic loaders
// of glibc and musl, and takes each loader's settings from the root's own copy.
package loader

import (
	"path"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Loader starts programs in one root, on paper. It is not safe for concurrent use.
type Loader struct {
	Root *rootfs.Root
	Env  Env
	*memo
}

// memo holds what depends on the root alone.
type memo struct {
	caches    map[cacheKey]*libraryCache
	texts     map[string]configText
	witnesses map[witnessKey][]*program.ELF
	libraries map[string][]string
	listings  map[string][]string
	twins     map[*rootfs.File]string
}

// New returns a loader for processes with env in root.
func New(root *rootfs.Root, env Env) *Loader {
	return &Loader{Root: root, Env: env, memo: &memo{
		caches: map[cacheKey]*libraryCache{}, texts: map[string]configText{},
		witnesses: map[witnessKey][]*program.ELF{}, listings: map[string][]string{}, twins: map[*rootfs.File]string{},
	}}
}

// In returns a loader for the same root and another environment.
func (l *Loader) In(env Env) *Loader { return &Loader{Root: l.Root, Env: env, memo: l.memo} }

// LookPath returns the path that a command's name stands for. If nothing of
// that name on PATH may be executed, it returns the first one that may not, so
// that [Loader.Start] can say why. A name with a slash stands for itself.
func (l *Loader) LookPath(name string) (string, bool) {
	if strings.Contains(name, "/") {
		full := l.Env.Abs(name)
		_, err := l.Root.Lstat(full)
		return full, !rootfs.IsAbsent(err)
	}
	var unusable string
	for _, dir := range l.Env.Path() {
		candidate := join(dir, name)
		entry, err := l.Root.Resolve(candidate, l.Env.User)
		if err == nil && entry.Mode.IsDir() {
			continue
		}
		if err == nil && l.Env.User.CanExecute(entry.File) {
			return candidate, true
		}
		if _, err := l.Root.Lstat(candidate); !rootfs.IsAbsent(err) && unusable == "" {
			unusable = candidate
		}
	}
	return unusable, unusable != ""
}

// Start returns what would happen if the program at name were executed, and
// then opened each of plugins with dlopen and RTLD_NOW. Where the outcome depends on the
// CPU, faults that the newest CPUs escape have the effect [OnOlderCPUs].
func (l *Loader) Start(name string, plugins ...string) *Result {
	newest := l.attempt(name, plugins, 0)
	if newest.Fatal() {
		return newest
	}
	for tried, older := newest, 1; tried.hwcaps != ""; older++ {
		needed := tried.hwcaps
		tried = l.attempt(name, plugins, older)
		if tried.Fatal() {
			for _, fault := range tried.Faults {
				fault.Effect = OnOlderCPUs
				fault.Evidence = append([]string{"it starts only where the CPU reaches " + needed + ", from a copy in glibc-hwcaps"}, fault.Evidence...)
				newest.add(fault)
			}
			break
		}
		newest.Baseline = tried
	}
	return newest
}

// StartCopy is like Start for a file of another root, copied to name in this one.
func (l *Loader) StartCopy(name string, file *rootfs.File) *Result {
	run := execution{Loader: l, result: &Result{}}
	if info, err := file.Program(); err != nil {
		run.unseen(name, nil, err)
	} else {
		run.execStep(Step{Name: name, Entry: rootfs.Entry{File: file, Path: name}, Info: info}, nil, 0)
	}
	return run.result
}

// LibraryDirs returns the directories that a started program's loader searches
// with no help from a cache, the environment or the program.
func (l *Loader) LibraryDirs(result *Result) []string {
	loader := result.Loader()
	if loader == nil {
		return nil
	}
	if loader.ELF.Libc.Kind != program.Musl {
		return loader.ELF.Libc.DefaultDirs
	}
	list, err := l.readConfig(musl{&process{loader: loader}}.pathFile())
	if err != nil {
		list = muslDefaultPath
	}
	return splitMuslPath(list)
}

// IsBusyBox reports whether a file is BusyBox, under any of its names.
func (l *Loader) IsBusyBox(file rootfs.Entry) bool {
	if file.ELF() == nil {
		return false
	}
	if strings.HasPrefix(path.Base(file.Path), "busybox") {
		return true
	}
	// Applets can be hard links, or copies of them.
	name, _ := l.LookPath("busybox")
	busybox, err := l.Root.Stat(name)
	return err == nil && busybox.Size == file.Size
}

// attempt starts a program on a CPU that is some levels older than the newest.
func (l *Loader) attempt(name string, plugins []string, olderBy int) *Result {
	run := execution{Loader: l, result: &Result{}, plugins: plugins, olderBy: olderBy}
	run.exec(l.Env.Abs(name), nil, 0)
	return run.result
}

// configText is a loader's configuration file.
type configText struct {
	text string
	err  error
}

func (l *Loader) readConfig(name string) (string, error) {
	entry, err := l.Root.Resolve(name, l.Env.User)
	if err != nil {
		return "", err
	}
	if !l.Env.User.CanRead(entry.File) {
		return "", rootfs.ErrDenied
	}
	config, ok := l.texts[entry.Path]
	if !ok {
		content, err := l.Root.ReadFile(entry.Path)
		config = configText{string(content), err}
		l.texts[entry.Path] = config
	}
	return config.text, config.err
}
