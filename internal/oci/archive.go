package oci

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/kubeneeds/kubeneeds/internal/spool"
)

const maxArchiveEntries = 100_000

type archiveFile interface {
	io.ReaderAt
	io.Closer
}

func (c *Client) openArchive(ctx context.Context, name string) (store, error) {
	if name == "-" {
		if c.Stdin == nil {
			return nil, errors.New("there is no archive on standard input")
		}
		stdin := c.Stdin
		c.Stdin = nil
		return c.spoolArchive(ctx, stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return c.readArchive(ctx, file, info.Size())
	}
	defer file.Close()
	if err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory; use oci: for a layout, or rootfs: for unpacked files", name)
	}
	return c.spoolArchive(ctx, file)
}

// spoolArchive keeps a stream, since its manifest usually comes last.
func (c *Client) spoolArchive(ctx context.Context, stream io.Reader) (store, error) {
	file, size, err := spool.From(readerFunc(func(p []byte) (int, error) {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		return stream.Read(p)
	}))
	if err != nil {
		return nil, fmt.Errorf("keeping the archive in a temporary file: %w", err)
	}
	return c.readArchive(ctx, file, size)
}

func (c *Client) readArchive(ctx context.Context, file archiveFile, size int64) (blobs store, err error) {
	head := make([]byte, 10)
	n, _ := file.ReadAt(head, 0)
	switch {
	case size == 0:
		err = errors.New("the archive is empty")
	case detectCompression(head[:n]) == plain:
		blobs, err = indexArchive(file, size)
	default:
		blobs, err = c.scanCompressedArchive(ctx, file, size)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return blobs, nil
}

// archiveIndex finds an archive's files by name. docker save stores a repeated
// layer as a link to the first.
type archiveIndex[T any] struct {
	files map[string]T
	links map[string]string
}

// scan calls read for each regular file of the archive.
func (x *archiveIndex[T]) scan(stream io.Reader, read func(name string, size int64, content io.Reader) (T, error)) error {
	x.files, x.links = map[string]T{}, map[string]string{}
	archive := tar.NewReader(stream)
	for count := 0; ; count++ {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case count == 0 && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF)):
			return errors.New("it is not a tar archive, or is cut short")
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return archiveError(err)
		case count > maxArchiveEntries:
			return fmt.Errorf("it is not an image: the archive has more than %d entries (for a root file system, unpack it and use rootfs:DIR)", maxArchiveEntries)
		}
		switch name := cleanName(header.Name); header.Typeflag {
		case tar.TypeSymlink:
			x.links[name] = cleanName(path.Join(path.Dir(name), header.Linkname))
		case tar.TypeLink:
			x.links[name] = cleanName(header.Linkname)
		case tar.TypeReg:
			if x.files[name], err = read(name, header.Size, archive); err != nil {
				return archiveError(err)
			}
		}
	}
}

func archiveError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the archive is cut short")
	}
	return fmt.Errorf("reading the archive: %w", err)
}

func (x *archiveIndex[T]) lookUp(name string) (T, error) {
	const maxLinks = 8
	name = cleanName(name)
	for range maxLinks {
		if target, ok := x.links[name]; ok {
			name = target
		}
	}
	file, ok := x.files[name]
	if !ok {
		return file, fmt.Errorf("%s is not in the archive: %w", name, fs.ErrNotExist)
	}
	return file, nil
}

func (x *archiveIndex[T]) has(name string) bool {
	_, err := x.lookUp(name)
	return err == nil
}

// plainArchive is an uncompressed tar file, whose blobs are read in place.
type plainArchive struct {
	archiveFile
	archiveIndex[extent]
}

type extent struct{ offset, size int64 }

func indexArchive(file archiveFile, size int64) (store, error) {
	archive := &plainArchive{archiveFile: file}
	whole := io.NewSectionReader(file, 0, size)
	return archive, archive.scan(whole, func(_ string, size int64, _ io.Reader) (extent, error) {
		offset, err := whole.Seek(0, io.SeekCurrent)
		return extent{offset, size}, err
	})
}

func (a *plainArchive) open(_ context.Context, name string) (io.ReadCloser, error) {
	at, err := a.lookUp(name)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(io.NewSectionReader(a.archiveFile, at.offset, at.size)), nil
}
