package oci

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

var errNotSaved = errors.New("no manifest.json")

// savedImage is an entry of manifest.json in docker save's older format.
type savedImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

func (f *imageFinder) findSaved(selector string) error {
	var saved []savedImage
	if err := f.readFile("manifest.json", &saved); errors.Is(err, fs.ErrNotExist) {
		return errNotSaved
	} else if err != nil {
		return err
	}
	if len(saved) == 0 {
		return errors.New("it is empty: manifest.json lists no image")
	}
	names := make([][]string, len(saved))
	for i, entry := range saved {
		names[i] = entry.RepoTags
	}
	return selectImages(names, selector, func(i int, label string) error {
		image := &Image{Name: label}
		if err := f.readSavedConfig(saved[i].Config, image); err != nil {
			return fmt.Errorf("config %s: %w", saved[i].Config, err)
		}
		for _, layer := range saved[i].Layers {
			image.layers = append(image.layers, layerRef{blob: layer})
		}
		return f.add(image, nil)
	})
}

// readSavedConfig verifies the config by its file name, where that is a digest.
func (f *imageFinder) readSavedConfig(name string, image *Image) (err error) {
	if image.rawConfig, err = f.read(name); err != nil {
		return err
	}
	hex := strings.TrimPrefix(strings.TrimSuffix(path.Base(name), ".json"), "sha256:")
	if digest, err := v1.NewHash("sha256:" + hex); err == nil {
		if err := checkBytes(image.rawConfig, v1.Descriptor{Digest: digest, Size: int64(len(image.rawConfig))}); err != nil {
			return err
		}
	}
	return json.Unmarshal(image.rawConfig, &image.Config)
}
