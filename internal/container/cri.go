package container

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubeneeds/kubeneeds/internal/mounts"
	"github.com/kubeneeds/kubeneeds/internal/render"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

const callTimeout = 10 * time.Second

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

// listCRI returns the running containers. If some could not be described, it
// returns the rest along with an error.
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
	var undescribed []string
	for _, listed := range list.GetContainers() {
		details, err := runtime.ContainerStatus(ctx, &cri.ContainerStatusRequest{ContainerId: listed.GetId(), Verbose: true})
		if ctx.Err() != nil {
			return containers, ctx.Err()
		}
		var info struct{ PID int }
		if status.Code(err) == codes.NotFound || err == nil && details.GetStatus().GetState() != cri.ContainerState_CONTAINER_RUNNING {
			continue // it has just exited
		}
		if err != nil || json.Unmarshal([]byte(details.GetInfo()["info"]), &info) != nil || info.PID == 0 {
			undescribed = append(undescribed, listed.GetMetadata().GetName())
			continue
		}
		c := &Container{PID: info.PID, Mounts: []mounts.Mount{}, id: listed.GetId(), sandboxID: listed.GetPodSandboxId(), runtime: runtime}
		c.gracePeriod = listed.GetAnnotations()["io.kubernetes.pod.terminationGracePeriod"]
		c.setNames(listed.GetLabels(), listed.GetMetadata().GetName())
		for _, m := range details.GetStatus().GetMounts() {
			c.Mounts = append(c.Mounts, mounts.Mount{
				Source:      m.GetHostPath(),
				Destination: m.GetContainerPath(),
				Propagation: propagations[m.GetPropagation()],
			})
		}
		containers = append(containers, c)
	}
	if len(undescribed) > 0 {
		count := render.Count(len(undescribed), "running container")
		return containers, fmt.Errorf("the runtime names no process for %s, such as %s", count, undescribed[0])
	}
	return containers, nil
}
