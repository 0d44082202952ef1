//go:build !linux

package container

import "io/fs"

func mountTable(string) []mountRecord { return nil }

func inodeNumber(fs.FileInfo) uint64 { return 0 }
