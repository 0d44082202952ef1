package container

import (
	"bytes"
	"errors"
	"io/fs"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

func (v *view) compare(inside, outside rootfs.Entry) (finding.Severity, string) {
	const mostFiles, mostBytes = 2000, 64 << 20
	switch inside.Mode.Type() {
	case fs.ModeSocket:
		connection, err := net.DialTimeout("unix", inside.HostPath(), time.Second)
		if err == nil {
			_ = connection.Close()
		}
		switch {
		case errors.Is(err, syscall.ECONNREFUSED):
			return finding.Error, "the socket was recreated, and the container's is dead"
		case err == nil || errors.Is(err, syscall.EPROTOTYPE):
			return finding.Warning, "the host has a new socket, though the old one still answers"
		}
		return finding.Warning, "the host has a new socket, and the old one could not be tried"
	case fs.ModeNamedPipe:
		return finding.Error, "the pipe was recreated, so nothing passes between the two"
	}
	c := comparison{inside: v.root, outside: v.host, files: mostFiles, bytes: mostBytes}
	switch {
	case c.differ(inside, outside):
		return finding.Error, "the container reads old content"
	case c.files < 0 || c.bytes < 0:
		return finding.Warning, "it is cut off from the host's, and too large to compare"
	}
	return finding.Warning, "it is cut off from the host's, so it will miss the next change"
}

// comparison compares two trees within a budget, and opens only regular files.
type comparison struct {
	inside, outside *rootfs.Root
	files, bytes    int64
}

func (c *comparison) differ(a, b rootfs.Entry) bool {
	c.files--
	if a.Mode.Type() != b.Mode.Type() || a.Link != b.Link || a.Mode.IsRegular() && a.Size != b.Size {
		return true
	}
	if a.Mode.IsRegular() {
		c.bytes -= a.Size
		if c.bytes < 0 {
			return false
		}
		x, errX := a.Read()
		y, errY := b.Read()
		return errX == nil && errY == nil && !bytes.Equal(x, y)
	}
	names, errInside := c.inside.ReadDir(a.Path)
	others, errOutside := c.outside.ReadDir(b.Path)
	// A directory that was removed cannot be listed, and is empty.
	readable := !errors.Is(errInside, fs.ErrPermission) && !errors.Is(errOutside, fs.ErrPermission)
	return a.Mode.IsDir() && readable && (!slices.Equal(names, others) || slices.ContainsFunc(names, func(name string) bool {
		x, errX := c.inside.Lstat(a.Path + "/" + name)
		y, errY := c.outside.Lstat(b.Path + "/" + name)
		return c.files >= 0 && errX == nil && errY == nil && c.differ(x, y)
	}))
}
