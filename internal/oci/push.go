package oci

import (
	"context"
	"io"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func (c *Client) push(ctx context.Context, to Reference, p publication) error {
	ref, err := c.parseName(to.Location)
	if err != nil {
		return err
	}
	base, err := c.transport(ref.Context().RegistryStr())
	if err != nil {
		return err
	}
	pusher, err := remote.NewPusher(remote.WithTransport(base), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithUserAgent("kubeneeds"))
	if err != nil {
		return err
	}
	for _, b := range p.blobs {
		layer, err := partial.CompressedToLayer(upload{b})
		if err == nil {
			err = pusher.Upload(ctx, ref.Context(), layer)
		}
		if err != nil {
			return advise(err, ref.Context())
		}
	}
	for _, manifest := range p.manifests {
		var at name.Reference = ref.Context().Digest(manifest.Digest.String())
		if manifest.Digest == p.top().Digest {
			at = ref
		}
		if err := pusher.Put(ctx, at, upload{manifest}); err != nil {
			return advise(err, ref.Context())
		}
	}
	return nil
}

// upload presents a blob to go-containerregistry.
type upload struct{ blob blob }

func (u upload) Digest() (v1.Hash, error)            { return u.blob.Digest, nil }
func (u upload) Size() (int64, error)                { return u.blob.Size, nil }
func (u upload) MediaType() (types.MediaType, error) { return u.blob.MediaType, nil }
func (u upload) Compressed() (io.ReadCloser, error)  { return u.blob.open() }
func (u upload) RawManifest() ([]byte, error)        { return u.blob.content, nil }
