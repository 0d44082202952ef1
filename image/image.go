// Package image checks that the programs in a container image can start,
// without running any of them and without a container engine.
package image

import (
	"context"
	"fmt"
	"io"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/oci"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Options adjusts a check. The zero value checks every Linux platform.
type Options struct {
	// Platforms limits the check, with values such as "linux/arm64".
	Platforms []string
	// Require names programs that must be there, by name or path.
	Require []string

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
	platforms, err := oci.ParsePlatforms(options.Platforms)
	if err != nil {
		return nil, err
	}
	client := &oci.Client{Insecure: options.Insecure, CAFile: options.CAFile, Stdin: options.Stdin, Progress: options.Progress}
	defer client.Close()
	run := checkRun{options: options}
	for _, text := range references {
		ref, err := oci.ParseReference(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text, err)
		}
		images, err := client.Open(ctx, ref, platforms)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text, err)
		}
		for _, image := range images {
			if err := run.check(ctx, ref, image); err != nil {
				return nil, fmt.Errorf("%s: %w", image.Label(ref), err)
			}
		}
	}
	return finding.NewReport(run.targets, run.findings), nil
}

type checkRun struct {
	options  Options
	targets  []finding.Target
	findings []finding.Finding
}

func (r *checkRun) check(ctx context.Context, ref oci.Reference, source *oci.Image) error {
	image, err := source.Load(ctx)
	if err != nil {
		return err
	}
	l, noUser := image.Loader()
	checker := verify.New(source.Label(ref), l, func(program string) string { return mend(ref, program, l.Root.Live()) })
	if noUser != nil {
		checker.Add(*noUser)
	}
	if err := checker.CheckImage(image, r.options.Require); err != nil {
		return err
	}
	target, findings := checker.Result()
	r.targets, r.findings = append(r.targets, target), append(r.findings, findings...)
	return nil
}

// mend returns the bundle command that brings a program into an image.
func mend(ref oci.Reference, program string, live bool) string {
	command := "kubeneeds bundle " + shellword.Quote(program) + " --from <the image it came from>"
	switch {
	case live:
		return "install or reinstall the package that holds " + program
	case ref.Transport == oci.Directory:
		return command + " --onto " + shellword.Quote(ref.Text) + " --to " + shellword.Quote(ref.Text)
	}
	return command + " --onto " + shellword.Quote(ref.Text) + " --to oci:./fixed"
}
