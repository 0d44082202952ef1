package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// layerRef is a layer as its image declares it.
type layerRef struct {
	blob string
	// descriptor is empty in the older docker save format, which declares only
	// the digest of the unpacked layer.
	descriptor v1.Descriptor
	diffID     v1.Hash
}

type layerKey struct{ digest, diffID v1.Hash }

func (l layerRef) key() layerKey { return layerKey{l.descriptor.Digest, l.diffID} }

func (l layerRef) String() string {
	digest := cmp.Or(l.descriptor.Digest, l.diffID)
	return digest.Algorithm + ":" + digest.Hex[:min(12, len(digest.Hex))]
}

// unreadLayers returns the positions of the layers to read, largest first, so
// that the slowest does not start last.
func (i *Image) unreadLayers() []int {
	var unread []int
	queued := map[layerKey]bool{}
	for n, ref := range i.layers {
		if key := ref.key(); i.client.layers[key] == nil && !queued[key] {
			queued[key], unread = true, append(unread, n)
			i.client.advance(0, ref.descriptor.Size)
		}
	}
	slices.SortStableFunc(unread, func(a, b int) int { return cmp.Compare(i.layers[b].descriptor.Size, i.layers[a].descriptor.Size) })
	return unread
}

// readLayer reads under ctx; a later second pass runs under rereadCtx.
func (i *Image) readLayer(ctx, rereadCtx context.Context, ref layerRef) error {
	layer, err := i.summarizeLayer(ctx, rereadCtx, ref)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("it is missing")
	} else if err != nil {
		return err
	}
	i.client.mutex.Lock()
	defer i.client.mutex.Unlock()
	if i.client.layers == nil {
		i.client.layers = map[layerKey]*rootfs.Layer{}
	}
	i.client.layers[ref.key()] = layer
	return nil
}

func (i *Image) summarizeLayer(ctx, rereadCtx context.Context, ref layerRef) (*rootfs.Layer, error) {
	if archive, ok := i.store.(*compressedArchive); ok {
		return archive.layer(ref)
	}
	blob, err := i.store.open(ctx, ref.blob)
	if err != nil {
		return nil, err
	}
	stream := newLayerStream(ctx, blob, &ref, func(n int) { i.client.advance(int64(n), 0) })
	defer stream.Close()
	layer, err := rootfs.ReadLayer(stream, i.client.Keep, func() (io.ReadCloser, error) {
		blob, err := i.store.open(rereadCtx, ref.blob)
		if err != nil {
			return nil, fmt.Errorf("reading layer %s again: %w", ref, err)
		}
		return newLayerStream(rereadCtx, blob, &ref, nil), nil
	})
	return layer, stream.explain(err)
}
