//go:build !linux && !darwin

package rootfs

import (
	"io/fs"
	"os"
)

const openFlags = os.O_RDONLY

// readOwner grants execute permission, which these systems do not record.
func readOwner(_ fs.FileInfo, f *File) (inode, bool) {
	f.Mode |= 0o111
	return inode{}, false
}

func hostCapabilities(string) string { return "" }
