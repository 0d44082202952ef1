package oci

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Client opens images. Layers that images share are read once. The zero value
// is ready for use; set its fields before the first call.
type Client struct {
	// Insecure allows plain HTTP and unverified certificates.
	Insecure bool
	// CAFile names a PEM file with more certificate authorities to trust.
	CAFile string
	// Stdin is the archive that "-" stands for.
	Stdin io.Reader
	// Keep, if set, names more files whose content will be read, to spare a
	// second pass over their layer.
	Keep func(name string) bool
	// Progress, if set, is told how many bytes of all known layers were read.
	// It is called from many goroutines.
	Progress func(done, total int64)

	stores      []store
	mutex       sync.Mutex
	layers      map[layerKey]*rootfs.Layer
	done, total int64
}

// Close releases files and connections. Roots need them to read content.
func (c *Client) Close() error {
	var errs []error
	for _, s := range c.stores {
		errs = append(errs, s.Close())
	}
	c.stores, c.layers = nil, nil
	return errors.Join(errs...)
}

// Image is one platform's image. Its layers are read by [Image.Root].
type Image struct {
	// Name is set where a source holds several images.
	Name string
	// Platform is the one that the index declares, or else the config.
	Platform v1.Platform
	// Config is nil for a directory.
	Config *v1.ConfigFile

	client    *Client
	store     store
	rawConfig []byte
	manifest  *v1.Manifest
	layers    []layerRef
	dir       string
}

// store holds blobs by name: a digest's path in a layout, or a file in an archive.
type store interface {
	io.Closer
	// open returns an error that wraps fs.ErrNotExist if there is no such blob.
	open(ctx context.Context, name string) (io.ReadCloser, error)
}

// Open reads the manifests and configs behind ref. With no platforms, it takes
// every Linux platform that is there.
func (c *Client) Open(ctx context.Context, ref Reference, platforms []v1.Platform) ([]*Image, error) {
	if ref.Transport == Directory {
		image := &Image{dir: ref.Location}
		if len(platforms) > 0 {
			image.Platform = platforms[0]
		}
		return []*Image{image}, nil
	}
	blobs, err := c.openStore(ctx, ref)
	if err != nil {
		return nil, err
	}
	c.stores = append(c.stores, blobs)
	finder := &imageFinder{ctx: ctx, client: c, store: blobs, platforms: platforms}
	if err := finder.find(ref); err != nil {
		return nil, err
	}
	return finder.images, nil
}

func (c *Client) openStore(ctx context.Context, ref Reference) (store, error) {
	switch ref.Transport {
	case Registry:
		return c.openRegistry(ctx, ref.Location)
	case Daemon, PodmanDaemon:
		saved, err := saveFromDaemon(ctx, ref)
		if err != nil {
			return nil, err
		}
		defer saved.Close()
		return c.spoolArchive(ctx, saved)
	case Layout:
		return openLayout(ref.Location)
	default:
		return c.openArchive(ctx, ref.Location)
	}
}

// Root reads the image's layers, several at a time, and stacks them.
func (i *Image) Root(ctx context.Context) (*rootfs.Root, error) {
	if i.dir != "" {
		return rootfs.OpenDir(i.dir)
	}
	if len(i.layers) == 0 {
		return rootfs.Empty(), nil
	}
	const maxParallelLayers = 4
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(min(maxParallelLayers, runtime.GOMAXPROCS(0)+1))
	layers := make([]*rootfs.Layer, len(i.layers))
	for _, n := range i.unreadLayers() {
		group.Go(func() error {
			if err := i.readLayer(groupCtx, ctx, i.layers[n]); err != nil {
				return fmt.Errorf("layer %d of %d (%s): %w", n+1, len(i.layers), i.layers[n], err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for n, ref := range i.layers {
		layers[n] = i.client.layers[ref.key()]
	}
	return rootfs.Merge(layers)
}

func (c *Client) advance(done, total int64) {
	if c.Progress == nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.done, c.total = c.done+done, c.total+total
	c.Progress(c.done, c.total)
}
