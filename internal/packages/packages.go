// Package packages reads a root's records of installed packages: dpkg's, apk's
// and rpm's.
package packages

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Format is a kind of package database.
type Format uint8

// The formats.
const (
	Dpkg Format = iota + 1
	Apk
	RPM
)

// Where the records are.
const (
	DpkgStatus    = "/var/lib/dpkg/status"
	DpkgStatusDir = "/var/lib/dpkg/status.d"
	ApkInstalled  = "/lib/apk/db/installed"
)

// Package is one installed package.
type Package struct {
	Format        Format
	Name, Version string
	// Record is the package's paragraph, for dpkg and apk.
	Record string
}

// Upstream returns the version without the distribution's epoch and revision.
func (p Package) Upstream() string {
	version := p.Version[strings.IndexByte(p.Version, ':')+1:]
	return version[:len(version)-len(strings.TrimLeft(version, "0123456789."))]
}

// IsRecord reports whether [Read] reads the file at this path.
func IsRecord(name string) bool {
	dir := path.Dir(name)
	return name == DpkgStatus || dir == DpkgStatusDir || dir == "/var/lib/dpkg/alternatives" || strings.HasSuffix(name, ApkInstalled) ||
		slices.Contains(rpmDirs, dir) && rpmReaders[path.Base(name)] != nil
}

// Read returns the installed packages. What cannot be read is left out.
func Read(root *rootfs.Root) []Package {
	var all []Package
	read := func(name string) string {
		content, _ := root.ReadFile(name)
		return string(content)
	}
	for _, name := range append(root.Glob(DpkgStatusDir+"/*"), DpkgStatus) {
		for _, record := range paragraphs(read(name)) {
			if status := Field(record, "Status"); Field(record, "Package") != "" && (status == "" || strings.HasSuffix(status, " installed")) {
				all = append(all, Package{Dpkg, Field(record, "Package"), Field(record, "Version"), record})
			}
		}
	}
	for _, record := range paragraphs(cmp.Or(read(ApkInstalled), read("/usr"+ApkInstalled))) {
		all = append(all, Package{Apk, Field(record, "P"), Field(record, "V"), record})
	}
	return append(all, readRPM(root)...)
}

func paragraphs(text string) []string {
	var records []string
	for record := range strings.SplitSeq(text, "\n\n") {
		record = strings.Trim(record, "\n")
		if record != "" {
			records = append(records, record+"\n")
		}
	}
	return records
}

// Field returns the value of a "Name: value" line of a record.
func Field(record, name string) string {
	for line := range strings.Lines(record) {
		if key, value, _ := strings.Cut(line, ":"); key == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
