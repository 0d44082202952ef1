package bundle

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/packages"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// addRecords adds, below prefix, the package records and copyright files of all
// that was copied, so that scanners see it.
func (p *plan) addRecords(prefix string) (remarks []string, err error) {
	origins := map[string]bool{}
	for _, a := range p.added {
		if a.origin != "" && a.file.Mode.IsRegular() {
			origins[a.origin] = true
		}
	}
	owners, installed := packages.Owners(p.source.Root, origins), packages.Read(p.Root)
	isRPM := func(x packages.Package) bool { return x.Format == packages.RPM }
	if len(origins) > 0 && len(owners) == 0 && slices.ContainsFunc(packages.Read(p.source.Root), isRPM) {
		remarks = append(remarks, "The source's rpm records are not copied, so scanners will not see these files' packages.")
	}
	for _, owner := range slices.SortedFunc(maps.Keys(owners), func(a, b packages.Package) int { return cmp.Compare(a.Record, b.Record) }) {
		i := slices.IndexFunc(installed, func(x packages.Package) bool { return x.Name == owner.Name && x.Format == owner.Format })
		isRecorded := i >= 0 && installed[i].Version == owner.Version
		isFileName := !strings.ContainsAny(owner.Name+owner.Version, "/\x00") && !strings.HasPrefix(owner.Name, ".")
		if isRecorded || !isFileName {
			continue
		}
		if owner.Format == packages.Apk {
			err = p.addApkRecord(owner, prefix, i >= 0)
		} else {
			err = p.addDpkgRecord(owner, owners[owner], prefix, i >= 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return remarks, nil
}

func (p *plan) addDpkgRecord(owner packages.Package, files []string, prefix string, nameTaken bool) error {
	name := packages.DpkgStatusDir + "/" + owner.Name
	if nameTaken {
		name += "_" + owner.Version
	}
	why := "record of the package that holds " + path.Base(files[0])
	if err := p.place(prefix+name, rootfs.NewFile(0o644, []byte(owner.Record)), why, ""); err != nil {
		return err
	}
	copyright := "/usr/share/doc/" + owner.Name + "/copyright"
	entry, err := p.source.Root.Stat(copyright)
	if err != nil || !entry.Mode.IsRegular() || p.Exists(prefix+copyright) {
		return nil //nolint:nilerr // slim images have none
	}
	return p.place(prefix+copyright, entry.File, "copyright of package "+owner.Name, "")
}

// addApkRecord keeps a second version of a package out of apk's own database.
func (p *plan) addApkRecord(owner packages.Package, prefix string, nameTaken bool) error {
	if nameTaken {
		prefix += "/opt/kubeneeds"
	}
	old, _ := p.ReadFile(prefix + packages.ApkInstalled)
	text := strings.TrimLeft(strings.TrimRight(string(old), "\n")+"\n\n"+owner.Record+"\n", "\n")
	return p.place(prefix+packages.ApkInstalled, rootfs.NewFile(0o644, []byte(text)), "package records", "")
}
