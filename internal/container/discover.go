package container

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// discover returns one container for each mount namespace, from the source that
// knows most of it. What cannot be asked goes to unseen.
func (s *Scanner) discover(ctx context.Context, host *rootfs.Root, unseen func(subject string, err error)) []*Container {
	var hostNamespace string
	if first, err := host.Lstat("/proc/1/ns/mnt"); err == nil {
		hostNamespace = first.Link
	}
	seen, hidden := map[string]bool{}, 0
	containers := slices.DeleteFunc(append(s.askRuntimes(ctx, host, unseen), listProcesses(host)...), func(c *Container) bool {
		namespace, err := host.Lstat(c.proc("ns/mnt"))
		switch {
		case err != nil:
			if !rootfs.IsAbsent(err) && host.Text(c.proc("mountinfo")) != host.Text("/proc/1/mountinfo") {
				hidden++
			}
			return true
		case namespace.Link == hostNamespace:
			// A runtime names such a process for a container in a virtual machine.
			return c.runtime == nil
		}
		known := seen[namespace.Link]
		seen[namespace.Link] = true
		return known && c.runtime == nil
	})
	if hidden > 0 {
		unseen("/proc", fmt.Errorf("%d processes with mounts of their own may not be inspected", hidden))
	}
	return containers
}

func (s *Scanner) askRuntimes(ctx context.Context, host *rootfs.Root, unseen func(subject string, err error)) []*Container {
	var containers []*Container
	asked := map[string]bool{}
	for _, name := range s.Sockets {
		socket, err := host.Stat(strings.TrimPrefix(name, "unix://"))
		if rootfs.IsAbsent(err) || asked[socket.Path] || err == nil && socket.Mode.Type() != fs.ModeSocket {
			continue
		}
		var runtime cri.RuntimeServiceClient
		var listed []*Container
		asked[socket.Path] = true
		if err == nil {
			runtime, err = s.dial(socket)
		}
		if err == nil {
			listed, err = listCRI(ctx, runtime, &cri.ContainerFilter{})
		}
		for _, c := range listed {
			// One runtime may answer on two sockets.
			if !slices.ContainsFunc(containers, func(other *Container) bool { return other.id == c.id }) {
				containers = append(containers, c)
			}
		}
		if err != nil {
			unseen(name, err)
		}
	}
	return containers
}

// listProcesses returns the containers that have records, and then every process, oldest first.
func listProcesses(host *rootfs.Root) []*Container {
	var recorded, others []*Container
	// Containers can outlive their daemon.
	dataRoots := map[string]bool{dockerDataRoot(host, nil): true}
	names, _ := host.ReadDir("/proc")
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		switch args := arguments(host, name); {
		case path.Base(args[0]) == "conmon":
			if c := conmonContainer(host, args); c != nil {
				recorded = append(recorded, c)
			}
		case args[0] != "":
			if path.Base(args[0]) == "dockerd" {
				dataRoots[dockerDataRoot(host, args)] = true
			}
			others = append(others, &Container{Name: fmt.Sprintf("process %d (%s)", pid, host.Text("/proc/"+name+"/comm")), PID: pid})
		}
	}
	slices.SortFunc(others, func(a, b *Container) int { return a.PID - b.PID })
	for dataRoot := range dataRoots {
		recorded = append(recorded, listDocker(host, dataRoot)...)
	}
	return append(recorded, others...)
}
