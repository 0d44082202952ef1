package bundle

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

const capabilityRecord = "SCHILY.xattr.security.capability"

// archive returns the additions, and the directories above them, as a tar
// archive that depends on nothing but the files and the time.
func (p *plan) archive(modified time.Time) ([]byte, error) {
	files := map[string]*rootfs.File{}
	for name := range p.added {
		for ; name != "/" && files[name] == nil; name = path.Dir(name) {
			entry, err := p.Lstat(name)
			if err != nil {
				return nil, err
			}
			files[name] = entry.File
		}
	}
	if err := rootfs.Load(slices.Collect(maps.Values(files))); err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	firstName := map[*rootfs.File]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		header := &tar.Header{Name: name[1:], Mode: tarMode(f.Mode), Uid: int(f.UID), Gid: int(f.GID), ModTime: modified}
		switch first, seen := firstName[f]; {
		case f.Mode.IsDir():
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		case f.Mode.Type() == fs.ModeSymlink:
			header.Typeflag, header.Linkname = tar.TypeSymlink, f.Link
		case seen:
			header.Typeflag, header.Linkname = tar.TypeLink, first
		default:
			header.Typeflag, header.Size, firstName[f] = tar.TypeReg, f.Size, header.Name
			if capabilities := f.Capabilities(); capabilities != "" {
				header.PAXRecords = map[string]string{capabilityRecord: capabilities}
			}
		}
		err := archive.WriteHeader(header)
		if err == nil && header.Size > 0 {
			err = rootfs.ReadEach([]*rootfs.File{f}, func(_ *rootfs.File, content io.Reader) error {
				_, err := io.Copy(archive, content)
				return err
			})
		}
		if err != nil {
			return nil, &rootfs.PathError{Path: name, Err: err}
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}

func tarMode(mode fs.FileMode) int64 {
	bits := int64(mode.Perm())
	for flag, bit := range map[fs.FileMode]int64{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return bits
}

// applied returns base with the archive's files over it. Checks run on this,
// so they see the very bytes that will be written.
func applied(base *rootfs.Root, archive []byte) (*rootfs.Root, error) {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	layer, err := rootfs.ReadLayer(bytes.NewReader(archive), nil, open)
	if err != nil {
		return nil, err
	}
	added, err := rootfs.Merge([]*rootfs.Layer{layer})
	if err != nil {
		return nil, err
	}
	result := base.Overlay()
	added.Walk("/", func(entry rootfs.Entry) {
		if old, err := result.Lstat(entry.Path); err != nil || !old.Mode.IsDir() {
			result.Put(entry.Path, entry.File)
		}
	})
	return result.Root, nil
}
