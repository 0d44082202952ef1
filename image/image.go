// Package image checks that the programs in a container image can start, and
// that the Kubernetes components in it have their tools. It runs none of them,
// and needs no container engine.
package image

import (
	"context"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/oci"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Options adjusts a check. The zero value checks every Linux platform.
type Options struct {
	// Platforms limits the check, with values such as "linux/arm64".
	Platforms []string
	// Require names programs that must be there, by name or path.
	Require []string

	// Mode is the kube-proxy mode. If it is "", the mode in the image's
	// command is taken, or else the default.
	Mode string
	// KubeVersion overrides the version that is read from Kubernetes' binaries.
	KubeVersion string
	// Features turns on optional parts of components, such as "ipv6" or "xfs".
	Features []string
	// Catalogs names files that extend the built-in catalog.
	Catalogs []string
	// Host is a node's root directory. What the image installs or starts on
	// the node is checked against it.
	Host string

	// Insecure allows registries with plain HTTP or unverified certificates.
	Insecure bool
	// CAFile names a PEM file with more certificate authorities to trust.
	CAFile string
	// Stdin is the archive that the reference "-" stands for.
	Stdin io.Reader
	// Progress, if set, is told how many bytes of the layers met so far were
	// read. Calls come from other goroutines, one at a time.
	Progress func(done, total int64)
}

// Check checks the images that references name, in any form that the command
// "kubeneeds image" accepts. Layers that they share are read once.
//
// Faults in an image are findings. An error means that an image could not be
// checked: it is out of reach, damaged or empty.
func Check(ctx context.Context, references []string, options Options) (*finding.Report, error) {
	run, err := newCheckRun(options)
	if err != nil {
		return nil, err
	}
	defer run.client.Close()
	for i, text := range references {
		if slices.Contains(references[:i], text) {
			continue
		}
		ref, images, err := run.client.OpenText(ctx, text, run.platforms)
		if err != nil {
			return nil, err
		}
		for _, image := range images {
			if err := run.check(ctx, ref, image); err != nil {
				return nil, fmt.Errorf("%s: %w", image.Label(ref), err)
			}
		}
	}
	run.results.Add(run.host)
	return run.results.Report(), nil
}

type checkRun struct {
	require   []string
	platforms []v1.Platform
	choices   verify.Choices
	known     *catalog.Catalog
	client    *oci.Client
	host      *verify.Checker
	results   verify.Results
}

func newCheckRun(o Options) (*checkRun, error) {
	known, err := catalog.Load(o.Catalogs...)
	if err != nil {
		return nil, err
	}
	r := &checkRun{require: o.Require, known: known}
	r.client = &oci.Client{Insecure: o.Insecure, CAFile: o.CAFile, Stdin: o.Stdin, Progress: o.Progress, Keep: oci.KeepFor(known)}
	if r.platforms, err = oci.ParsePlatforms(o.Platforms); err != nil {
		return nil, err
	}
	if r.choices, err = verify.ParseChoices(known, o.Mode, o.KubeVersion, o.Features); err != nil {
		return nil, err
	}
	if r.host, err = verify.OpenHost(o.Host, known); err != nil {
		return nil, fmt.Errorf("--host: %w", err)
	}
	return r, nil
}

func (r *checkRun) check(ctx context.Context, ref oci.Reference, source *oci.Image) error {
	image, err := source.Load(ctx)
	if err != nil {
		return err
	}
	checker := image.Checker(source.Label(ref), r.known, ref.Mend, r.host)
	if err := checker.CheckImage(image, r.require, r.choices); err != nil {
		return err
	}
	r.results.Add(checker)
	return nil
}
