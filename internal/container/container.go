package container

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Container is a running container.
type Container struct {
	// Namespace and Pod are empty outside Kubernetes.
	Namespace, Pod, Name string
	PID                  int
	// Mounts is nil if only /proc knows the container.
	Mounts []mounts.Mount

	id, sandboxID string
	runtime       cri.RuntimeServiceClient
	// gracePeriod is its pod's, in seconds, as the kubelet recorded it.
	gracePeriod string
}

func (c *Container) String() string {
	if c.Pod == "" {
		return c.Name
	}
	return fmt.Sprintf("pod %s/%s, container %s", c.Namespace, c.Pod, c.Name)
}

func (c *Container) proc(name string) string { return "/proc/" + strconv.Itoa(c.PID) + "/" + name }

func (c *Container) setNames(labels map[string]string, fallback string) {
	c.Namespace = labels["io.kubernetes.pod.namespace"]
	c.Pod = labels["io.kubernetes.pod.name"]
	c.Name = cmp.Or(labels["io.kubernetes.container.name"], fallback)
}

func arguments(host *rootfs.Root, pid string) []string {
	return strings.Split(strings.TrimRight(host.Text("/proc/"+pid+"/cmdline"), "\x00"), "\x00")
}
