//go:build !linux

package kernel

import "errors"

// LegacyRules needs Linux.
func LegacyRules() (bool, error) { return false, errors.ErrUnsupported }

// NFTRules needs Linux.
func NFTRules() (bool, error) { return false, errors.ErrUnsupported }
