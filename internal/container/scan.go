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

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/preflight"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// Scanner scans one node, again and again if need be.
type Scanner struct {
	// Root is the directory that holds the host's root.
	Root string
	// Sockets are the CRI sockets to try, below Root.
	Sockets []string
	// Node is what the containers' tools are compared with.
	Node *preflight.Node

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
			Rule:     finding.NotInspected,
			Severity: finding.Unknown,
			Target:   summary,
			Subject:  subject,
			Message:  fmt.Sprintf("%s: %v", subject, err),
			Fix:      "run kubeneeds as root in the host's PID namespace; with kubectl debug, use --profile=sysadmin",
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
	checkers := make([]*verify.Checker, len(views))
	var peers []*verify.Checker
	for i, v := range views {
		checkers[i] = v.checkPrograms(s.Node.Checker, programs)
		if len(checkers[i].Running) > 0 && v.sharesNamespace("net") {
			peers = append(peers, checkers[i])
		}
	}
	s.Node.CheckPeers(peers...)
	for i, v := range views {
		scan.add(v, checkers[i])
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
	target.Checked += v.checked
	if len(findings) == 0 {
		scan.Targets[0].Checked += target.Checked
	} else {
		scan.Targets = append(scan.Targets, target)
		scan.Findings = append(scan.Findings, findings...)
	}
	scan.Certificates = append(scan.Certificates, v.certificates...)
	if len(v.stale.Paths) > 0 {
		scan.Stale = append(scan.Stale, v.stale)
	}
}
