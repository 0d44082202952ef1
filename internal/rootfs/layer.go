package rootfs

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/program"
)

// Limits on one layer.
const (
	maxEntries  = 4_000_000
	maxPathSize = 4096
	maxFileSize = 64 << 30
)

// Layer is the summary of one image layer. It holds no file's content but that
// of small files that checks usually read, and can serve many roots.
type Layer struct {
	entries []layerEntry
	reopen  func() (io.ReadCloser, error)
}

type layerEntry struct {
	path string
	file *File
	// linkTarget is set for a hard link, whose file holds only a mode and an owner.
	linkTarget string
}

// ReadLayer summarises a tar stream and reads it to its end. It keeps the
// content of shell scripts, of the loaders' and the users' files, and of those
// that keep, if set, asks for. For any other content it calls reopen.
func ReadLayer(stream io.Reader, keep func(name string) bool, reopen func() (io.ReadCloser, error)) (*Layer, error) {
	reader := layerReader{layer: &Layer{reopen: reopen}, keep: keep, keepBudget: maxKeptPerLayer}
	err := eachEntry(stream, reader.add)
	if binariesErr := reader.binaries.wait(); err == nil {
		err = binariesErr
	}
	if err != nil {
		return nil, err
	}
	return reader.layer, nil
}

// eachEntry reads the stream to its end, since that is where digests are checked.
func eachEntry(stream io.Reader, visit func(ordinal int, header *tar.Header, content io.Reader) error) error {
	archive := tar.NewReader(stream)
	for ordinal := 0; ; ordinal++ {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err := io.Copy(io.Discard, stream)
			return err
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		case ordinal >= maxEntries:
			return fmt.Errorf("more than the limit of %d files", maxEntries)
		case len(header.Name) > maxPathSize || len(header.Linkname) > maxPathSize:
			return fmt.Errorf("a path is longer than the limit of %d bytes", maxPathSize)
		case header.Size > maxFileSize:
			return fmt.Errorf("%s is larger than the limit of %d GiB", header.Name, maxFileSize>>30)
		}
		if err := visit(ordinal, header, archive); err != nil {
			return err
		}
	}
}

func (l *Layer) reread(files map[int]*File, read func(*File, io.Reader) error) error {
	stream, err := l.reopen()
	if err != nil {
		return err
	}
	defer stream.Close()
	return eachEntry(stream, func(ordinal int, _ *tar.Header, content io.Reader) error {
		if f, ok := files[ordinal]; ok {
			return read(f, content)
		}
		return nil
	})
}

type layerReader struct {
	layer      *Layer
	binaries   binaryReaders
	keep       func(name string) bool
	keepBudget int64
	head       [program.HeadSize]byte
}

func (r *layerReader) add(ordinal int, header *tar.Header, content io.Reader) error {
	entry := layerEntry{path: path.Clean("/" + header.Name)}
	switch header.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeLink:
		entry.linkTarget = path.Clean("/" + header.Linkname)
	}
	f := &File{
		Mode: header.FileInfo().Mode(), UID: uint32(header.Uid), GID: uint32(header.Gid),
		capabilities: header.PAXRecords["SCHILY.xattr.security.capability"], layer: r.layer, ordinal: ordinal,
	}
	entry.file = f
	r.layer.entries = append(r.layer.entries, entry)
	if f.Mode.Type() == fs.ModeSymlink {
		f.Link = header.Linkname
	}
	if !f.Mode.IsRegular() || entry.linkTarget != "" {
		return nil
	}
	f.Size = header.Size
	return r.readContent(entry.path, f, content)
}

func (r *layerReader) readContent(name string, f *File, content io.Reader) error {
	head := r.head[:min(f.Size, program.HeadSize)]
	if _, err := io.ReadFull(content, head); err != nil {
		return err
	}
	isELF := program.IsELF(head)
	if !isELF {
		f.summary.info = program.ReadHead(head)
	}
	if f.Size <= r.keepBudget && (!isELF && worthKeeping(name, f) || r.keep != nil && r.keep(name)) {
		r.keepBudget -= f.Size
		f.kept = make([]byte, f.Size)
		if _, err := io.ReadFull(content, f.kept[copy(f.kept, head):]); err != nil {
			return err
		}
		head = f.kept
	}
	if isELF {
		return r.binaries.read(name, f, io.MultiReader(bytes.NewReader(head), content))
	}
	return nil
}

const (
	maxKeptPerLayer = 48 << 20
	maxKeptScript   = 128 << 10
)

// worthKeeping guesses which files a check will read. A wrong guess costs a
// second pass over the layer, never a wrong result.
func worthKeeping(name string, f *File) bool {
	if shebang := f.summary.info.Shebang; shebang != nil {
		return shebang.RunsShell() && f.Size <= maxKeptScript
	}
	dir, base := path.Split(name)
	switch base {
	case "passwd", "group", "os-release", "ld.so.cache", "ld.so.preload", "ld.so.conf":
		return true
	}
	return strings.HasPrefix(base, "ld-musl-") || strings.HasSuffix(dir, "/ld.so.conf.d/")
}
