package container

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

const callTimeout = 10 * time.Second

// Container is a running container.
type Container struct {
	// Namespace and Pod are empty outside Kubernetes.
	Namespace, Pod, Name string
	PID                  int
	// Mounts is nil if only /proc knows the container.
	Mounts []mounts.Mount

	id, sandboxID string
	runtime       cri.RuntimeServiceClient
}

func (c *Container) String() string {
	if c.Pod == "" {
		return c.Name
	}
	return fmt.Sprintf("pod %s/%s, container %s", c.Namespace, c.Pod, c.Name)
}

func (c *Container) proc(name string) string { return "/proc/" + strconv.Itoa(c.PID) + "/" + name }

func (c *Container) setNames(labels map[string]string, fallback string) {
	c.Namespace, c.Pod = labels["io.kubernetes.pod.namespace"], labels["io.kubernetes.pod.name"]
	c.Name = cmp.Or(labels["io.kubernetes.container.name"], fallback)
}

var propagations = map[cri.MountPropagation]string{
	cri.MountPropagation_PROPAGATION_HOST_TO_CONTAINER: "HostToContainer", cri.MountPropagation_PROPAGATION_BIDIRECTIONAL: "Bidirectional",
}

func (s *Scanner) dial(socket rootfs.Entry) (cri.RuntimeServiceClient, error) {
	const maxMessageSize = 64 << 20
	connection, ok := s.connections[socket.Path]
	if !ok {
		var err error
		connection, err = grpc.NewClient("unix:"+socket.HostPath(), grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageSize)))
		if err != nil {
			return nil, err
		}
		s.connections[socket.Path] = connection
	}
	return cri.NewRuntimeServiceClient(connection), nil
}

func listCRI(ctx context.Context, runtime cri.RuntimeServiceClient, filter *cri.ContainerFilter) ([]*Container, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	filter.State = &cri.ContainerStateValue{State: cri.ContainerState_CONTAINER_RUNNING}
	list, err := runtime.ListContainers(ctx, &cri.ListContainersRequest{Filter: filter})
	if status.Code(err) == codes.Unimplemented { // Docker's containerd has CRI turned off
		return nil, nil
	} else if err != nil {
		return nil, errors.New(status.Convert(err).Message())
	}
	var containers []*Container
	for _, listed := range list.GetContainers() {
		details, err := runtime.ContainerStatus(ctx, &cri.ContainerStatusRequest{ContainerId: listed.GetId(), Verbose: true})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		var info struct{ PID int }
		if err != nil || json.Unmarshal([]byte(details.GetInfo()["info"]), &info) != nil || info.PID == 0 {
			continue // it has just exited
		}
		c := &Container{PID: info.PID, Mounts: []mounts.Mount{}, id: listed.GetId(), sandboxID: listed.GetPodSandboxId(), runtime: runtime}
		c.setNames(listed.GetLabels(), listed.GetMetadata().GetName())
		for _, m := range details.GetStatus().GetMounts() {
			c.Mounts = append(c.Mounts, mounts.Mount{Source: m.GetHostPath(), Destination: m.GetContainerPath(), Propagation: propagations[m.GetPropagation()]})
		}
		containers = append(containers, c)
	}
	return containers, nil
}

func readJSON[T any](root *rootfs.Root, name string) (value T, ok bool) {
	content, err := root.ReadFile(name)
	return value, err == nil && json.Unmarshal(content, &value) == nil
}

func propagationOf(options ...string) string {
	switch text := strings.Join(options, ","); {
	case strings.Contains(text, "shared"):
		return "Bidirectional"
	case strings.Contains(text, "slave"):
		return "HostToContainer"
	}
	return ""
}

func listDocker(host *rootfs.Root) []*Container {
	type record struct {
		ID, Name string
		State    struct {
			Running bool
			PID     int
		}
		Config      struct{ Labels map[string]string }
		MountPoints map[string]struct{ Type, Source, Destination, Propagation string }
	}
	daemon, _ := readJSON[struct {
		DataRoot string `json:"data-root"`
	}](host, "/etc/docker/daemon.json")
	var containers []*Container
	for _, file := range host.Glob(cmp.Or(daemon.DataRoot, "/var/lib/docker") + "/containers/*/config.v2.json") {
		r, _ := readJSON[record](host, file)
		c := &Container{PID: r.State.PID, Mounts: []mounts.Mount{}}
		// A record can outlive its daemon, and its PID then be another's.
		if !r.State.Running || !strings.Contains(host.Text(c.proc("cgroup"))+host.Text(c.proc("mountinfo")), r.ID) {
			continue
		}
		c.setNames(r.Config.Labels, "Docker container "+strings.TrimPrefix(r.Name, "/"))
		for _, m := range r.MountPoints {
			if m.Type == "bind" {
				c.Mounts = append(c.Mounts, mounts.Mount{Source: m.Source, Destination: m.Destination, Propagation: propagationOf(m.Propagation)})
			}
		}
		containers = append(containers, c)
	}
	return containers
}

func arguments(host *rootfs.Root, pid string) []string {
	return strings.Split(strings.TrimRight(host.Text("/proc/"+pid+"/cmdline"), "\x00"), "\x00")
}

// podmanContainer reads the OCI bundle that a conmon process names.
func podmanContainer(host *rootfs.Root, conmon []string) *Container {
	flag := func(name string) string {
		value, _ := verify.FlagValue(conmon, name)
		return value
	}
	spec, ok := readJSON[struct {
		Mounts []struct {
			Type, Source, Destination string
			Options                   []string
		}
	}](host, flag("-b")+"/config.json")
	pid, err := strconv.Atoi(host.Text(flag("-p")))
	if !ok || err != nil {
		return nil
	}
	c := &Container{Name: "Podman container " + flag("-n"), PID: pid, Mounts: []mounts.Mount{}}
	for _, m := range spec.Mounts {
		// Podman's own files, such as /etc/hosts, lie in its user data.
		if m.Type == "bind" && !strings.Contains(m.Source, "/userdata/") {
			c.Mounts = append(c.Mounts, mounts.Mount{Source: m.Source, Destination: m.Destination, Propagation: propagationOf(m.Options...)})
		}
	}
	return c
}

// discover returns one container for each mount namespace, from the source that
// knows most of it. What cannot be asked goes to unseen.
func (s *Scanner) discover(ctx context.Context, host *rootfs.Root, unseen func(subject string, err error)) []*Container {
	var candidates []*Container
	asked := map[string]bool{}
	for _, name := range s.Sockets {
		socket, err := host.Stat(strings.TrimPrefix(name, "unix://"))
		if rootfs.IsAbsent(err) || asked[socket.Path] || err == nil && socket.Mode.Type() != fs.ModeSocket {
			continue
		}
		var runtime cri.RuntimeServiceClient
		var listed []*Container
		if asked[socket.Path] = true; err == nil {
			runtime, err = s.dial(socket)
		}
		if err == nil {
			listed, err = listCRI(ctx, runtime, &cri.ContainerFilter{})
		}
		if candidates = append(candidates, listed...); err != nil {
			unseen(name, err)
		}
	}
	candidates = append(candidates, listDocker(host)...)
	names, _ := host.ReadDir("/proc")
	var others []*Container
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		args := arguments(host, name)
		if path.Base(args[0]) == "conmon" {
			candidates = append(candidates, podmanContainer(host, args))
		} else if args[0] != "" {
			others = append(others, &Container{Name: fmt.Sprintf("process %d (%s)", pid, host.Text("/proc/"+name+"/comm")), PID: pid})
		}
	}
	slices.SortFunc(others, func(a, b *Container) int { return a.PID - b.PID })
	first, _ := host.Lstat("/proc/1/ns/mnt")
	seen, hidden := map[string]bool{}, 0
	if first.File != nil {
		seen[first.Link] = true
	}
	containers := slices.DeleteFunc(append(candidates, others...), func(c *Container) bool {
		if c == nil {
			return true
		}
		namespace, err := host.Lstat(c.proc("ns/mnt"))
		if err != nil {
			if !rootfs.IsAbsent(err) && host.Text(c.proc("mountinfo")) != host.Text("/proc/1/mountinfo") {
				hidden++
			}
			return true
		}
		known := seen[namespace.Link]
		seen[namespace.Link] = true
		return known
	})
	if hidden > 0 {
		unseen("/proc", fmt.Errorf("%d processes with mounts of their own may not be inspected", hidden))
	}
	return containers
}
