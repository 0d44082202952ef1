package oci

import (
	"context"
	"slices"
	"strings"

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
		if image.Command = run.Cmd; !slices.Equal(run.Entrypoint, []string{""}) {
			image.Command = slices.Concat(run.Entrypoint, run.Cmd)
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
