package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Pod is the part of a pod that says whether its containers are restarted.
type Pod struct {
	Metadata struct {
		Name              string
		DeletionTimestamp string `yaml:"-"`
	}
	Spec struct {
		RestartPolicy  string          `yaml:"restartPolicy"`
		Containers     []containerSpec `yaml:"containers"`
		InitContainers []containerSpec `yaml:"initContainers"`
		// A static pod has none.
		EphemeralContainers []containerSpec `yaml:"-"`
	}
}

type containerSpec struct {
	Name          string
	RestartPolicy string `yaml:"restartPolicy"`
}

func (p *Pod) policy(container string) string {
	if slices.ContainsFunc(p.Spec.EphemeralContainers, func(c containerSpec) bool { return c.Name == container }) {
		return "that of an ephemeral container"
	}
	for _, c := range p.Spec.InitContainers {
		if c.Name == container {
			return cmp.Or(c.RestartPolicy, "that of an init container")
		}
	}
	for _, c := range p.Spec.Containers {
		if c.Name == container && c.RestartPolicy != "" {
			return c.RestartPolicy
		}
	}
	return cmp.Or(p.Spec.RestartPolicy, "Always")
}

// Restarter has the kubelet restart containers.
type Restarter struct {
	*Scanner
	// StaticPodDir holds the static pods' manifests.
	StaticPodDir string
	// GetPod asks the API server, since CRI does not know a pod's restart policy.
	GetPod func(ctx context.Context, namespace, name string) (*Pod, error)
}

// Obstacle says why a container is best left alone, or returns nil.
func (r *Restarter) Obstacle(ctx context.Context, stale Stale) error {
	switch {
	case stale.runtime == nil || stale.Pod == "":
		return errors.New("no kubelet would bring it back")
	case stale.SourceGone:
		return errors.New("the source of its mount is gone")
	}
	pod, err := r.findPod(ctx, stale.Container)
	if err != nil {
		return fmt.Errorf("its restart policy is not known: %w", err)
	}
	if pod.Metadata.DeletionTimestamp != "" {
		return errors.New("its pod is being deleted")
	}
	if policy := pod.policy(stale.Name); policy != "Always" {
		return fmt.Errorf("its restart policy is %s", policy)
	}
	return nil
}

func (r *Restarter) findPod(ctx context.Context, c *Container) (*Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	sandbox, err := c.runtime.PodSandboxStatus(ctx, &cri.PodSandboxStatusRequest{PodSandboxId: c.sandboxID})
	if err != nil {
		return nil, err
	}
	host, err := rootfs.OpenDir(r.hostDir())
	if err != nil {
		return nil, err
	}
	var best *Pod
	for _, file := range host.Glob(r.StaticPodDir + "/[^.]*") {
		// A static pod is named after its manifest's pod and the node.
		var pod Pod
		isStatic := sandbox.GetStatus().GetAnnotations()["kubernetes.io/config.source"] == "file"
		matches := isStatic && yaml.Unmarshal([]byte(host.Text(file)), &pod) == nil && strings.HasPrefix(c.Pod, pod.Metadata.Name+"-")
		if matches && (best == nil || len(pod.Metadata.Name) > len(best.Metadata.Name)) {
			best = &pod
		}
	}
	if best != nil {
		return best, nil
	}
	pod, err := r.GetPod(ctx, c.Namespace, c.Pod)
	// The controllers that set these labels allow no policy but Always.
	if labels := sandbox.GetStatus().GetLabels(); err != nil && labels["controller-revision-hash"]+labels["pod-template-hash"] != "" {
		return &Pod{}, nil
	}
	return pod, err
}

// Restart stops a container, waits for its successor, and confirms its mounts.
func (r *Restarter) Restart(ctx context.Context, stale Stale, patience time.Duration) error {
	const defaultGraceSeconds = 30
	graceSeconds, err := strconv.ParseInt(stale.gracePeriod, 10, 32)
	if err != nil {
		graceSeconds = defaultGraceSeconds
	}
	tooLate := fmt.Errorf("the kubelet did not bring it back within %s", patience)
	ctx, cancel := context.WithTimeoutCause(ctx, patience+time.Duration(graceSeconds)*time.Second, tooLate)
	defer cancel()
	if _, err := stale.runtime.StopContainer(ctx, &cri.StopContainerRequest{ContainerId: stale.id, Timeout: graceSeconds}); err != nil {
		return err
	}
	for {
		running, _ := listCRI(ctx, stale.runtime, &cri.ContainerFilter{LabelSelector: map[string]string{
			"io.kubernetes.pod.namespace": stale.Namespace, "io.kubernetes.pod.name": stale.Pod, "io.kubernetes.container.name": stale.Name,
		}})
		if len(running) > 0 && running[0].id != stale.id {
			if v := r.inspectInTime(ctx, running[0]); len(v.stale.Paths) > 0 {
				return fmt.Errorf("it is back, but %s is still stale", strings.Join(v.stale.Paths, ", "))
			} else if v.root != nil {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(300 * time.Millisecond):
		}
	}
}
