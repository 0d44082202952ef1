package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/oci"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

func (j *job) open(ctx context.Context) (err error) {
	if _, j.sources, err = j.Client.OpenText(ctx, cmp.Or(j.From, "rootfs:/"), j.Platforms); err != nil {
		return err
	}
	var onto oci.Reference
	if j.Onto != "" {
		if j.Relocatable {
			return errors.New("--relocatable makes a folder for a host, so it does not go with --onto")
		}
		if onto, j.targets, err = j.Client.OpenText(ctx, j.Onto, j.Platforms); err != nil {
			return err
		}
	}
	ontoDir := j.Onto != "" && onto.Transport == oci.Directory
	if j.to, err = parseDestination(j.To, j.Onto != "" && !ontoDir); err != nil {
		return err
	}
	info, statErr := os.Stat(j.to.Location)
	switch {
	case j.to.isDir() && statErr == nil && !info.IsDir():
		return fmt.Errorf("%s is a file, not a directory", j.to.Location)
	case (j.Onto == "" || j.to.isDir()) && j.to.Selector == "" && oci.IsLayout(j.to.Location):
		return fmt.Errorf("%s holds an image; to add to it, write --onto oci:%[1]s --to oci:%[1]s", j.to.Location)
	case ontoDir && !isSameDir(onto.Location, j.to.Location):
		if entries, _ := os.ReadDir(j.to.Location); j.to.isDir() && len(entries) > 0 {
			return fmt.Errorf("%s is not empty, so the files of %s cannot go there", j.to.Location, j.Onto)
		}
		j.whole = true
	case j.Onto != "" && len(j.targets) > 1 && j.targets[0].Name != "":
		return fmt.Errorf("%s holds several images; name one, as in %s:%s", j.Onto, j.Onto, j.targets[0].Name)
	case j.Onto != "":
	case j.to.isDir() && statErr == nil:
		_, j.targets, err = j.Client.OpenText(ctx, "rootfs:"+j.to.Location, nil)
	case j.to.isImage && len(j.sources) > 1:
		for _, source := range j.sources {
			scratch, _ := oci.Scratch(source.Platform, v1.Config{})
			j.targets = append(j.targets, scratch)
		}
	default:
		j.targets = []*oci.Image{nil}
	}
	return err
}

// openSource reads the source's image for the target's machine.
func (j *job) openSource(ctx context.Context, onto *oci.Image, machine program.Target) (*source, error) {
	name := cmp.Or(j.From, "this machine")
	chosen := j.sources[0]
	for _, candidate := range j.sources {
		sameVariant := onto != nil && candidate.Platform.Variant == onto.Platform.Variant
		if candidate.Platform.Architecture == machine.String() && (sameVariant || chosen.Platform.Architecture != machine.String()) {
			chosen = candidate
		}
	}
	if len(j.sources) > 1 && machine == (program.Target{}) {
		return nil, fmt.Errorf("%s has several images; choose one with --platform", name)
	}
	image, err := chosen.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	l, _ := image.Loader()
	if j.From == "" {
		l.Env.Vars = []string{"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
		l.Env.Dir, _ = os.Getwd()
	}
	l.Env = l.Env.With("PATH="+strings.Join(l.Env.Path(), ":")+":"+loader.DefaultPath, "LD_PRELOAD=")
	l.Env.User, l.Env.Where = rootfs.User{}, "there"
	if machine != (program.Target{}) && l.Env.Target != machine && l.Env.Target != (program.Target{}) {
		return nil, fmt.Errorf("%s has programs for %s, and the target is %s; "+
			"choose another source with --from, or limit the target with --platform", name, l.Env.Target, machine)
	}
	return &source{Loader: l, name: name, known: j.Catalog}, nil
}
