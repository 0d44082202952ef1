package container

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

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
	f := finding.Finding{
		Rule:     finding.StaleMount,
		Severity: finding.Error,
		Subject:  m.Destination,
		Evidence: []string{"the container holds " + describeInode(held)},
	}
	switch {
	case err != nil:
		v.stale.SourceGone = true
		f.Message = fmt.Sprintf("%s is stale: %s is gone from the host", m.Destination, source)
		f.Fix = "restore " + source + ", then restart the container"
	case held == nil || os.SameFile(held, statOf(outside)):
		v.checkCredentials(m.Destination, inside)
		return
	default:
		var problem string
		f.Severity, problem = v.compare(inside, outside)
		f.Message = fmt.Sprintf("%s is stale: %s", m.Destination, problem)
		f.Evidence = append(f.Evidence, fmt.Sprintf("the host's %s is %s", source, describeInode(statOf(outside))))
		f.Fix = v.staleFix(isSubPath, inside.Mode.IsDir())
	}
	f.Evidence = append(f.Evidence, v.compareCertificates(m.Destination, inside, outside)...)
	v.findings = append(v.findings, f)
	v.stale.Paths = append(v.stale.Paths, m.Destination)
}

// staleFix names kubeneeds' own remedies only for a pod, since they work through Kubernetes.
func (v *view) staleFix(isSubPath, isDir bool) string {
	restart, remount := "restart the container", "mount its directory"
	if v.Pod != "" {
		restart += ", as with kubeneeds containers --restart-stale"
		remount += ", as with kubeneeds manifest --fix"
	}
	if isSubPath {
		remount = "mount the whole volume, without subPath"
	} else if isDir {
		return restart
	}
	return restart + "; so that it does not recur, " + remount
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
