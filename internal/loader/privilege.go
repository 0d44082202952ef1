package loader

import (
	"encoding/binary"
	"io/fs"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// credentials returns who a program runs as, and whether the kernel tells its
// loader that this is not who started it.
func credentials(f *rootfs.File, caller rootfs.User) (user rootfs.User, secure bool) {
	user = caller
	if f.Mode&fs.ModeSetuid != 0 {
		user.UID = f.UID
	}
	if f.Mode&fs.ModeSetgid != 0 && f.Mode&0o010 != 0 {
		user.GID = f.GID
	}
	return user, user.UID != caller.UID || user.GID != caller.GID || caller.UID != 0 && grantsCapabilities(f.Capabilities())
}

// grantsCapabilities reads a security.capability attribute: flags, and then
// the permitted and inheritable sets in halves. Containers inherit none.
func grantsCapabilities(attribute string) bool {
	const effective, size = 1, 20
	padded := append([]byte(attribute), make([]byte, size)...)
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(padded[4*i:]) }
	return word(0)&effective != 0 || word(1) != 0 || word(3) != 0
}
