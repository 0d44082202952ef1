package oci

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
)

// layoutStore is a directory of blobs.
type layoutStore struct{ dir string }

func openLayout(dir string) (store, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; use oci-archive: for an archive", dir)
	}
	return layoutStore{dir}, nil
}

// cleanName makes a name from a manifest relative, so it cannot climb out.
func cleanName(name string) string { return path.Clean("/" + name)[1:] }

func (s layoutStore) path(name string) string {
	return filepath.Join(s.dir, filepath.FromSlash(cleanName(name)))
}

func (s layoutStore) has(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

func (s layoutStore) open(_ context.Context, name string) (io.ReadCloser, error) {
	// Opening a FIFO would wait for ever.
	if info, err := os.Stat(s.path(name)); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return os.Open(s.path(name))
}

func (layoutStore) Close() error { return nil }
