package bundle

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// relocatable lays programs out in a folder that works wherever it is put:
//
//	bin/NAME       a launcher for each program that was asked for
//	helpers/NAME   one for each program that those start
//	libexec/NAME   the programs; the name keeps argv[0] right
//	lib/           the loader, the libraries and the plugins
type relocatable struct {
	*plan
	// home is where the folder lies in the plan, and bin where its commands do.
	home, bin string
	libDirs   map[*unit]string
}

// launcherStart finds the folder, also when the launcher is reached by a link.
const launcherStart = `#!/bin/sh
# Starts a program of this kubeneeds bundle with its own loader and libraries.
kubeneeds_home=$0
if [ -L "$0" ]; then
	kubeneeds_home=$(PATH=$PATH:/usr/bin:/bin readlink -f -- "$0") || exit 127
fi
case $kubeneeds_home in /*) ;; *) kubeneeds_home=$PWD/$kubeneeds_home ;; esac
kubeneeds_home=${kubeneeds_home%%/*}/%s
`

func planRelocatable(target *loader.Loader, s *source, extension string) (*relocatable, error) {
	r := &relocatable{plan: newPlan(target, s), bin: "/bin", libDirs: map[*unit]string{}}
	// The folder's own lib and bin are never links, whatever the source's are.
	r.ownLayout = true
	if extension != "" {
		r.home, r.bin = "/usr/lib/kubeneeds/"+extension, "/usr/bin"
		release := rootfs.NewFile(0o644, []byte(extensionRelease(s.Env.Target)))
		if err := r.place("/usr/lib/extension-release.d/extension-release."+extension, release, "marks a system extension", ""); err != nil {
			return nil, err
		}
	}
	for _, u := range s.units {
		if err := r.add(u); err != nil {
			return nil, fmt.Errorf("adding %s: %w", u.name, err)
		}
	}
	return r, nil
}

func extensionRelease(target program.Target) string {
	names := map[string]string{"amd64": "x86-64", "386": "x86", "ppc64le": "ppc64-le", "loong64": "loongarch64", "mips64le": "mips64-le"}
	name, renamed := names[target.String()]
	if !renamed {
		name = target.String()
	}
	return "ID=_any\nARCHITECTURE=" + name + "\n"
}

func (r *relocatable) add(u *unit) error {
	name := path.Base(u.path)
	if err := r.place(r.home+"/libexec/"+name, u.file.File, u.why, u.file.Path); err != nil {
		return err
	}
	command, err := r.command(u)
	if err != nil {
		return err
	}
	at, home := r.bin+"/"+name, ".."+strings.TrimPrefix(r.home, "/usr")
	if u.helper {
		at, home = r.home+"/helpers/"+name, ".."
	}
	script := fmt.Sprintf(launcherStart, shellword.Quote(home))
	if u.startsOthers {
		script += "PATH=$PATH:$kubeneeds_home/bin:$kubeneeds_home/helpers\n"
	}
	return r.place(at, rootfs.NewFile(0o755, []byte(script+command+` "$@"`+"\n")), "launcher of "+name, "")
}

// command places what a program loads, and returns the line that starts it.
func (r *relocatable) command(u *unit) (string, error) {
	inHome := func(name string) string { return `"$kubeneeds_home"` + shellword.Quote(name) }
	self := inHome("/libexec/" + path.Base(u.path))
	if u.interpreter != nil {
		interpreter, err := r.command(u.interpreter)
		if u.argument != "" {
			interpreter += " " + shellword.Quote(u.argument)
		}
		return interpreter + " " + self, err
	}
	own := u.loader()
	if own == nil {
		return "exec " + self, nil
	}
	lib := r.libDir(u)
	r.libDirs[u] = r.home + lib
	if err := r.addPrivateLibraries(u, r.home+lib); err != nil {
		return "", err
	}
	// Options of the loader, unlike LD_LIBRARY_PATH, do not reach child processes.
	line := fmt.Sprintf("exec %s --library-path %s %s", inHome(lib+"/"+path.Base(own.Name)), inHome(lib), self)
	if own.ELF.Libc.Kind == program.GlibcLoader {
		line = fmt.Sprintf("exec %s --inhibit-rpath '' --library-path '$ORIGIN/..%s' %s", inHome(lib+"/"+path.Base(own.Name)), lib, self)
	}
	if len(u.plugins) == 0 {
		return line, nil
	}
	plugins := lib + "/" + u.tool.Plugins.Dir
	return "export " + shellword.Quote(u.tool.Plugins.Variable) + "=" + inHome(plugins) + "\n" + line, r.copyPlugins(u, r.home+plugins)
}

// libDir returns the first of lib, lib2 and so on that holds no other build of
// any of the program's libraries.
func (r *relocatable) libDir(u *unit) string {
	for n, dir := 2, "/lib"; ; n, dir = n+1, fmt.Sprint("/lib", n) {
		clashes := slices.ContainsFunc(append(u.libraries(), u.loader()), func(o *loader.Object) bool {
			old, err := r.Stat(r.home + dir + "/" + path.Base(o.Name))
			if err != nil || old.File == o.Entry.File {
				return false
			}
			a, _ := r.ReadFile(old.Path)
			b, _ := o.Entry.Read()
			return !bytes.Equal(a, b)
		})
		if !clashes {
			return dir
		}
	}
}

// verify starts each program, on paper, with nothing but the folder.
func (r *relocatable) verify(root *rootfs.Root) error {
	for u, lib := range r.libDirs {
		env := loader.Env{
			Interpreter: lib + "/" + path.Base(u.loader().Name),
			Vars:        []string{"LD_LIBRARY_PATH=" + lib},
			Where:       "in the bundle",
		}
		var plugins []string
		for _, plugin := range u.plugins {
			plugins = append(plugins, lib+"/"+u.tool.Plugins.Dir+"/"+path.Base(plugin))
		}
		if result := loader.New(root, env).Start(r.home+"/libexec/"+path.Base(u.path), plugins...); result.Fatal() {
			return fmt.Errorf("%s would not start from the bundle: %s", u.name, firstProblem(result))
		}
	}
	return nil
}
