package container

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// view is one container under inspection.
type view struct {
	*Container
	hostDir string
	// root is nil if the container could not be entered.
	host, root *rootfs.Root
	// table and hostTable are the mounts of the container and of the host.
	table     []mountRecord
	hostTable func() []mountRecord
	now       time.Time

	checked      int
	findings     []finding.Finding
	certificates []Certificate
	stale        Stale
}

func (v *view) rootDir() string { return filepath.Join(v.hostDir, v.proc("root")) }

func (v *view) hasExited() bool {
	_, err := os.Readlink(v.rootDir())
	return os.IsNotExist(err)
}

func (v *view) unseen(subject, message string) {
	v.findings = append(v.findings, finding.Finding{
		Rule:     finding.NotInspected,
		Severity: finding.Unknown,
		Subject:  subject,
		Message:  message,
		Fix:      "run kubeneeds as root, or try again",
	})
}

// inspectInTime gives up on a container whose file system does not answer.
func (s *Scanner) inspectInTime(ctx context.Context, c *Container) *view {
	done := make(chan *view, 1)
	go func() { done <- s.inspect(c) }()
	late := &view{Container: c, hostDir: s.hostDir()}
	select {
	case v := <-done:
		return v
	case <-time.After(callTimeout):
		late.unseen("/", "its mounts did not answer within "+callTimeout.String())
	case <-ctx.Done():
	}
	return late
}

func (s *Scanner) inspect(c *Container) *view {
	v := &view{Container: c, hostDir: s.hostDir(), now: time.Now(), stale: Stale{Container: c}}
	host, hostErr := rootfs.OpenDir(v.hostDir)
	root, err := rootfs.OpenDir(v.rootDir())
	if err := cmp.Or(hostErr, err); err != nil {
		v.unseen("/", "its root cannot be read: "+err.Error())
		return v
	}
	v.host, v.root, v.table = host, root, mountTable(host.Text(c.proc("mountinfo")))
	v.hostTable = sync.OnceValue(func() []mountRecord { return mountTable(host.Text("/proc/1/mountinfo")) })
	declared := c.Mounts
	if declared == nil {
		declared = v.deletedMounts()
	} else if v.isSandboxed() {
		v.root = nil
		v.findings = append(v.findings, finding.Finding{
			Rule: finding.NotInspected, Severity: finding.Unknown, Subject: "/", Fix: "compare the files from inside, as with kubectl exec",
			Message: "its process has none of its mounts, as in a sandbox such as gVisor or Kata, so the host cannot see what it reads",
		})
		return v
	}
	for _, m := range declared {
		v.checkMount(m)
	}
	v.checkPropagation()
	return v
}

// isSandboxed reports whether the process is not where the container's mounts
// were made. Its files would then be taken for the container's.
func (v *view) isSandboxed() bool {
	if v.runtime == nil || len(v.table) == 0 {
		return false
	}
	return v.sharesNamespace("mnt") || len(v.Mounts) > 0 && !slices.ContainsFunc(v.Mounts, func(m mounts.Mount) bool {
		_, mounted := v.recordOf(m)
		return mounted
	})
}

func (v *view) sharesNamespace(kind string) bool {
	own, ownErr := v.host.Lstat(v.proc("ns/" + kind))
	first, firstErr := v.host.Lstat("/proc/1/ns/" + kind)
	return ownErr == nil && firstErr == nil && own.Link == first.Link
}
