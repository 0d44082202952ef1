package container

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/mounts"
)

// mountRecord is one line of mountinfo.
type mountRecord struct {
	device, root, point string
	// receives is set if mounts propagate into it, and sends if they propagate out.
	receives, sends bool
}

const deletedSuffix = "//deleted"

// recordOf returns the topmost mount at a declared mount's destination.
func (v *view) recordOf(m mounts.Mount) (mountRecord, bool) {
	if entry, err := v.root.Stat(m.Destination); err == nil {
		for _, record := range slices.Backward(v.table) {
			if record.point == entry.Path {
				return record, true
			}
		}
	}
	return mountRecord{}, false
}

// deletedMounts guesses the sources of the mounts whose file was unlinked, which
// is all that /proc shows.
func (v *view) deletedMounts() []mounts.Mount {
	var found []mounts.Mount
	for _, m := range v.table {
		if !strings.HasSuffix(m.root, deletedSuffix) {
			continue
		}
		if source := v.hostPathOf(m); v.host.Exists(source) {
			found = append(found, mounts.Mount{Source: source, Destination: m.point})
		}
	}
	return found
}

// hostPathOf returns where the host shows a mount's root, or "".
func (v *view) hostPathOf(m mountRecord) string {
	root, best, source := strings.TrimSuffix(m.root, deletedSuffix), -1, ""
	for _, outer := range v.hostTable() {
		if outer.device == m.device && mounts.Within(root, outer.root) && len(outer.root) > best {
			best = len(outer.root)
			source = path.Join(outer.point, strings.TrimPrefix(root, outer.root))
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
	for _, record := range slices.Backward(v.table) {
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
