// Package atomicfile makes files and directories appear whole or not at all.
package atomicfile

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the named file with what write produces, unless that fails or
// ctx ends first. It follows a link, and keeps an old file's mode and owner.
func Write(ctx context.Context, name string, write func(io.Writer) error) error {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	old, _ := os.Stat(name)
	if old != nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	return Create(ctx, name, func(temporary string) error {
		file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		if old != nil {
			err = cmp.Or(file.Chmod(old.Mode().Perm()), keepOwner(file, old))
		}
		buffered := bufio.NewWriterSize(file, 256<<10)
		if err == nil {
			err = write(Writer(ctx, buffered))
		}
		return cmp.Or(err, buffered.Flush(), file.Sync(), file.Close())
	})
}

// Create has build make a file or a tree under a temporary name, and renames
// that to name. On failure nothing is left, not even new parent directories.
func Create(ctx context.Context, name string, build func(temporary string) error) (err error) {
	parent := filepath.Dir(filepath.Clean(name))
	var created []string
	for dir := parent; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			break
		}
		created = append(created, dir)
	}
	temporary := filepath.Join(parent, TemporaryName())
	defer func() {
		if err != nil {
			_ = os.RemoveAll(temporary)
			for _, dir := range created {
				_ = os.Remove(dir)
			}
			err = describe(err, name, temporary)
		}
	}()
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	if err := cmp.Or(build(temporary), context.Cause(ctx)); err != nil {
		return err
	}
	return os.Rename(temporary, name)
}

// TemporaryName returns a name that the kubelet and node_exporter pass over.
func TemporaryName() string { return ".kubeneeds-" + rand.Text()[:10] }

// describe names the destination, where an error names its stand-in.
func describe(err error, name, temporary string) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == temporary {
		err = pathErr.Err
	}
	return fmt.Errorf("writing %s: %w", name, err)
}

// Writer returns a writer that fails once ctx has ended.
func Writer(ctx context.Context, w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		return w.Write(p)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
