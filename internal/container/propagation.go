package container

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
)

// checkPropagation judges the declared propagation, and makes an error of a risk
// that the two mount tables show to have come true.
func (v *view) checkPropagation() {
	risks := mounts.CheckPropagation(v.Mounts)
	for _, m := range v.Mounts {
		record, mounted := v.recordOf(m)
		i := slices.IndexFunc(risks, func(f finding.Finding) bool { return f.Subject == m.Destination })
		switch {
		case !mounted:
		case i >= 0:
			if proof := v.unsharedMount(m, record); proof != "" {
				risks[i].Severity = finding.Error
				risks[i].Evidence = append(risks[i].Evidence, proof)
			}
		case m.Propagation == "Bidirectional" && !record.sends, m.Propagation == "HostToContainer" && !record.receives:
			// Only a directory has mounts below it.
			if entry, _ := v.root.Stat(record.point); entry.File != nil && entry.Mode.IsDir() {
				risks = append(risks, finding.Finding{
					Rule:     finding.MountPropagation,
					Severity: finding.Warning,
					Subject:  m.Destination,
					Message:  fmt.Sprintf("%s is declared %s, but the kernel does not propagate mounts that way", m.Destination, m.Propagation),
					Fix:      "make " + m.Source + " a shared mount where the container runtime runs (mount --make-rshared), and restart the container",
				})
			}
		}
	}
	v.findings = append(v.findings, risks...)
}

// unsharedMount words a mount below m that only one side has, or returns "".
func (v *view) unsharedMount(m mounts.Mount, record mountRecord) string {
	source, err := v.host.Stat(m.Source)
	if err != nil || len(v.hostTable()) == 0 {
		return ""
	}
	inside := mountsBelow(v.table, record.point)
	outside := mountsBelow(v.hostTable(), source.Path)
	for _, name := range outside {
		if !record.receives && !slices.Contains(inside, name) && mounts.Canonical(m.Source) == "/run/netns" {
			return "the host has a mount at " + source.Path + name + ", which the container does not see"
		}
	}
	for _, name := range inside {
		isDeclared := slices.ContainsFunc(v.Mounts, func(other mounts.Mount) bool {
			return other != m && mounts.Within(other.Destination, m.Destination) && mounts.Within(m.Destination+name, other.Destination)
		})
		// A copy of a mount that the host has since removed proves nothing, and goes with its directory.
		if !slices.Contains(outside, name) && !isDeclared && v.host.Exists(source.Path+name) {
			return "the container has a mount at " + record.point + name + ", which the host does not see"
		}
	}
	return ""
}

// mountsBelow returns the mount points below dir, each from its leading slash.
func mountsBelow(table []mountRecord, dir string) []string {
	var names []string
	for _, record := range table {
		if name, ok := strings.CutPrefix(record.point, dir); ok && strings.HasPrefix(name, "/") {
			names = append(names, name)
		}
	}
	return names
}
