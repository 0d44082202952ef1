package oci

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
)

// blob is content to be written.
type blob struct {
	v1.Descriptor
	open func() (io.ReadCloser, error)
	// content is set for manifests, configs and new layers.
	content []byte
}

func newBlob(kind types.MediaType, content []byte) blob {
	digest, size, _ := v1.SHA256(bytes.NewReader(content)) // reading memory cannot fail
	return blob{
		Descriptor: v1.Descriptor{MediaType: kind, Digest: digest, Size: size}, content: content,
		open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
	}
}

func newJSONBlob[T any](kind types.MediaType, value T) (blob, error) {
	content, err := json.Marshal(value)
	return newBlob(kind, content), err
}

// copyTo writes the blob, and fails if it is not what its descriptor says.
func (b blob) copyTo(w io.Writer) error {
	r, err := b.open()
	if err != nil {
		return err
	}
	defer r.Close()
	d := newDigester(r, b.Digest.Algorithm)
	if _, err := io.Copy(w, d); err != nil {
		return err
	}
	return d.check(b.Descriptor)
}

// Built is one platform's image, ready to be written.
type Built struct {
	manifest, config blob
	layers           []blob
}

// Scratch returns an image with no layers.
func Scratch(platform v1.Platform, config v1.Config) (*Image, error) {
	file := &v1.ConfigFile{
		OS:           "linux",
		Architecture: platform.Architecture,
		Variant:      platform.Variant,
		Config:       config,
		RootFS:       v1.RootFS{Type: "layers"},
	}
	raw, err := json.Marshal(file)
	return &Image{Platform: *file.Platform(), Config: file, rawConfig: raw}, err
}

// Extend returns the image with one more layer, given as a tar archive. With no
// archive it returns the image as it is. Equal inputs give equal bytes.
func (i *Image) Extend(ctx context.Context, archive []byte, createdBy string, created time.Time) (*Built, error) {
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	configType, layerType := types.OCIConfigJSON, types.OCILayer
	if i.manifest != nil {
		manifest.Annotations = i.manifest.Annotations
		if i.manifest.MediaType == types.DockerManifestSchema2 {
			manifest.MediaType = types.DockerManifestSchema2
			configType = types.DockerConfigJSON
			layerType = types.DockerLayer
		}
	}
	built := &Built{config: newBlob(configType, i.rawConfig)}
	for _, ref := range i.layers {
		layer := blob{Descriptor: ref.descriptor, open: func() (io.ReadCloser, error) { return i.store.open(ctx, ref.blob) }}
		if err := layer.describe(); err != nil {
			return nil, err
		}
		built.layers = append(built.layers, layer)
	}
	if archive != nil {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write(archive)
		config, configErr := i.extendedConfig(newBlob("", archive).Digest, v1.History{Created: v1.Time{Time: created}, CreatedBy: createdBy})
		if err := cmp.Or(err, packer.Close(), configErr); err != nil {
			return nil, err
		}
		built.config = newBlob(configType, config)
		built.layers = append(built.layers, newBlob(layerType, packed.Bytes()))
	}
	manifest.Config = built.config.Descriptor
	for _, layer := range built.layers {
		manifest.Layers = append(manifest.Layers, layer.Descriptor)
	}
	var err error
	built.manifest, err = newJSONBlob(manifest.MediaType, manifest)
	built.manifest.Platform = &i.Platform
	return built, err
}

// describe fills in the descriptor that docker save's older format leaves out.
func (b *blob) describe() error {
	if b.Digest != (v1.Hash{}) {
		return nil
	}
	r, err := b.open()
	if err != nil {
		return err
	}
	defer r.Close()
	head := make([]byte, 10)
	n, _ := io.ReadFull(r, head)
	packedTypes := map[compression]types.MediaType{gzipped: types.OCILayer, zstandard: types.OCILayerZStd}
	b.MediaType = cmp.Or(packedTypes[detectCompression(head[:n])], types.OCIUncompressedLayer)
	b.Digest, b.Size, err = v1.SHA256(io.MultiReader(bytes.NewReader(head[:n]), r))
	return err
}

// extendedConfig changes two fields, and keeps all others as they are written.
func (i *Image) extendedConfig(diffID v1.Hash, step v1.History) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(i.rawConfig, &fields); err != nil {
		return nil, err
	}
	var rootErr, historyErr error
	fields["rootfs"], rootErr = json.Marshal(v1.RootFS{Type: "layers", DiffIDs: append(slices.Clip(i.Config.RootFS.DiffIDs), diffID)})
	// A history must account for every layer, or be absent.
	if len(i.Config.History) > 0 || len(i.layers) == 0 {
		fields["history"], historyErr = json.Marshal(append(slices.Clip(i.Config.History), step))
	}
	config, err := json.Marshal(fields)
	return config, cmp.Or(rootErr, historyErr, err)
}
