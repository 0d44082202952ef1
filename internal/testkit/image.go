package testkit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Image describes an image.
type Image struct {
	// Platform is such as "linux/arm64"; "" means linux/amd64.
	Platform string
	Config   v1.Config
	// Layers are tar archives.
	Layers [][]byte
	// Compress packs each layer; nil means [Gzip].
	Compress func([]byte) []byte
}

// NewImage returns an image with one layer for each tree.
func NewImage(layers ...Tree) Image {
	var image Image
	for _, tree := range layers {
		image.Layers = append(image.Layers, tree.Tar())
	}
	return image
}

// Layer reads a tar archive as a layer.
func Layer(archive []byte) *rootfs.Layer {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	return Must(rootfs.ReadLayer(Must(open()), nil, open))
}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	Must(w.Write(data))
	Check(w.Close())
	return buffer.Bytes()
}

// Zstd compresses data.
func Zstd(data []byte) []byte { return Must(zstd.NewWriter(nil)).EncodeAll(data, nil) }

// Plain leaves data uncompressed.
func Plain(data []byte) []byte { return data }

// Digest returns data's SHA-256 digest.
func Digest(data []byte) v1.Hash {
	digest, _, err := v1.SHA256(bytes.NewReader(data))
	return Must(digest, err)
}

// BlobPath returns where a layout keeps data.
func BlobPath(data []byte) string { return "/blobs/sha256/" + Digest(data).Hex }

func (t Tree) addBlob(kind types.MediaType, data []byte) v1.Descriptor {
	t[BlobPath(data)] = Text(string(data))
	return v1.Descriptor{MediaType: kind, Size: int64(len(data)), Digest: Digest(data)}
}

func (i Image) platform() *v1.Platform {
	return Must(v1.ParsePlatform(cmp.Or(i.Platform, "linux/amd64")))
}

func (i Image) config() []byte {
	p := i.platform()
	config := v1.ConfigFile{OS: p.OS, Architecture: p.Architecture, Variant: p.Variant, Config: i.Config, RootFS: v1.RootFS{Type: "layers"}}
	for _, layer := range i.Layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, Digest(layer))
	}
	return Must(json.Marshal(config))
}

// Layout returns the files of an OCI layout. Several images form one index.
func Layout(images ...Image) Tree {
	layout := Tree{"/oci-layout": Text(`{"imageLayoutVersion":"1.0.0"}`)}
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	for _, image := range images {
		manifest := v1.Manifest{
			SchemaVersion: 2,
			MediaType:     types.OCIManifestSchema1,
			Config:        layout.addBlob(types.OCIConfigJSON, image.config()),
		}
		for _, layer := range image.Layers {
			if image.Compress == nil {
				image.Compress = Gzip
			}
			manifest.Layers = append(manifest.Layers, layout.addBlob(types.OCILayer, image.Compress(layer)))
		}
		entry := layout.addBlob(manifest.MediaType, Must(json.Marshal(manifest)))
		entry.Platform = image.platform()
		index.Manifests = append(index.Manifests, entry)
	}
	if len(images) > 1 {
		index.Manifests = []v1.Descriptor{layout.addBlob(index.MediaType, Must(json.Marshal(index)))}
	}
	index.Manifests[0].Annotations = map[string]string{"org.opencontainers.image.ref.name": "latest"}
	layout["/index.json"] = Text(string(Must(json.Marshal(index))))
	return layout
}

// Saved returns the files of an archive in docker save's older format.
func Saved(name string, image Image) Tree {
	config := image.config()
	archive := Tree{Digest(config).Hex + ".json": Text(string(config))}
	var layers []string
	for n, layer := range image.Layers {
		layers = append(layers, fmt.Sprintf("%d/layer.tar", n))
		archive[layers[n]] = Text(string(layer))
	}
	archive["manifest.json"] = Text(fmt.Sprintf(`[{"Config":"%s.json","RepoTags":[%q],"Layers":["%s"]}]`, Digest(config).Hex, name, strings.Join(layers, `","`)))
	return archive
}
