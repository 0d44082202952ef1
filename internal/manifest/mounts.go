package manifest

import (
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
	credentialName = regexp.MustCompile(`(?i)(kubeconfig|\.(crt|cert|cer|pem|key|p12|jks)$|token$` +
		`|^(admin|kubelet|scheduler|controller-manager|kube-proxy)\.conf$)`)
	socketName = regexp.MustCompile(`\.(sock|socket)$`)
	configName = regexp.MustCompile(`\.(conf|cfg|ya?ml|json|toml)$`)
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
				problem.Severity = finding.Note
				problem.Evidence = append(problem.Evidence, "this pod is short-lived, or is replaced when its files change")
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
			Rule:     finding.MountType,
			Severity: finding.Warning,
			Message:  source + " may be created as a directory on a fresh node, which breaks legacy iptables",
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
		kind, name = "ConfigMap", text(child(m.volume, "configMap"), "name")
		if !credentialName.MatchString(path.Base(m.subPath)) {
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
