package bundle

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/kubeneeds/kubeneeds/internal/atomicfile"
)

// unpacker writes an archive into a directory, and cannot leave it.
type unpacker struct {
	root *os.Root
	// unowned is set if an owner or a capability could not be kept.
	unowned bool
}

// unpack adds the archive's files to dir, all of them or none. It reports
// whether owners or capabilities were lost for lack of privilege.
func unpack(ctx context.Context, archive []byte, dir string) (unowned bool, err error) {
	var u unpacker
	run := func(dir string) (err error) {
		if u.root, err = os.OpenRoot(dir); err != nil {
			return err
		}
		defer u.root.Close()
		staging := atomicfile.TemporaryName()
		defer u.root.RemoveAll(staging) //nolint:errcheck // the result stands either way
		headers, err := u.stage(ctx, archive, staging)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		return u.commit(headers, staging)
	}
	if _, statErr := os.Stat(dir); statErr == nil {
		if err = run(dir); err != nil {
			err = fmt.Errorf("writing %s: %w", dir, err)
		}
	} else {
		err = atomicfile.Create(ctx, dir, func(temporary string) error { return cmp.Or(os.Mkdir(temporary, 0o755), run(temporary)) })
	}
	return u.unowned, err
}

// stage writes each file under its number.
func (u *unpacker) stage(ctx context.Context, archive []byte, staging string) ([]*tar.Header, error) {
	if err := u.root.Mkdir(staging, 0o700); err != nil {
		return nil, err
	}
	var headers []*tar.Header
	staged := map[string]string{}
	for entries := tar.NewReader(bytes.NewReader(archive)); ctx.Err() == nil; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		name := fmt.Sprint(staging, "/", len(headers))
		headers = append(headers, header)
		staged[header.Name] = name
		switch header.Typeflag {
		case tar.TypeDir:
			err = u.root.Mkdir(name, 0o755)
		case tar.TypeSymlink:
			err = cmp.Or(u.root.Symlink(header.Linkname, name), u.own(u.root.Lchown(name, header.Uid, header.Gid)))
		case tar.TypeLink:
			err = u.root.Link(staged[header.Linkname], name)
		default:
			err = u.writeFile(name, header, entries)
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("%s: %w", header.Name, pathErr.Err)
		} else if err != nil {
			return nil, err
		}
	}
	return headers, nil
}

func (u *unpacker) own(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errUnmappedOwner) {
		u.unowned, err = true, nil
	}
	return err
}

func (u *unpacker) writeFile(name string, header *tar.Header, content io.Reader) error {
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	mode, ownerErr := header.FileInfo().Mode(), file.Chown(header.Uid, header.Gid)
	if ownerErr != nil {
		mode &^= fs.ModeSetuid | fs.ModeSetgid // it must not become a way to act as this user
	}
	// Changing the owner clears both the mode's special bits and capabilities.
	err = cmp.Or(err, u.own(ownerErr), file.Chmod(mode))
	if capabilities, ok := header.PAXRecords[capabilityRecord]; ok {
		err = cmp.Or(err, u.own(setCapabilities(file, capabilities)))
	}
	return cmp.Or(err, file.Close(), u.root.Chtimes(name, header.ModTime, header.ModTime))
}

// commit moves the staged files into place, and back again if one move fails.
func (u *unpacker) commit(headers []*tar.Header, staging string) (err error) {
	var moves [][2]string
	move := func(from, to string) error {
		err := u.root.Rename(from, to)
		if err == nil {
			moves = append(moves, [2]string{from, to})
		}
		return err
	}
	defer func() {
		for i := len(moves) - 1; err != nil && i >= 0; i-- {
			_ = u.root.Rename(moves[i][1], moves[i][0])
		}
	}()
	var newDirs []*tar.Header
	for i, header := range headers {
		name, staged := path.Clean(header.Name), fmt.Sprint(staging, "/", i)
		old, statErr := u.root.Lstat(name)
		if statErr == nil && old.IsDir() && header.Typeflag == tar.TypeDir {
			continue
		}
		if statErr == nil {
			err = move(name, staged+".old")
		}
		if err := cmp.Or(err, move(staged, name)); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeDir {
			newDirs = append(newDirs, header)
		}
	}
	for _, dir := range slices.Backward(newDirs) {
		name := path.Clean(dir.Name)
		err := cmp.Or(
			u.own(u.root.Lchown(name, dir.Uid, dir.Gid)),
			u.root.Chmod(name, dir.FileInfo().Mode()&^fs.ModeDir),
			u.root.Chtimes(name, dir.ModTime, dir.ModTime),
		)
		if err != nil {
			return err
		}
	}
	return nil
}
