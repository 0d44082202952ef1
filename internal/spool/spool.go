// Package spool provides scratch files that leave nothing behind.
package spool

import (
	"fmt"
	"io"
	"os"
)

// File is a scratch file. Where the system allows it, the file has no name, so
// it is gone even if the process is killed.
type File struct {
	*os.File
	named bool
}

// New returns an empty scratch file.
func New() (*File, error) {
	f, err := os.CreateTemp("", "kubeneeds-")
	if err != nil {
		return nil, fmt.Errorf("creating a temporary file (TMPDIR sets the place): %w", err)
	}
	return &File{File: f, named: os.Remove(f.Name()) != nil}, nil
}

// From returns a scratch file that holds all of r, and its size.
func From(r io.Reader) (*File, int64, error) {
	f, err := New()
	if err != nil {
		return nil, 0, err
	}
	size, err := io.Copy(f.File, r)
	if err != nil {
		_ = f.Close()
		return nil, 0, err
	}
	return f, size, nil
}

// Close deletes the file.
func (f *File) Close() error {
	err := f.File.Close()
	if f.named {
		return os.Remove(f.Name())
	}
	return err
}
