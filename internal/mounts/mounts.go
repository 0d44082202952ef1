// Package mounts holds the rules about a container's host mounts that are the
// same for a running container and for a manifest.
package mounts

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Mount is a host path in a container.
type Mount struct {
	Source, Destination string
	// Propagation is as in a pod: "", "None", "HostToContainer" or "Bidirectional".
	Propagation string
	// Line is where a manifest declares it.
	Line int
}

// LockFile is the lock of legacy iptables, which must be a file.
const LockFile = "/run/xtables.lock"

// Canonical takes /var/run for /run, and /usr/lib/modules for /lib/modules.
func Canonical(name string) string {
	name = path.Clean("/" + name)
	if Within(name, "/var/run") {
		return name[len("/var"):]
	} else if Within(name, "/usr/lib/modules") {
		return name[len("/usr"):]
	}
	return name
}

// Within reports whether name is dir or lies below it.
func Within(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// CheckPropagation finds the mounts below which others will be made.
func CheckPropagation(all []Mount) []finding.Finding {
	var findings []finding.Finding
	isShared := func(m Mount) bool { return m.Propagation == "Bidirectional" }
	isVolumeDir := func(m Mount) bool {
		source := Canonical(m.Source)
		return strings.HasSuffix(source, "/kubelet/pods") || strings.HasSuffix(source, "/kubelet/plugins") ||
			strings.Contains(source, "/kubelet/plugins/kubernetes.io")
	}
	mountsVolumes := slices.ContainsFunc(all, func(m Mount) bool { return isVolumeDir(m) && isShared(m) })
	for _, m := range all {
		f := finding.Finding{Rule: finding.MountPropagation, Severity: finding.Warning, Subject: m.Destination, Line: m.Line}
		switch {
		case Canonical(m.Source) == "/run/netns" && !isShared(m) && m.Propagation != "HostToContainer":
			f.Message = m.Destination + " will not show the network namespaces of pods that start later"
			f.Fix = "set mountPropagation: HostToContainer"
		case mountsVolumes && isVolumeDir(m) && !isShared(m):
			f.Message = "volumes mounted below " + m.Destination + " stay inside this container"
			f.Fix = "set mountPropagation: Bidirectional"
			f.Evidence = []string{"a CSI driver must share both its staging and its publishing directory with the kubelet"}
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

// MayUseLock reports whether a container's iptables can be the legacy one.
func MayUseLock(c *verify.Checker) bool {
	_, found := c.Loader.LookPath("iptables")
	return found && verify.IptablesBackend(c.Loader) != "nft"
}

// CheckNeeded finds the mounts that a container's components and tools need and lack.
func CheckNeeded(c *verify.Checker, all []Mount, hostNetwork bool) []finding.Finding {
	var findings []finding.Finding
	require := func(name string, severity finding.Severity, why []string) {
		covers := func(m Mount) bool { return Within(name, Canonical(m.Destination)) }
		if slices.ContainsFunc(all, covers) || slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Missing == name }) {
			return
		}
		kind := "Directory"
		if name == LockFile {
			kind = "FileOrCreate"
		}
		findings = append(findings, finding.Finding{
			Rule: finding.MissingMount, Severity: severity, Subject: name, Missing: name, Evidence: why,
			Message: "the host's " + name + " is not mounted", Fix: fmt.Sprintf("add a hostPath volume for %s, of type %s", name, kind),
		})
	}
	for _, component := range c.Running {
		for _, need := range component.NeedsIn(component.Mode) {
			if need.Kind == catalog.Mount && (need.Name() != LockFile || MayUseLock(c)) {
				require(need.Name(), need.Severity.Level(), need.Reasons(component.Title()))
			}
		}
	}
	if hostNetwork && verify.IptablesBackend(c.Loader) == "legacy" {
		require(LockFile, finding.Warning, []string{"legacy iptables in the host's network must share this lock, or concurrent updates lose rules"})
	}
	return findings
}
