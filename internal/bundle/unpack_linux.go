package bundle

import (
	"os"

	"golang.org/x/sys/unix"
)

// errUnmappedOwner is chown's answer inside a user namespace that lacks the ID.
var errUnmappedOwner error = unix.EINVAL

func setCapabilities(file *os.File, value string) error {
	return unix.Fsetxattr(int(file.Fd()), "security.capability", []byte(value), 0)
}
