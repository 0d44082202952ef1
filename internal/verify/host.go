package verify

import (
	"debug/elf"
	"errors"
	"path"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kernel"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/packages"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// NewHost returns the checker of a node's own root, whose fixes suit that system.
func NewHost(name string, root *rootfs.Root, known *catalog.Catalog) *Checker {
	l := loader.New(root, loader.Env{Where: "on this host"})
	l.Env.Target = GuessTarget(l)
	c := New(name, l, known, func(program string) string { return mendHost(root, known, program) })
	c.isHost = true
	c.Kernel, _ = kubever.Parse(kernel.Release(root))
	return c
}

// OpenHost is like NewHost for a --host flag. It returns nil if dir is "".
func OpenHost(dir string, known *catalog.Catalog) (*Checker, error) {
	if dir == "" {
		return nil, nil
	}
	root, err := rootfs.OpenDir(strings.TrimPrefix(dir, "rootfs:"))
	if err != nil {
		return nil, err
	}
	if names, _ := root.ReadDir("/"); len(names) == 0 {
		return nil, errors.New(dir + " is empty")
	}
	return NewHost("host "+dir, root, known), nil
}

// supply says how a host's package manager brings what a program lacks, or returns "".
func (c *Checker) supply(fault loader.Fault) string {
	root := c.Loader.Root
	manager, ok := packages.FindManager(root)
	switch name := path.Base(fault.Missing); {
	case !c.isHost || !ok:
	case fault.Rule == finding.MissingLibrary:
		return manager.InstallLibrary(root, name, c.Loader.Env.Target.Class == elf.ELFCLASS64)
	case fault.Rule == finding.MissingInterpreter && !strings.Contains(name, ".so"):
		return "install the package that holds " + fault.Missing
	}
	return ""
}

func mendHost(root *rootfs.Root, known *catalog.Catalog, program string) string {
	manager, ok := packages.FindManager(root)
	if !ok {
		return "kubeneeds bundle " + shellword.Quote(path.Base(program)) + " --from <an image that has it> --relocatable --to /opt/kubeneeds"
	}
	return manager.Install + " " + shellword.Quote(known.Package(program, manager.Name))
}
