package manifest

import (
	"context"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Options says what manifests are checked against. The zero value checks mounts alone.
type Options struct {
	// Server, if set, is the API server that they are meant for.
	Server *Server
	// DryRun sends each object to Server.Client, which stores none of them.
	DryRun bool

	// Images, if set, loads the image of a container.
	Images func(ctx context.Context, name string) (verify.Image, error)
	// Host, which may be nil, is the node whose files hostPath volumes bring.
	Host    *verify.Checker
	Choices verify.Choices
	Catalog *catalog.Catalog
}

// Result is what was found, with the changes that would mend it.
type Result struct {
	Targets  []finding.Target
	Findings []finding.Finding

	edits map[*File][]edit
	// Mended says what the changes do.
	Mended []string
}

type checker struct {
	Options
	Result
	objects []*Object
	// checked counts the checks of the current file.
	checked int
}

// Check checks the files' objects.
func Check(ctx context.Context, files []*File, options Options) (*Result, error) {
	c := &checker{Options: options, Result: Result{edits: map[*File][]edit{}}}
	for _, file := range files {
		c.objects = append(c.objects, file.Objects...)
	}
	c.Choices.Features = slices.Concat(c.Choices.Features, fileSystemTypes(c.objects))
	for _, file := range files {
		c.checked = 0
		for _, o := range file.Objects {
			if err := c.checkObject(ctx, o); err != nil {
				return nil, err
			}
		}
		if len(file.Objects) > 0 {
			c.Targets = append(c.Targets, finding.Target{Name: file.Name, Checked: c.checked})
		}
	}
	return &c.Result, nil
}

func (c *checker) checkObject(ctx context.Context, o *Object) error {
	c.checked++
	p, _ := o.pod() // its shape was checked when it was read
	if p != nil {
		images, err := c.checkImages(ctx, p)
		if err != nil {
			return err
		}
		c.checkMounts(p, images)
		if err := c.checkClients(ctx, p); err != nil {
			return err
		}
	}
	c.checkVolumeTools(o, p)
	if c.DryRun {
		return c.checkLive(ctx, o, p)
	}
	c.checkAgainstServer(o, p)
	return nil
}

// add records a finding about an object, at a node unless it has a line already.
func (c *checker) add(o *Object, at *yaml.Node, f finding.Finding) {
	f.Target, f.File, f.Subject = o.File.Name, o.File.Name, o.String()
	if f.Line == 0 {
		f.Line = at.Line
	}
	c.Findings = append(c.Findings, f)
}

// propose records the changes that mend a finding, and returns its fix.
func (c *checker) propose(o *Object, what string, edits ...edit) string {
	c.edits[o.File] = append(c.edits[o.File], edits...)
	c.Mended = append(c.Mended, o.File.Name+": "+o.String()+": "+what)
	return what + " (--fix does this)"
}
