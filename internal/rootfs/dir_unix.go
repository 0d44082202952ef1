//go:build linux || darwin

package rootfs

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A file can become a link or a FIFO after it was looked at.
const openFlags = os.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_NONBLOCK

// readOwner fills in f's owner, and returns its identity.
func readOwner(info fs.FileInfo, f *File) (inode, bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return inode{}, false
	}
	f.UID, f.GID = stat.Uid, stat.Gid
	return inode{stat.Ino, info.Size(), changeTime(stat)}, true
}

func hostCapabilities(hostPath string) string {
	var value [64]byte
	n, err := unix.Lgetxattr(hostPath, "security.capability", value[:])
	if err != nil {
		return ""
	}
	return string(value[:n])
}
