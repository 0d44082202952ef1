package oci

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubeneeds/kubeneeds/internal/atomicfile"
)

const layoutMarker = `{"imageLayoutVersion":"1.0.0"}`

// publication is what is written: blobs, then manifests, the top one last.
type publication struct {
	images           []*Built
	blobs, manifests []blob
}

func (p publication) top() blob { return p.manifests[len(p.manifests)-1] }

// Write stores the images, as one index if there are several, and returns the
// digest. The destination's name or index changes last, in one step.
func (c *Client) Write(ctx context.Context, to Reference, images []*Built) (v1.Hash, error) {
	p := publication{images: images}
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	for _, image := range images {
		for _, b := range append(slices.Clip(image.layers), image.config) {
			if !slices.ContainsFunc(p.blobs, func(other blob) bool { return other.Digest == b.Digest }) {
				p.blobs = append(p.blobs, b)
			}
		}
		p.manifests = append(p.manifests, image.manifest)
		index.Manifests = append(index.Manifests, image.manifest.Descriptor)
		if image.manifest.MediaType == types.DockerManifestSchema2 {
			index.MediaType = types.DockerManifestList
		}
	}
	top, err := newJSONBlob(index.MediaType, index)
	if len(images) > 1 {
		p.manifests = append(p.manifests, top)
	}
	switch {
	case err != nil:
	case to.Transport == Registry:
		err = c.push(ctx, to, p)
	case to.Transport == Layout:
		err = p.writeLayout(ctx, to)
	case to.Transport == DockerArchive || to.Transport == OCIArchive:
		err = atomicfile.Write(ctx, to.Location, func(w io.Writer) error { return p.writeArchive(w, to) })
	default:
		err = errors.New("images are not written to a daemon; write an archive, and load that")
	}
	return p.top().Digest, err
}

// index returns index.json: the old entries of other names, then the new one.
func (p publication) index(old []v1.Descriptor, selector string) ([]byte, error) {
	entry := p.top().Descriptor
	if selector == "" && len(old) == 1 {
		entry.Annotations, old = old[0].Annotations, nil
	} else if selector == "" && len(old) > 1 {
		return nil, errors.New("the layout holds several images; name the new one, as in oci:DIR:NAME")
	} else if entry.Annotations = map[string]string{refNameAnnotation: cmp.Or(selector, "latest")}; strings.ContainsAny(selector, ":/") {
		entry.Annotations[imageNameAnnotation] = selector
	}
	old = slices.DeleteFunc(old, func(d v1.Descriptor) bool { return d.Annotations[refNameAnnotation] == selector })
	return json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: append(old, entry)})
}

func (p publication) writeLayout(ctx context.Context, to Reference) error {
	entries, err := os.ReadDir(to.Location)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return atomicfile.Create(ctx, to.Location, func(dir string) error { return p.addToLayout(ctx, dir, to.Selector) })
	case err != nil:
		return err
	case len(entries) > 0 && !IsLayout(to.Location):
		return fmt.Errorf("%s is neither empty nor an OCI layout", to.Location)
	}
	return p.addToLayout(ctx, to.Location, to.Selector)
}

func (p publication) addToLayout(ctx context.Context, dir, selector string) (err error) {
	var old v1.IndexManifest
	layout := layoutStore{dir}
	if err := (&imageFinder{ctx: ctx, store: layout}).readFile("index.json", &old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	index, err := p.index(old.Manifests, selector)
	if err != nil {
		return err
	}
	var added []string
	defer func() {
		for i := 0; err != nil && i < len(added); i++ {
			_ = os.RemoveAll(added[i])
		}
	}()
	if !layout.has("blobs") {
		added = append(added, layout.path("blobs"))
	}
	files := map[string]blob{"oci-layout": newBlob("", []byte(layoutMarker))}
	for _, b := range slices.Concat(p.blobs, p.manifests) {
		files[blobName(b.Digest)] = b
	}
	for name, b := range files {
		if !layout.has(name) {
			added = append(added, layout.path(name))
			if err := atomicfile.Write(ctx, layout.path(name), b.copyTo); err != nil {
				return err
			}
		}
	}
	return atomicfile.Write(ctx, filepath.Join(dir, "index.json"), newBlob("", index).copyTo)
}

// writeArchive writes an OCI layout that older Docker can load too.
func (p publication) writeArchive(w io.Writer, to Reference) error {
	var saved []savedImage
	for _, image := range p.images {
		entry := savedImage{Config: blobName(image.config.Digest), RepoTags: []string{}}
		if strings.ContainsAny(to.Selector, ":/") {
			entry.RepoTags = []string{withDefaultTag(to.Selector)}
		}
		for _, layer := range image.layers {
			entry.Layers = append(entry.Layers, blobName(layer.Digest))
		}
		saved = append(saved, entry)
	}
	manifest, err := newJSONBlob("", saved)
	index, indexErr := p.index(nil, to.Selector)
	err = cmp.Or(err, indexErr)
	archive := tar.NewWriter(w)
	add := func(name string, b blob) {
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: b.Size, ModTime: time.Unix(0, 0)})
		}
		if err == nil {
			err = b.copyTo(archive)
		}
	}
	for _, b := range slices.Concat(p.blobs, p.manifests) {
		add(blobName(b.Digest), b)
	}
	add("oci-layout", newBlob("", []byte(layoutMarker)))
	add("index.json", newBlob("", index))
	add("manifest.json", manifest)
	return cmp.Or(err, archive.Close())
}
