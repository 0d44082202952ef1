package manifest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// fixer turns one pod's file mounts into mounts of their directories.
type fixer struct {
	*pod
	images map[*podContainer]*rootfs.Root
	done   map[*mount]bool
}

// broadDirs hold more than one component's files, on a host or in an image.
var broadDirs = regexp.MustCompile(`^/([^/]*|usr/[^/]+|usr/local/[^/]+|var/[^/]+|home/[^/]+|root/.*|etc/(ssl|pki)(/.*)?` +
	`|etc/kubernetes(/pki(/etcd)?)?|var/lib/kubelet(/pki)?|srv/kubernetes|var/lib/rancher/[^/]+/(agent|server(/.*)?))$`)

// group returns the mounts that must change together with m.
func (f fixer) group(m *mount) []*mount {
	if m.hostPath() == nil || m.subPath != "" {
		return []*mount{m}
	}
	var all []*mount
	for _, container := range f.containers {
		for _, other := range container.mounts {
			if other.volume == m.volume {
				all = append(all, other)
			}
		}
	}
	return all
}

func (f fixer) commit(m *mount) {
	for _, member := range f.group(m) {
		f.done[member] = true
	}
}

func (f fixer) mountDirectory(m *mount) (what string, edits []edit, obstacle string) {
	what = "mount " + path.Dir(m.destination) + " in place of " + m.destination
	if f.done[m] {
		return what, nil, ""
	}
	if host := m.hostPath(); host != nil {
		dir := path.Dir(m.source())
		if broadDirs.MatchString(mounts.Canonical(dir)) {
			return what, nil, "mounting " + dir + " would expose too much of the host"
		}
		if kind := child(host, "type"); m.subPath == "" {
			edits = append(edits, replace(child(host, "path"), dir))
			if kind != nil && kind.Value != "" {
				edits = append(edits, replace(kind, directoryType(kind.Value)))
			}
		}
	}
	for _, member := range f.group(m) {
		more, obstacle := f.moveMount(member)
		edits = append(edits, more...)
		if obstacle != "" {
			return what, nil, obstacle
		}
	}
	if slices.ContainsFunc(edits, func(e edit) bool { return !e.isPossible(f.Node) }) {
		return what, nil, "it is written with anchors or in a form that cannot be edited in place"
	}
	return what, edits, ""
}

func directoryType(fileType string) string {
	if fileType == "FileOrCreate" {
		return "DirectoryOrCreate"
	}
	return "Directory"
}

func (f fixer) moveMount(m *mount) (edits []edit, obstacle string) {
	dir, name := path.Dir(m.destination), path.Base(m.destination)
	if own := cmp.Or(m.subPath, path.Base(m.source())); own != name || text(m.node, "subPathExpr") != "" {
		return nil, "the file would then be called " + own + ", not " + name
	}
	for _, other := range m.container.mounts {
		sameFiles := other.volume == m.volume || m.hostPath() != nil && path.Dir(other.source()) == path.Dir(m.source())
		switch {
		case other != m && other.destination != dir && mounts.Within(dir, other.destination):
			return nil, "it would hide files of the volume at " + other.destination
		case other == m || !mounts.Within(other.destination, dir):
		case other.destination == dir && other.source() != "" && other.source() == path.Dir(m.source()),
			sameFiles && f.done[other] && path.Dir(other.destination) == dir:
			if text(other.node, "readOnly") != text(m.node, "readOnly") {
				return nil, "files of that directory are mounted with different readOnly settings"
			}
			return []edit{removeItem(child(m.container.node, "volumeMounts"), m.node)}, ""
		case !sameFiles || path.Dir(other.destination) != dir:
			return nil, other.destination + " is mounted there too"
		}
	}
	if image := f.images[m.container]; image != nil {
		names, _ := image.ReadDir(dir)
		names = slices.DeleteFunc(names, func(other string) bool { return other == name })
		if len(names) > 0 {
			return nil, "it would hide " + path.Join(dir, names[0]) + " of the image"
		}
	} else if !isLikelyEmpty(dir, m) {
		return nil, "it may hide the image's files in " + dir + "; --images would tell"
	}
	if m.subPath != "" {
		edits = append(edits, removeKey(m.node, "subPath"))
	}
	return append(edits, replace(child(m.node, "mountPath"), dir)), ""
}

var dedicatedDir = regexp.MustCompile(`/(tls|certs?|secrets?|creds|credentials|kubeconfig)$|^/host/`)

// isLikelyEmpty judges an image's directory by its name: it exists only to be
// mounted over, is for run-time state, or mirrors the host's.
func isLikelyEmpty(dir string, m *mount) bool {
	if dedicatedDir.MatchString(dir) && !strings.HasPrefix(dir, "/etc/ssl") && !strings.HasPrefix(dir, "/etc/pki") {
		return true
	}
	canonical := mounts.Canonical(dir)
	return !broadDirs.MatchString(canonical) && (mounts.Within(canonical, "/run") || dir == path.Dir(m.source()))
}
