package oci

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// compressedArchive cannot be read in place, and is not unpacked to disk: one
// pass keeps its JSON files and summarises all else as layers.
type compressedArchive struct {
	archiveFile
	archiveIndex[scannedFile]
	size int64
}

type scannedFile struct {
	name   string
	json   []byte
	layer  *rootfs.Layer
	stream *layerStream
	err    error
}

func (c *Client) scanCompressedArchive(ctx context.Context, file archiveFile, size int64) (store, error) {
	archive := &compressedArchive{archiveFile: file, size: size}
	c.advance(0, size)
	outer := archive.stream(ctx, func(n int) { c.advance(int64(n), 0) })
	defer outer.Close()
	jsonBudget := int64(8 * maxManifestSize)
	err := archive.scan(outer, func(name string, size int64, content io.Reader) (scannedFile, error) {
		scanned, buffered := scannedFile{name: name}, bufio.NewReader(content)
		var err error
		if head, _ := buffered.Peek(512); size <= min(maxManifestSize, jsonBudget) && looksLikeJSON(head) {
			jsonBudget -= size
			scanned.json, err = io.ReadAll(buffered)
			return scanned, err
		}
		scanned.stream = newLayerStream(ctx, io.NopCloser(buffered), nil, nil)
		defer scanned.stream.Close()
		scanned.layer, err = rootfs.ReadLayer(scanned.stream, c.Keep, func() (io.ReadCloser, error) {
			blob, err := archive.open(ctx, name)
			if err != nil {
				return nil, err
			}
			return newLayerStream(ctx, blob, nil, nil), nil
		})
		// A file that is no layer matters only if a manifest says that it is one.
		scanned.err = scanned.stream.explain(err)
		return scanned, nil
	})
	if err == nil {
		if _, err = io.Copy(io.Discard, outer); err != nil {
			err = archiveError(err)
		}
	}
	return archive, err
}

func looksLikeJSON(head []byte) bool {
	text := bytes.TrimLeft(head, " \t\r\n\xef\xbb\xbf")
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && bytes.IndexByte(text, 0) < 0
}

func (a *compressedArchive) stream(ctx context.Context, observe func(int)) *layerStream {
	return newLayerStream(ctx, io.NopCloser(io.NewSectionReader(a.archiveFile, 0, a.size)), nil, observe)
}

func (a *compressedArchive) layer(ref layerRef) (*rootfs.Layer, error) {
	scanned, err := a.lookUp(ref.blob)
	switch {
	case err != nil:
		return nil, err
	case scanned.err != nil:
		return nil, scanned.err
	case scanned.layer == nil:
		return nil, errors.New("it is not a tar archive")
	}
	return scanned.layer, scanned.stream.compare(ref)
}

func (a *compressedArchive) open(ctx context.Context, name string) (io.ReadCloser, error) {
	scanned, err := a.lookUp(name)
	if err != nil {
		return nil, err
	}
	if scanned.json != nil {
		return io.NopCloser(bytes.NewReader(scanned.json)), nil
	}
	outer := a.stream(ctx, nil)
	for archive := tar.NewReader(outer); ; {
		header, err := archive.Next()
		if err != nil {
			return nil, errors.Join(archiveError(err), outer.Close())
		}
		if cleanName(header.Name) == scanned.name {
			return readCloser{archive, func() error { outer.cancel(); return nil }}, nil
		}
	}
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }
