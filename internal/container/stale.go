package container

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

const deletedSuffix = "//deleted"

// deletedMounts guesses the sources of the mounts whose file was unlinked, which
// is all that /proc shows.
func (v *view) deletedMounts() []mounts.Mount {
	var found []mounts.Mount
	for _, m := range mountTable(v.host.Text(v.proc("mountinfo"))) {
		if source := v.hostPathOf(m); strings.HasSuffix(m.root, deletedSuffix) && v.host.Exists(source) {
			found = append(found, mounts.Mount{Source: source, Destination: m.point})
		}
	}
	return found
}

// hostPathOf returns where the host shows a mount's root, or "".
func (v *view) hostPathOf(m mountRecord) string {
	root, best, source := strings.TrimSuffix(m.root, deletedSuffix), -1, ""
	for _, outer := range mountTable(v.host.Text("/proc/1/mountinfo")) {
		if outer.device == m.device && mounts.Within(root, outer.root) && len(outer.root) > best {
			best, source = len(outer.root), path.Join(outer.point, strings.TrimPrefix(root, outer.root))
		}
	}
	return source
}

var (
	subPathSource = regexp.MustCompile(`^(.*/pods/[^/]+)/volume-subpaths/([^/]+)/[^/]+/\d+$`)
	versionedDir  = regexp.MustCompile(`/\.\.\d{4}_[^/]+(/.*)$`)
)

// realSource looks through the kubelet's own bind mount of a subPath, which goes
// stale along with the container's.
func (v *view) realSource(m mounts.Mount, mountPoint string) (source string, isSubPath bool) {
	match := subPathSource.FindStringSubmatch(m.Source)
	if match == nil {
		return m.Source, false
	}
	for _, record := range slices.Backward(mountTable(v.host.Text(v.proc("mountinfo")))) {
		if record.point != mountPoint {
			continue
		}
		inside := versionedDir.FindStringSubmatch(strings.TrimSuffix(record.root, deletedSuffix))
		if volumes := v.host.Glob(match[1] + "/volumes/*/" + match[2]); inside != nil && len(volumes) > 0 {
			return volumes[0] + inside[1], true
		} else if guess := v.hostPathOf(record); guess != "" && strings.HasSuffix(record.root, deletedSuffix) {
			return guess, true
		}
	}
	return m.Source, true
}

func (v *view) checkMount(m mounts.Mount) {
	if m.Source == "" || rootfs.IsVirtual(m.Source) && !strings.HasPrefix(m.Source, "/dev/shm/") {
		return
	}
	v.checked++
	inside, err := v.root.Stat(m.Destination)
	if err != nil {
		v.unseen(m.Destination, "the mount cannot be read: "+err.Error())
		return
	}
	source, isSubPath := v.realSource(m, inside.Path)
	outside, err := v.host.Stat(source)
	if err != nil && !rootfs.IsAbsent(err) {
		v.unseen(m.Destination, "the mount's source cannot be read: "+err.Error())
		return
	}
	held := statOf(inside)
	f := finding.Finding{Rule: finding.StaleMount, Severity: finding.Error, Subject: m.Destination, Evidence: []string{"the container holds " + describeInode(held)}}
	restart := "restart the container, as with kubeneeds containers --restart-stale"
	switch {
	case err != nil:
		v.stale.SourceGone = true
		f.Message, f.Fix = fmt.Sprintf("%s is stale: %s is gone from the host", m.Destination, source), "restore "+source+", then restart the container"
	case held == nil || os.SameFile(held, statOf(outside)):
		v.checkCredentials(m.Destination, inside)
		return
	default:
		var problem string
		f.Severity, problem = v.compare(inside, outside)
		f.Message, f.Evidence = fmt.Sprintf("%s is stale: %s", m.Destination, problem), append(f.Evidence, fmt.Sprintf("the host's %s is %s", source, describeInode(statOf(outside))))
		if f.Fix = restart; isSubPath {
			f.Fix += "; so that it does not recur, mount the whole volume, without subPath"
		} else if !inside.Mode.IsDir() {
			f.Fix += "; so that it does not recur, mount its directory, as with kubeneeds manifest --fix"
		}
	}
	f.Evidence = append(f.Evidence, v.compareCertificates(m.Destination, inside, outside)...)
	v.findings, v.stale.Paths = append(v.findings, f), append(v.stale.Paths, m.Destination)
}

func statOf(entry rootfs.Entry) fs.FileInfo {
	info, _ := os.Stat(entry.HostPath())
	return info
}

func describeInode(info fs.FileInfo) string {
	if info == nil {
		return "a file that has just gone"
	}
	return fmt.Sprintf("inode %d, modified %s", inodeNumber(info), info.ModTime().UTC().Format(time.RFC3339))
}

func (v *view) compare(inside, outside rootfs.Entry) (finding.Severity, string) {
	const mostFiles, mostBytes = 2000, 64 << 20
	switch inside.Mode.Type() {
	case fs.ModeSocket:
		connection, err := net.DialTimeout("unix", inside.HostPath(), time.Second)
		if err == nil {
			_ = connection.Close()
		}
		if err == nil || errors.Is(err, syscall.EPROTOTYPE) {
			return finding.Warning, "the host has a new socket, though the old one still answers"
		}
		return finding.Error, "the socket was recreated, and the container's is dead"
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
	if c.files--; a.Mode.Type() != b.Mode.Type() || a.Link != b.Link || a.Mode.IsRegular() && a.Size != b.Size {
		return true
	}
	if a.Mode.IsRegular() {
		if c.bytes -= a.Size; c.bytes < 0 {
			return false
		}
		x, errX := a.Read()
		y, errY := b.Read()
		return errX == nil && errY == nil && !bytes.Equal(x, y)
	}
	names, _ := c.inside.ReadDir(a.Path)
	others, _ := c.outside.ReadDir(b.Path)
	return a.Mode.IsDir() && (!slices.Equal(names, others) || slices.ContainsFunc(names, func(name string) bool {
		x, errX := c.inside.Lstat(a.Path + "/" + name)
		y, errY := c.outside.Lstat(b.Path + "/" + name)
		return c.files >= 0 && errX == nil && errY == nil && c.differ(x, y)
	}))
}

// mountRecord is one line of mountinfo.
type mountRecord struct{ device, root, point string }
