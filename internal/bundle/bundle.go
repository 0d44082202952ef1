// Package bundle copies programs, with all that they need, into a directory, an
// archive or an image. Nothing is written until the result has been checked.
package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/internal/atomicfile"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/oci"
	"github.com/kubeneeds/kubeneeds/internal/packages"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Request says what to bundle, from where and to where.
type Request struct {
	Programs []string
	// For names a component whose programs are added to Programs.
	For     string
	Choices verify.Choices
	Include []string
	// From is an image; "" means this machine.
	From, Onto, To string
	Platforms      []v1.Platform
	Relocatable    bool
	// Sysext lays a relocatable bundle out as a system extension.
	Sysext bool
	// Time is given to every file and layer.
	Time    time.Time
	Catalog *catalog.Catalog
	Client  *oci.Client
}

// job is a request whose references are open.
type job struct {
	Request
	to      destination
	sources []*oci.Image
	// targets holds what each platform's bundle goes onto; nil for nothing.
	targets []*oci.Image
	// whole is set if a directory's own files go to the destination too.
	whole bool
}

// Run makes the bundle.
func Run(ctx context.Context, request Request) (*Result, error) {
	j := &job{Request: request}
	j.Client.Keep = func(name string) bool { return oci.KeepFor(j.Catalog)(name) || packages.IsFileList(name) }
	if slices.Contains(j.Programs, "") {
		return nil, errors.New("a program's name is empty")
	}
	if err := j.open(ctx); err != nil {
		return nil, err
	}
	result := &Result{SchemaVersion: schemaVersion, To: j.To}
	var built []*oci.Built
	var archive []byte
	for _, target := range j.targets {
		part, err := j.bundleOne(ctx, target)
		if err != nil && target != nil && len(j.targets) > 1 {
			return nil, fmt.Errorf("%s: %w", target.Platform, err)
		} else if err != nil {
			return nil, err
		}
		result.Platforms = append(result.Platforms, part.Platform)
		archive = part.archive
		built = append(built, part.built)
	}
	return result, j.write(ctx, result, archive, built)
}

// part is one platform's bundle.
type part struct {
	Platform
	archive []byte
	built   *oci.Built
}

func (j *job) bundleOne(ctx context.Context, onto *oci.Image) (result part, err error) {
	target := verify.Image{Root: rootfs.Empty()}
	if onto != nil {
		if target, err = onto.Load(ctx); err != nil {
			return result, fmt.Errorf("%s: %w", cmp.Or(j.Onto, j.To), err)
		}
	}
	targetLoader, _ := target.Loader()
	targetLoader.Env.User = rootfs.User{}
	wants, notes, err := j.wants(target.Root)
	if err != nil {
		return result, err
	}
	s, err := j.openSource(ctx, onto, targetLoader.Env.Target)
	if err != nil {
		return result, err
	}
	if err := s.collect(wants); err != nil {
		return result, err
	}
	target.Architecture, targetLoader.Env.Target = s.Env.Target.String(), s.Env.Target
	p, remarks, check, err := j.plan(target, targetLoader, s)
	if err != nil {
		return result, err
	}
	result.Platform = Platform{Name: "linux/" + target.Architecture, Files: p.files(), Remarks: slices.Concat(notes, s.remarks, remarks)}
	if j.whole {
		target.Root.Walk("/", func(entry rootfs.Entry) {
			if _, replaced := p.added[entry.Path]; !replaced && entry.Mode&(fs.ModeType&^fs.ModeDir&^fs.ModeSymlink) == 0 {
				p.added[entry.Path] = addition{file: entry.File}
			}
		})
	}
	if result.archive, err = p.archive(j.Time); err != nil {
		return result, err
	}
	root, err := applied(target.Root, result.archive)
	if err == nil {
		err = check(root)
	}
	if err != nil || !j.to.isImage {
		return result, err
	}
	if onto == nil || onto.Config == nil {
		if onto, err = oci.Scratch(v1.Platform{Architecture: target.Architecture}, v1.Config{}); err != nil {
			return result, err
		}
	}
	if len(p.added) == 0 {
		result.archive = nil
	}
	result.built, err = onto.Extend(ctx, result.archive, strings.TrimSpace("kubeneeds bundle "+strings.Join(j.Programs, " ")), j.Time)
	return result, err
}

// plan returns the plan, what there is to say of it, and the check of its result.
func (j *job) plan(target verify.Image, l *loader.Loader, s *source) (p *plan, remarks []string, check func(*rootfs.Root) error, err error) {
	var prefix string
	if j.Relocatable {
		var extension string
		if j.Sysext {
			extension = strings.TrimSuffix(filepath.Base(j.to.Location), ".tar")
		}
		folder, err := planRelocatable(l, s, extension)
		if err != nil {
			return nil, nil, nil, err
		}
		p, check, prefix = folder.plan, folder.verify, folder.home+"/share"
	} else if p, remarks, err = planRoot(l, s); err != nil {
		return nil, nil, nil, err
	} else {
		check = func(root *rootfs.Root) error { return checkResult(target, root, s) }
	}
	if err := p.include(j.Include, prefix); err != nil {
		return nil, nil, nil, err
	}
	p.ownLayout = true
	more, err := p.addRecords(prefix)
	return p, append(remarks, more...), check, err
}

func (j *job) write(ctx context.Context, result *Result, archive []byte, built []*oci.Built) error {
	switch {
	case j.to.isImage:
		digest, err := j.Client.Write(ctx, j.to.Reference, built)
		result.Digest = digest.String()
		return err
	case !j.to.isDir():
		return atomicfile.Write(ctx, j.to.Location, func(w io.Writer) error {
			_, err := w.Write(archive)
			return err
		})
	}
	unowned, err := unpack(ctx, archive, j.to.Location)
	if unowned && !j.Relocatable {
		const remark = "Owners and file capabilities were not kept; that takes root, or a .tar destination."
		result.Platforms[0].Remarks = append(result.Platforms[0].Remarks, remark)
	}
	return err
}
