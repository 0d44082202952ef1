package manifest

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

var (
	credentialName = regexp.MustCompile(`(?i)(kubeconfig|\.(crt|cert|cer|pem|key|p12|jks)$|token$|^(admin|kubelet|scheduler|controller-manager|kube-proxy)\.conf$)`)
	socketName     = regexp.MustCompile(`\.(sock|socket)$`)
	configName     = regexp.MustCompile(`\.(conf|cfg|ya?ml|json|toml)$`)
	// Locks and logs are written in place, and the rest never changes.
	steadyName = regexp.MustCompile(`\.(lock|log)$|^(machine-id|os-release|localtime|hostname)$`)
)

func (c *checker) checkMounts(p *pod, images map[*podContainer]*rootfs.Root) {
	f := fixer{pod: p, images: images, done: map[*mount]bool{}}
	for _, container := range p.containers {
		for _, problem := range mounts.CheckPropagation(container.hostMounts()) {
			c.add(p.Object, container.node, problem)
		}
		for _, m := range container.mounts {
			c.checked++
			problem, ok := c.judgeMount(p, m)
			if !ok {
				continue
			}
			if problem.Rule != finding.MountType && p.isReplacedOnChange() && !socketName.MatchString(m.source()) {
				problem.Severity, problem.Evidence = finding.Note, append(problem.Evidence, "this pod is short-lived, or is replaced when its files change")
			}
			if problem.Fix == "" {
				what, edits, obstacle := f.mountDirectory(m)
				switch {
				case obstacle != "":
					problem.Fix = "keep it in a directory of its own and mount that; --fix leaves it alone, as " + obstacle
				case problem.Severity == finding.Note:
					problem.Fix = what
				default:
					problem.Fix = c.propose(p.Object, what, edits...)
					f.commit(m)
				}
			}
			c.add(p.Object, m.node, problem)
		}
	}
}

func (c *checker) judgeMount(p *pod, m *mount) (finding.Finding, bool) {
	if m.hostPath() == nil {
		return c.judgeSubPath(p, m)
	}
	source, kind, name := m.source(), text(m.hostPath(), "type"), path.Base(m.source())
	f := finding.Finding{
		Rule: finding.SingleFileMount, Severity: finding.Warning,
		Evidence: []string{"a bind mount holds the inode, not the name; mountPropagation makes no difference"},
	}
	mounted := fmt.Sprintf("container %s mounts %s as a single", m.container.name, source)
	switch isDir := strings.HasPrefix(kind, "Directory") && m.subPath == ""; {
	case mounts.Canonical(source) == mounts.LockFile && !strings.HasPrefix(kind, "File"):
		return finding.Finding{
			Rule: finding.MountType, Severity: finding.Warning, Message: source + " may be created as a directory on a fresh node, which breaks legacy iptables",
			Evidence: []string{"on nodes where it is a directory already, FileOrCreate keeps the pod from starting until that is removed"},
			Fix:      "give the hostPath type FileOrCreate",
		}, true
	case isDir, steadyName.MatchString(name), rootfs.IsVirtual(source):
		return f, false
	case kind == "Socket" || socketName.MatchString(name):
		f.Message = mounted + " socket, which goes dead when its server restarts"
	case credentialName.MatchString(name):
		f.Message = mounted + " file, so it keeps the old credentials after a renewal"
	case strings.HasPrefix(kind, "File") || configName.MatchString(name):
		f.Severity, f.Message = finding.Note, mounted+" file, so it misses a replacement"
	default:
		return f, false
	}
	return f, true
}

func (c *checker) judgeSubPath(p *pod, m *mount) (finding.Finding, bool) {
	f := finding.Finding{Rule: finding.SubPathMount, Severity: finding.Warning}
	kind, name := "projected volume", text(m.volume, "name")
	switch {
	case m.subPath == "":
		return f, false
	case child(m.volume, "secret") != nil:
		kind, name = "Secret", text(child(m.volume, "secret"), "secretName")
	case child(m.volume, "configMap") != nil:
		if kind, name = "ConfigMap", text(child(m.volume, "configMap"), "name"); !credentialName.MatchString(path.Base(m.subPath)) {
			f.Severity = finding.Note
		}
	case child(m.volume, "projected") == nil:
		return f, false
	}
	isImmutable := func(o *Object) bool {
		return o.Kind == kind && o.Name == name && o.Namespace == p.Namespace && strings.EqualFold(text(o.Node, "immutable"), "true")
	}
	f.Message = fmt.Sprintf("container %s mounts %s of %s %s by subPath, so it never sees an update", m.container.name, m.subPath, kind, name)
	return f, !slices.ContainsFunc(c.objects, isImmutable)
}

// fixer turns one pod's file mounts into mounts of their directories.
type fixer struct {
	*pod
	images map[*podContainer]*rootfs.Root
	done   map[*mount]bool
}

// broadDirs hold more than one component's files, on a host or in an image.
var broadDirs = regexp.MustCompile(`^/([^/]*|usr/[^/]+|usr/local/[^/]+|var/[^/]+|home/[^/]+|root/.*|etc/(ssl|pki)(/.*)?|etc/kubernetes(/pki(/etcd)?)?|var/lib/kubelet(/pki)?|srv/kubernetes|var/lib/rancher/[^/]+/(agent|server(/.*)?))$`)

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
			if edits = append(edits, replace(child(host, "path"), dir)); kind != nil && kind.Value != "" {
				edits = append(edits, replace(kind, cmp.Or(map[string]string{"FileOrCreate": "DirectoryOrCreate"}[kind.Value], "Directory")))
			}
		}
	}
	for _, member := range f.group(m) {
		more, obstacle := f.moveMount(member)
		if edits = append(edits, more...); obstacle != "" {
			return what, nil, obstacle
		}
	}
	if slices.ContainsFunc(edits, func(e edit) bool { return !e.isPossible(f.Node) }) {
		return what, nil, "it is written with anchors or in a form that cannot be edited in place"
	}
	return what, edits, ""
}

func (f fixer) moveMount(m *mount) (edits []edit, obstacle string) {
	dir, name := path.Dir(m.destination), path.Base(m.destination)
	if own := cmp.Or(m.subPath, path.Base(m.source())); own != name || text(m.node, "subPathExpr") != "" {
		return nil, "the file would then be called " + own + ", not " + name
	}
	for _, other := range m.container.mounts {
		sameFiles := other.volume == m.volume || m.hostPath() != nil && path.Dir(other.source()) == path.Dir(m.source())
		switch {
		case other == m || !mounts.Within(other.destination, dir):
		case other.destination == dir && other.source() != "" && other.source() == path.Dir(m.source()), sameFiles && f.done[other] && path.Dir(other.destination) == dir:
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
		if names = slices.DeleteFunc(names, func(other string) bool { return other == name }); len(names) > 0 {
			return nil, "it would hide " + path.Join(dir, names[0]) + " of the image"
		}
	} else if isState := mounts.Within(dir, "/var/lib") || mounts.Within(mounts.Canonical(dir), "/run"); broadDirs.MatchString(mounts.Canonical(dir)) && !looksDedicated(dir) ||
		!isState && !looksDedicated(dir) && dir != path.Dir(m.source()) {
		return nil, "it may hide the image's files in " + dir + "; --images would tell"
	}
	if m.subPath != "" {
		edits = append(edits, removeKey(m.node, "subPath"))
	}
	return append(edits, replace(child(m.node, "mountPath"), dir)), ""
}

var dedicatedDir = regexp.MustCompile(`/(tls|certs?|secrets?|creds|credentials|kubeconfig)$|^/host/`)

// looksDedicated is true for directories that exist only to be mounted over.
func looksDedicated(dir string) bool {
	return dedicatedDir.MatchString(dir) && !strings.HasPrefix(dir, "/etc/ssl") && !strings.HasPrefix(dir, "/etc/pki")
}
