package oci

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/packages"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Load reads the image, and returns it as the checks see it.
func (i *Image) Load(ctx context.Context) (verify.Image, error) {
	root, err := i.Root(ctx)
	image := verify.Image{Root: root, Architecture: i.Platform.Architecture}
	if i.Config != nil {
		run := i.Config.Config
		image.User, image.Env, image.Dir = run.User, run.Env, run.WorkingDir
		// ENTRYPOINT [""] is how a Dockerfile clears an inherited entrypoint.
		image.Command = run.Cmd
		if !slices.Equal(run.Entrypoint, []string{""}) {
			image.Command = slices.Concat(run.Entrypoint, run.Cmd)
			image.EntrypointLength = len(run.Entrypoint)
		}
	}
	return image, err
}

// Label returns how findings name this image of ref.
func (i *Image) Label(ref Reference) string {
	parts := []string{ref.Text, i.Name, i.Platform.String()}
	if ref.Text == "-" {
		parts[0] = "stdin"
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// KeepFor returns the [Client.Keep] that spares checks a second pass over a layer.
func KeepFor(known *catalog.Catalog) func(name string) bool {
	return func(name string) bool { return known.Inspects(name) || packages.IsRecord(name) }
}

// Mend returns the bundle command that brings a program into the image at ref.
func (ref Reference) Mend(program string) string {
	onto, to := shellword.Quote(ref.Text), "oci:./fixed"
	if ref.Transport == Directory {
		to = onto
	}
	return fmt.Sprintf("kubeneeds bundle %s --from <the image it came from> --onto %s --to %s", shellword.Quote(program), onto, to)
}

// OpenText parses and opens an IMAGE argument. Its errors name the argument.
func (c *Client) OpenText(ctx context.Context, text string, platforms []v1.Platform) (Reference, []*Image, error) {
	ref, err := ParseReference(text)
	var images []*Image
	if err == nil {
		images, err = c.Open(ctx, ref, platforms)
	}
	if err != nil {
		return ref, nil, fmt.Errorf("%s: %w", text, err)
	}
	return ref, images, nil
}
