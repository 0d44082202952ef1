//go:build linux

package container_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/container"
	"github.com/kubeneeds/kubeneeds/internal/preflight"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// A fixture needs no root: a container's root is a folder of the fixture's
// /proc, or a link to the fixture's top, and a link stands in for a bind mount.

// runtime answers CRI for a list of containers.
type runtime struct {
	cri.UnimplementedRuntimeServiceServer

	mutex      sync.Mutex
	containers []*running
	// onStop stands in for the kubelet.
	onStop func(*running)
}

type running struct {
	name   string
	pid    int
	mounts []*cri.Mount
	// fault is the answer to a request for its status.
	fault error
}

func (c *running) id() string { return fmt.Sprint(c.name, c.pid) }

func (r *runtime) ListContainers(context.Context, *cri.ListContainersRequest) (*cri.ListContainersResponse, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var list cri.ListContainersResponse
	for _, c := range r.containers {
		list.Containers = append(list.Containers, &cri.Container{
			Id: c.id(), Metadata: &cri.ContainerMetadata{Name: c.name}, Labels: map[string]string{"io.kubernetes.pod.namespace": "ns", "io.kubernetes.pod.name": "p"},
		})
	}
	return &list, nil
}

func (r *runtime) find(id string) *running {
	return r.containers[slices.IndexFunc(r.containers, func(c *running) bool { return c.id() == id })]
}

func (r *runtime) ContainerStatus(_ context.Context, request *cri.ContainerStatusRequest) (*cri.ContainerStatusResponse, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	c := r.find(request.GetContainerId())
	return &cri.ContainerStatusResponse{
		Status: &cri.ContainerStatus{State: cri.ContainerState_CONTAINER_RUNNING, Mounts: c.mounts}, Info: map[string]string{"info": fmt.Sprintf(`{"pid": %d}`, c.pid)},
	}, c.fault
}

func (r *runtime) PodSandboxStatus(context.Context, *cri.PodSandboxStatusRequest) (*cri.PodSandboxStatusResponse, error) {
	return &cri.PodSandboxStatusResponse{}, nil
}

func (r *runtime) StopContainer(_ context.Context, request *cri.StopContainerRequest) (*cri.StopContainerResponse, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.onStop(r.find(request.GetContainerId()))
	return &cri.StopContainerResponse{}, nil
}

func listen(t *testing.T, name string) *net.UnixListener {
	t.Helper()
	listener := Must(net.ListenUnix("unix", &net.UnixAddr{Name: name}))
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// scanner writes a node, and serves its containers on a socket in it.
func scanner(t *testing.T, files Tree, r *runtime) *container.Scanner {
	t.Helper()
	// A test's own directory can be too long a name for a socket.
	dir := Must(os.MkdirTemp("", "node"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	Node().With(process(1, "1 0 8:1 / / rw shared:1 - ext4 sda rw"), files).Write(dir)
	server := grpc.NewServer()
	cri.RegisterRuntimeServiceServer(server, r)
	go server.Serve(listen(t, dir+"/cri.sock")) //nolint:errcheck // it ends with the test
	t.Cleanup(server.Stop)
	catalog := TempFile(t, "c.yaml", "{schemaVersion: 1, components: [{name: sets, detect: {script: [as-sets]}, needs: [{name: ipset, why: w, without: w, source: s}]}]}")
	s := &container.Scanner{Root: dir, Sockets: []string{"unix:///cri.sock"}, Node: Must(preflight.Open(preflight.Options{Root: dir, Catalogs: []string{catalog}}))}
	t.Cleanup(s.Close)
	return s
}

func scan(t *testing.T, files Tree, containers ...*running) *container.Scan {
	t.Helper()
	return Must(scanner(t, files, &runtime{containers: containers}).Scan(t.Context()))
}

func brief(found *container.Scan) []string { return Brief(found.Findings, finding.Unknown) }

// process returns a process in the host's network, with a mount namespace of its own.
func process(pid int, mountinfo ...string) Tree {
	return Tree{
		"/root": Link("../.."), "/ns/mnt": Link(fmt.Sprint("mnt:", pid)), "/ns/net": Link("net:1"),
		"/cmdline": Text("app\x00"), "/comm": Text("app"), "/mountinfo": Text(strings.Join(mountinfo, "\n")),
	}.Below(fmt.Sprint("/proc/", pid))
}

// mounted returns a line of mountinfo.
func mounted(root, point string, propagation ...string) string {
	return strings.Join(slices.Concat([]string{"2 1 8:1", root, point, "rw"}, propagation, []string{"- ext4 sda rw"}), " ")
}

// mounting returns container 7, which mounts source at /m.
func mounting(source string) *running {
	return &running{name: "c", pid: 7, mounts: []*cri.Mount{{HostPath: source, ContainerPath: "/m"}}}
}

func certificate(name string, left time.Duration) string {
	public, private, err := ed25519.GenerateKey(nil)
	Check(err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().Add(left)}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: Must(x509.CreateCertificate(rand.Reader, template, template, public, private))}))
}
