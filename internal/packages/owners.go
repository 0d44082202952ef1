package packages

import (
	"path"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

const dpkgInfo = "/var/lib/dpkg/info"

// IsFileList reports whether [Owners] reads the file at this path.
func IsFileList(name string) bool { return path.Dir(name) == dpkgInfo && path.Ext(name) == ".list" }

// Owners returns the dpkg and apk packages that hold any of the files, which are
// given by their paths without links.
func Owners(root *rootfs.Root, files map[string]bool) map[Package][]string {
	names := map[string]bool{}
	for file := range files {
		names[path.Base(file)] = true
	}
	owners := map[Package][]string{}
	for _, p := range Read(root) {
		for _, listed := range p.files(root) {
			// Packages list /bin/kmod where the file is /usr/bin/kmod.
			if !names[path.Base(listed)] {
				continue
			}
			if entry, err := root.Lstat(listed); err == nil && files[entry.Path] {
				owners[p] = append(owners[p], entry.Path)
			}
		}
	}
	return owners
}

func (p Package) files(root *rootfs.Root) []string {
	var files []string
	if p.Format == Apk {
		dir := ""
		for line := range strings.SplitSeq(p.Record, "\n") {
			if name, ok := strings.CutPrefix(line, "F:"); ok {
				dir = name
			} else if name, ok := strings.CutPrefix(line, "R:"); ok {
				files = append(files, path.Join("/", dir, name))
			}
		}
		return files
	}
	for _, list := range []string{p.Name, p.Name + ":" + Field(p.Record, "Architecture")} {
		content, _ := root.ReadFile(dpkgInfo + "/" + list + ".list")
		files = append(files, strings.Split(string(content), "\n")...)
	}
	sums, _ := root.ReadFile(DpkgStatusDir + "/" + p.Name + ".md5sums")
	for line := range strings.SplitSeq(string(sums), "\n") {
		_, name, _ := strings.Cut(line, "  ")
		files = append(files, "/"+name)
	}
	return files
}
