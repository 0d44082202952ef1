// Package container looks at a node's running containers from the host. It runs
// nothing inside them.
package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Scanner scans one node, again and again if need be.
type Scanner struct {
	// Root is the directory that holds the host's root.
	Root string
	// Sockets are the CRI sockets to try, below Root.
	Sockets []string
	Catalog *catalog.Catalog

	connections map[string]*grpc.ClientConn
}

// Close ends the connections to the runtimes.
func (s *Scanner) Close() {
	for _, connection := range s.connections {
		_ = connection.Close()
	}
}

// Scan is what one pass found.
type Scan struct {
	// Containers counts those that a runtime knows.
	Containers int
	// Targets holds a summary, and then each container that has findings.
	Targets  []finding.Target
	Findings []finding.Finding
	// Certificates are those that containers really see.
	Certificates []Certificate
	Stale        []Stale
}

// Stale is a container with stale mounts.
type Stale struct {
	*Container
	Paths []string
	// SourceGone is set if a restart would find nothing to mount.
	SourceGone bool
}

// hostDir prefers the view of the host's first process, which has the mounts
// that were made after Root was.
func (s *Scanner) hostDir() string {
	dir := cmp.Or(s.Root, "/")
	own, _ := os.Stat(dir)
	view := filepath.Join(dir, "proc", "1", "root")
	if first, err := os.Stat(view); err == nil && own != nil && dir != "/" && os.SameFile(own, first) {
		return view
	}
	return dir
}

// Scan looks at every container.
func (s *Scanner) Scan(ctx context.Context) (*Scan, error) {
	const summary, parallel = "containers", 4
	host, err := rootfs.OpenDir(s.hostDir())
	if err != nil {
		return nil, err
	}
	if s.connections == nil {
		s.connections = map[string]*grpc.ClientConn{}
	}
	scan := &Scan{Targets: []finding.Target{{Name: summary}}}
	unseen := func(subject string, err error) {
		scan.Findings = append(scan.Findings, finding.Finding{
			Rule: finding.NotInspected, Severity: finding.Unknown, Target: summary, Subject: subject, Message: fmt.Sprintf("%s: %v", subject, err),
			Fix: "run kubeneeds as root in the host's PID namespace; with kubectl debug, use --profile=sysadmin",
		})
	}
	if !host.Exists("/proc/1") {
		unseen("/proc", errors.New("no process can be seen"))
	}
	containers := s.discover(ctx, host, unseen)
	views := make([]*view, len(containers))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, c := range containers {
		group.Go(func() error {
			views[i] = s.inspectInTime(ctx, c)
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	slices.SortStableFunc(views, func(a, b *view) int { return cmp.Compare(a.String(), b.String()) })
	programs := rootfs.Cache{}
	for _, v := range views {
		scan.add(v, v.checkPrograms(s.Catalog, programs))
	}
	scan.Targets[0].Facts = []finding.Fact{{Name: "running", Value: fmt.Sprint(scan.Containers)}}
	return scan, nil
}

func (scan *Scan) add(v *view, c *verify.Checker) {
	for _, f := range v.findings {
		c.Add(f)
	}
	target, findings := c.Result()
	// What is read from a container while it exits is not to be trusted.
	if v.hasExited() {
		return
	}
	if v.Mounts != nil {
		scan.Containers++
	}
	if target.Checked += v.checked; len(findings) == 0 {
		scan.Targets[0].Checked += target.Checked
	} else {
		scan.Targets, scan.Findings = append(scan.Targets, target), append(scan.Findings, findings...)
	}
	if scan.Certificates = append(scan.Certificates, v.certificates...); len(v.stale.Paths) > 0 {
		scan.Stale = append(scan.Stale, v.stale)
	}
}

// view is one container under inspection.
type view struct {
	*Container
	hostDir string
	// host and root are nil if the container could not be entered.
	host, root *rootfs.Root
	now        time.Time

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
	v.findings = append(v.findings, finding.Finding{Rule: finding.NotInspected, Severity: finding.Unknown, Subject: subject, Message: message, Fix: "run kubeneeds as root, or try again"})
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
	v.host, v.root = host, root
	declared := c.Mounts
	if declared == nil {
		declared = v.deletedMounts()
	}
	for _, m := range declared {
		v.checkMount(m)
	}
	v.findings = append(v.findings, mounts.CheckPropagation(c.Mounts)...)
	return v
}

// checkPrograms judges a node component's tools in the container's live root.
func (v *view) checkPrograms(known *catalog.Catalog, cache rootfs.Cache) *verify.Checker {
	mend := func(program string) string {
		return "remove the mount that hides it, or mend the image: kubeneeds bundle " + shellword.Quote(program) + " --onto <the image> --to <a new image>"
	}
	none := verify.New(v.String(), loader.New(rootfs.Empty(), loader.Env{}), known, mend)
	if v.root == nil || v.Mounts == nil {
		return none
	}
	root, err := cache.OpenDir(v.rootDir())
	if err != nil {
		return none
	}
	env := loader.Env{Vars: strings.Split(v.host.Text(v.proc("environ")), "\x00"), Where: "in the container"}
	c := verify.New(v.String(), loader.New(root, env), known, mend)
	pid := fmt.Sprint(v.PID)
	for _, process := range append([]string{pid}, v.children()...) {
		args := arguments(v.host, process)
		exe, err := v.host.Lstat("/proc/" + process + "/exe")
		if err != nil {
			continue
		}
		// A script is its interpreter's first argument.
		for _, command := range [][]string{append([]string{exe.Link}, args[1:]...), args[1:]} {
			if entry, err := root.Stat(cmp.Or(command[:min(1, len(command))]...)); err == nil && entry.Mode.IsRegular() && len(verify.Components(known, root, entry)) > 0 {
				c.Require(c.Loader, verify.Command(command, "the container runs it"))
			}
		}
	}
	if c.CheckComponents(verify.Choices{}, false); len(c.Running) > 0 {
		c.SurveyPath()
		v.findings = append(v.findings, mounts.CheckNeeded(c, v.Mounts, false)...)
	}
	v.checkLock(c)
	return c
}

// children are what a launcher such as go-runner has started, from any thread.
func (v *view) children() []string {
	const most = 16
	var pids []string
	for _, list := range v.host.Glob(v.proc("task/*/children")) {
		pids = append(pids, strings.Fields(v.host.Text(list))...)
	}
	return pids[:min(len(pids), most)]
}

func (v *view) checkLock(c *verify.Checker) {
	for _, m := range v.Mounts {
		if entry, err := v.root.Stat(m.Destination); err != nil || !entry.Mode.IsDir() || mounts.Canonical(m.Source) != mounts.LockFile {
			continue
		}
		f := finding.Finding{
			Rule: finding.MountType, Severity: finding.Warning, Subject: m.Destination, Message: m.Source + " is a directory, and legacy iptables needs a file there",
			Evidence: []string{"the nft backend takes no lock, so this container is not harmed; a pod that asks for a file there will not start"},
			Fix:      "give the volume type FileOrCreate, remove the directory on the host, and restart the pods that mount it",
		}
		if mounts.MayUseLock(c) {
			f.Severity, f.Evidence = finding.Error, nil
		}
		c.Add(f)
	}
}
