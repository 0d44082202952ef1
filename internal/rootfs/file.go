package rootfs

import (
	"bytes"
	"io"
	"io/fs"
	"slices"

	"github.com/kubeneeds/kubeneeds/internal/gobin"
	"github.com/kubeneeds/kubeneeds/internal/program"
)

// File is one inode. Hard links share a *File.
type File struct {
	Mode     fs.FileMode
	UID, GID uint32
	Size     int64
	// Link is the target of a symbolic link.
	Link string

	capabilities string
	summary      summary
	// A file's content is on this machine, or in a layer.
	hostPath string
	layer    *Layer
	ordinal  int
	kept     []byte
}

// summary is what is remembered of a file's content.
type summary struct {
	info *program.Info
	err  error
	// goBinary is valid once goRead is set.
	goBinary *gobin.Binary
	goRead   bool
}

func (s *summary) readProgram(r io.ReaderAt, size int64) { s.info, s.err = program.Read(r, size) }

func (s *summary) readGo(r io.ReaderAt, size int64) (err error) {
	s.goBinary, err = gobin.Read(s.info.ELF, r, size)
	s.goRead = err == nil
	return err
}

// Go returns the summary of a Go program, and nil for any other file.
func (f *File) Go() (*gobin.Binary, error) {
	if f.ELF() == nil || f.summary.goRead {
		return f.summary.goBinary, nil
	}
	host, err := f.open()
	if err != nil {
		return nil, err
	}
	defer host.Close()
	err = f.summary.readGo(host, f.Size)
	return f.summary.goBinary, err
}

// GoIdentity is like Go, but may leave out what the program starts, which is
// most of the work.
func (f *File) GoIdentity() *gobin.Binary {
	if f.ELF() == nil || f.summary.goRead || f.summary.goBinary != nil {
		return f.summary.goBinary
	}
	host, err := f.open()
	if err != nil {
		return nil
	}
	defer host.Close()
	f.summary.goBinary, err = gobin.Identify(f.ELF(), host, f.Size)
	f.summary.goRead = err == nil && f.summary.goBinary == nil
	return f.summary.goBinary
}

func (f *File) inMemory() bool { return f.hostPath == "" && int64(len(f.kept)) == f.Size }

type content interface {
	io.ReaderAt
	io.Closer
}

type memoryContent struct{ *bytes.Reader }

func (memoryContent) Close() error { return nil }

// open serves the files that no layer has summarised.
func (f *File) open() (content, error) {
	if f.inMemory() {
		return memoryContent{bytes.NewReader(f.kept)}, nil
	}
	return openHostFile(f.hostPath)
}

// Program returns the summary of a regular file.
func (f *File) Program() (*program.Info, error) {
	if f.summary.info == nil && f.summary.err == nil {
		host, err := f.open()
		if err != nil {
			return nil, err
		}
		defer host.Close()
		f.summary.readProgram(host, f.Size)
	}
	return f.summary.info, f.summary.err
}

// ELF returns the summary of a readable ELF file, and nil for any other.
func (f *File) ELF() *program.ELF {
	if !f.Mode.IsRegular() {
		return nil
	}
	info, err := f.Program()
	if err != nil {
		return nil
	}
	return info.ELF
}

// Capabilities returns the raw security.capability attribute, or "".
func (f *File) Capabilities() string {
	if f.hostPath != "" {
		return hostCapabilities(f.hostPath)
	}
	return f.capabilities
}

// ReadEach calls read with the content of each of the regular files, in no set
// order. A layer that holds any of them is streamed again, once.
func ReadEach(files []*File, read func(*File, io.Reader) error) error {
	wanted := map[*Layer]map[int]*File{}
	for _, f := range files {
		var err error
		switch {
		case f.hostPath != "":
			err = readHostFile(f, read)
		case f.inMemory():
			err = read(f, bytes.NewReader(f.kept))
		case wanted[f.layer] == nil:
			wanted[f.layer] = map[int]*File{f.ordinal: f}
		default:
			wanted[f.layer][f.ordinal] = f
		}
		if err != nil {
			return err
		}
	}
	for layer, files := range wanted {
		if err := layer.reread(files, read); err != nil {
			return err
		}
	}
	return nil
}

func readHostFile(f *File, read func(*File, io.Reader) error) error {
	host, err := openHostFile(f.hostPath)
	if err != nil {
		return err
	}
	defer host.Close()
	return read(f, host)
}

// User is who opens a file. The zero value is the superuser.
type User struct {
	UID, GID uint32
	Groups   []uint32
}

// CanRead reports whether the user may read f.
func (u User) CanRead(f *File) bool { return u.UID == 0 || u.permissions(f)&4 != 0 }

// CanExecute reports whether the user may run f, or enter it if it is a
// directory. Even the superuser needs one execute bit on a file.
func (u User) CanExecute(f *File) bool {
	if u.UID == 0 {
		return f.Mode.IsDir() || f.Mode&0o111 != 0
	}
	return u.permissions(f)&1 != 0
}

func (u User) permissions(f *File) fs.FileMode {
	switch {
	case u.UID == f.UID:
		return f.Mode >> 6
	case u.GID == f.GID || slices.Contains(u.Groups, f.GID):
		return f.Mode >> 3
	}
	return f.Mode
}
