package bundle

import (
	"bytes"
	"fmt"
	"path"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// freePrivateDir keeps each bundle's libraries apart from an earlier one's.
func freePrivateDir(target *loader.Loader) string {
	for n := 1; ; n++ {
		dir := fmt.Sprintf("/opt/kubeneeds/%d", n)
		if _, err := target.Root.Lstat(dir); err != nil {
			return dir
		}
	}
}

func (p *plan) link(at, target, why string) error {
	return p.place(at, rootfs.NewLink(target), why, "")
}

// isolate gives a program a private loader and libraries. The program's own
// headers are changed to name them, so no shell or launcher is involved.
func (p *plan) isolate(u *unit, private string) error {
	at, _ := p.commandPath(u)
	name, file := path.Base(u.path), u.file.File
	if own := u.loader(); own != nil {
		libDir := private + "/lib"
		interpreter := libDir + "/" + path.Base(own.Name)
		var names []string
		for _, o := range u.objects[2:u.linked] {
			names = append(names, path.Base(o.Name))
		}
		content, err := file.Read()
		if err == nil {
			content, err = program.Rehome(content, interpreter, libDir, names)
		}
		if err == nil {
			err = p.addPrivateLibraries(u, libDir)
		}
		if err == nil {
			err = p.isolatePlugins(u, private)
		}
		if err != nil {
			return err
		}
		file = file.WithContent(content)
	}
	home := private + "/bin/" + path.Base(u.file.Path)
	if err := p.place(home, file, "isolated copy of "+name, u.file.Path); err != nil {
		return err
	}
	return p.link(at, home, u.why)
}

// addPrivateLibraries puts a program's loader and libraries into one directory.
func (p *plan) addPrivateLibraries(u *unit, dir string) error {
	for _, o := range append(u.libraries(), u.loader()) {
		why := "library of " + path.Base(o.Parent.Name)
		if o.IsLoader {
			why = "loader of " + path.Base(u.path)
		}
		if at := dir + "/" + path.Base(o.Name); !p.Exists(at) {
			if err := p.place(at, o.Entry.File, why, o.Entry.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// isolatePlugins moves the plugins too, if their new directory's name fits in
// place of the old one in the library that loads them.
func (p *plan) isolatePlugins(u *unit, private string) error {
	if len(u.plugins) == 0 {
		return nil
	}
	dir := private + "/" + u.tool.Plugins.Dir
	if len(dir) > len(u.pluginDir) {
		return p.copyPlugins(u, u.pluginDir)
	}
	for _, o := range u.libraries() {
		if !strings.HasPrefix(o.Name, u.tool.Plugins.Library) {
			continue
		}
		content, err := o.Entry.Read()
		if err != nil {
			return err
		}
		padded := dir + strings.Repeat("\x00", len(u.pluginDir)-len(dir)+1)
		changed := o.Entry.WithContent(bytes.ReplaceAll(content, []byte(u.pluginDir+"\x00"), []byte(padded)))
		if err := p.place(private+"/lib/"+o.Name, changed, "library of "+u.tool.Name, o.Entry.Path); err != nil {
			return err
		}
	}
	return p.copyPlugins(u, dir)
}

// copyPlugins turns links between plugins into hard links.
func (p *plan) copyPlugins(u *unit, dir string) error {
	for _, plugin := range u.plugins {
		entry, err := p.source.Root.Stat(plugin)
		if at := dir + "/" + path.Base(plugin); err == nil && !p.Exists(at) {
			err = p.place(at, entry.File, "plugin of "+u.tool.Name, entry.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
