//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// keepOwner does what it may: only root can give a file away.
func keepOwner(file *os.File, old fs.FileInfo) error {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		if err := file.Chown(int(stat.Uid), int(stat.Gid)); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}
