package packages

import (
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// Manager is a system's package manager.
type Manager struct {
	// Name is "apt", "dnf", "zypper", "apk" or "pacman".
	Name string
	// Install is the command that the packages' names follow.
	Install string
}

// FindManager returns the root's package manager, if it can install anything.
func FindManager(root *rootfs.Root) (Manager, bool) {
	if root.Exists("/run/ostree-booted") {
		return Manager{}, false
	}
	for _, candidate := range []Manager{
		{"apt", "apt-get install"}, {"dnf", "dnf install"}, {"dnf", "tdnf install"}, {"dnf", "microdnf install"}, {"dnf", "yum install"},
		{"zypper", "zypper install"}, {"apk", "apk add"}, {"pacman", "pacman -S"},
	} {
		command, _, _ := strings.Cut(candidate.Install, " ")
		if slices.ContainsFunc([]string{"/usr/bin/", "/bin/", "/sbin/", "/usr/sbin/"}, func(dir string) bool { return root.Exists(dir + command) }) {
			return candidate, true
		}
	}
	return Manager{}, false
}

// InstallLibrary says how to get back a shared library of a root.
func (m Manager) InstallLibrary(root *rootfs.Root, soname string, is64Bit bool) string {
	switch m.Name {
	case "apk":
		return m.Install + " " + shellword.Quote("so:"+soname)
	case "dnf", "zypper":
		if is64Bit {
			soname += "()(64bit)"
		}
		return m.Install + " " + shellword.Quote(soname)
	case "apt":
		for _, p := range Read(root) {
			if slices.ContainsFunc(p.files(root), func(file string) bool { return path.Base(file) == soname }) {
				return m.Install + " --reinstall " + shellword.Quote(p.Name)
			}
		}
	}
	return "install the package that holds " + soname
}
