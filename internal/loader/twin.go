package loader

import (
	"fmt"
	"path"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// twin returns another build of a library that lies beside it, or nil.
func (p *process) twin(o *Object) *rootfs.Entry {
	soname := o.ELF.Soname
	// ldconfig switches only links; a file under the soname itself stays.
	if soname == "" || !strings.HasPrefix(path.Base(o.Entry.Path), soname+".") {
		return nil
	}
	twin, known := p.twins[o.Entry.File]
	if !known {
		dir := path.Dir(o.Entry.Path)
		for _, name := range p.dirNames(dir) {
			if !strings.HasPrefix(name, soname+".") {
				continue
			}
			other, err := p.Root.Lstat(join(dir, name))
			if err == nil && other.Size != o.Entry.Size && other.ELF() != nil && other.ELF().Soname == soname && other.ELF().Damage == "" {
				twin = other.Path
			}
		}
		p.twins[o.Entry.File] = twin
	}
	if entry, err := p.Root.Stat(twin); err == nil {
		return &entry
	}
	return nil
}

func (l *Loader) dirNames(dir string) []string {
	names, ok := l.listings[dir]
	if !ok {
		names, _ = l.Root.ReadDir(dir)
		l.listings[dir] = names
	}
	return names
}

func (p *process) warnOfTwin(o *Object) {
	if twin := p.twin(o); twin != nil {
		p.result.add(Fault{
			Rule: finding.DuplicateSoname, Effect: Tolerated, Missing: o.ELF.Soname, Chain: p.chain(o),
			Problem: fmt.Sprintf("%s and %s are both %s", o.Entry.Path, path.Base(twin.Path), o.ELF.Soname),
			Fix:     "remove the one that is not meant to be used",
		})
	}
}
