package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubeneeds/kubeneeds/internal/textfile"
)

const (
	maxManifestSize = 16 << 20
	maxManifests    = 1024

	refNameAnnotation   = "org.opencontainers.image.ref.name"
	imageNameAnnotation = "io.containerd.image.name"
)

// imageFinder walks from a source's top to the images that were asked for.
type imageFinder struct {
	ctx       context.Context //nolint:containedctx // it lives for one call
	client    *Client
	store     store
	platforms []v1.Platform

	images []*Image
	// visited holds digests with their platforms, since one manifest may be listed for two.
	visited map[string]bool
	// others and lacking name the platforms that were passed over.
	others, lacking []string
}

func blobName(digest v1.Hash) string { return "blobs/" + digest.Algorithm + "/" + digest.Hex }

func (f *imageFinder) find(ref Reference) error {
	f.visited = map[string]bool{}
	var err error
	if registry, ok := f.store.(*registryStore); ok {
		err = f.visit(registry.top, "")
	} else {
		err = f.findLocal(ref.Selector)
	}
	if err != nil {
		return err
	}
	held := slices.Clone(f.others)
	for _, image := range f.images {
		held = append(held, image.Platform.String())
	}
	for _, want := range f.platforms {
		if !slices.ContainsFunc(f.images, func(image *Image) bool { return matches(image.Platform, want) }) {
			return fmt.Errorf("it holds no image for %s (it has: %s)", want, listOrNone(held))
		}
	}
	switch {
	case len(f.images) > 0:
		return nil
	case len(f.lacking) > 0:
		return fmt.Errorf("it lists images (%s), but their blobs are missing", listOrNone(f.lacking))
	}
	return fmt.Errorf("it holds no Linux image (it has: %s)", listOrNone(held))
}

func (f *imageFinder) findLocal(selector string) error {
	var index v1.IndexManifest
	indexErr := f.readFile("index.json", &index)
	if indexErr != nil && !errors.Is(indexErr, fs.ErrNotExist) {
		return indexErr
	}
	if indexErr != nil || len(index.Manifests) == 0 {
		err := f.findSaved(selector)
		if !errors.Is(err, errNotSaved) {
			return err
		}
		if indexErr != nil {
			return errors.New("it is not an image: it has neither index.json nor manifest.json (for plain files, unpack them and use rootfs:DIR)")
		}
		return errors.New("it is empty: index.json lists no image")
	}
	names := make([][]string, len(index.Manifests))
	for i, entry := range index.Manifests {
		names[i] = []string{entry.Annotations[imageNameAnnotation], entry.Annotations[refNameAnnotation]}
	}
	return selectImages(names, selector, func(i int, label string) error { return f.visit(index.Manifests[i], label) })
}

// visit follows one entry of an index. One with a platform may be absent, since
// archives often list more platforms than they hold.
func (f *imageFinder) visit(entry v1.Descriptor, label string) error {
	key, kind := fmt.Sprint(entry.Digest, entry.Platform), entry.MediaType
	isManifest := kind == "" || kind.IsIndex() || kind.IsImage() || kind.IsSchema1()
	if f.visited[key] || !isManifest || entry.Annotations["vnd.docker.reference.type"] != "" {
		return nil
	}
	f.visited[key] = true
	if len(f.visited) > maxManifests {
		return fmt.Errorf("it lists more than the limit of %d manifests", maxManifests)
	}
	if entry.Platform != nil && entry.Platform.OS != "" && !f.wants(*entry.Platform) {
		return nil
	}
	err := f.visitManifest(entry, label)
	_, remote := f.store.(*registryStore)
	if errors.Is(err, fs.ErrNotExist) && !remote && entry.Platform != nil {
		f.lacking = append(f.lacking, entry.Platform.String())
		return nil
	}
	return err
}

func (f *imageFinder) visitManifest(entry v1.Descriptor, label string) error {
	var document struct {
		v1.Manifest
		Manifests []v1.Descriptor `json:"manifests"`
	}
	if _, err := f.readBlob("manifest", entry, &document); err != nil {
		return err
	}
	for _, child := range document.Manifests {
		if err := f.visit(child, label); err != nil {
			return err
		}
	}
	switch kind := document.Config.MediaType; {
	case document.SchemaVersion == 1:
		return errors.New("it is in Docker's schema 1 format, which container runtimes no longer run")
	case document.Config.Digest == v1.Hash{}:
		return nil
	case kind != types.OCIConfigJSON && kind != types.DockerConfigJSON && kind != "":
		f.others = append(f.others, "an artifact of type "+string(kind))
		return nil
	}
	image := &Image{Name: label, manifest: &document.Manifest}
	var err error
	if image.rawConfig, err = f.readBlob("config", document.Config, &image.Config); err != nil {
		return err
	}
	for _, layer := range document.Layers {
		if strings.HasSuffix(string(layer.MediaType), "+encrypted") {
			return errors.New("its layers are encrypted")
		}
		if strings.HasSuffix(string(layer.MediaType), "json") {
			return nil // a signature or an attestation
		}
		image.layers = append(image.layers, layerRef{blob: blobName(layer.Digest), descriptor: layer})
	}
	return f.add(image, entry.Platform)
}

func (f *imageFinder) add(image *Image, declared *v1.Platform) error {
	config := image.Config
	if config == nil {
		return errors.New("its config is empty")
	}
	image.Platform = v1.Platform{OS: config.OS, Architecture: config.Architecture, Variant: config.Variant}
	if declared != nil && declared.Architecture != "" {
		image.Platform = v1.Platform{OS: declared.OS, Architecture: declared.Architecture, Variant: declared.Variant}
	}
	image.Platform = normalize(image.Platform)
	if !f.wants(image.Platform) {
		return nil
	}
	if len(image.layers) == 0 {
		return errors.New("it is empty: it has no layers")
	}
	if len(config.RootFS.DiffIDs) != len(image.layers) {
		return fmt.Errorf("it is damaged: it has %d layers, and its config lists %d", len(image.layers), len(config.RootFS.DiffIDs))
	}
	held := 0
	local, isLocal := f.store.(interface{ has(name string) bool })
	for i := range image.layers {
		image.layers[i].diffID = config.RootFS.DiffIDs[i]
		if !isLocal || local.has(image.layers[i].blob) {
			held++
		}
	}
	if held == 0 && declared != nil {
		return fmt.Errorf("its layers are missing: %w", fs.ErrNotExist)
	}
	if held < len(image.layers) {
		return fmt.Errorf("it is incomplete: %d of its %d layers are missing", len(image.layers)-held, len(image.layers))
	}
	image.client, image.store = f.client, f.store
	f.images = append(f.images, image)
	return nil
}

func (f *imageFinder) wants(platform v1.Platform) bool {
	platform = normalize(platform)
	wanted := platform.OS == "linux" &&
		(len(f.platforms) == 0 || slices.ContainsFunc(f.platforms, func(want v1.Platform) bool { return matches(platform, want) }))
	if !wanted && platform.OS != "unknown" {
		f.others = append(f.others, platform.String())
	}
	return wanted
}

func (f *imageFinder) read(name string) ([]byte, error) {
	r, err := f.store.open(f.ctx, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	raw, err := io.ReadAll(io.LimitReader(r, maxManifestSize+1))
	if len(raw) > maxManifestSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxManifestSize>>20)
	}
	return raw, err
}

// readFile reads a JSON file that no digest covers, so people may have edited it.
func (f *imageFinder) readFile(name string, into any) error {
	raw, err := f.read(name)
	if err == nil {
		raw, err = textfile.Decode(raw)
	}
	if err == nil {
		err = json.Unmarshal(raw, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (f *imageFinder) readBlob(kind string, entry v1.Descriptor, into any) ([]byte, error) {
	name := blobName(entry.Digest)
	if _, remote := f.store.(*registryStore); remote && kind == "manifest" {
		name = manifestPrefix + entry.Digest.String()
	}
	raw, err := f.read(name)
	if err == nil {
		err = checkBytes(raw, entry)
	}
	if err == nil {
		err = json.Unmarshal(raw, into)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", kind, entry.Digest, err)
	}
	return raw, nil
}
