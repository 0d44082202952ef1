//go:build !linux

package bundle

import (
	"errors"
	"os"
)

var errUnmappedOwner = errors.ErrUnsupported

func setCapabilities(*os.File, string) error { return errors.ErrUnsupported }
