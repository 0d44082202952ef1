package preflight_test

import (
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/preflight"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestFaultInTheNodesOwnFiles(t *testing.T) {
	options := preflight.Options{Root: Node().With(Process("7", "/", "", "kubelet", "--container-runtime-endpoint=/a.sock"), Tree{"/etc/cni/net.d/1.conf": Text("{")}).TempDir(t)}
	_, err := preflight.Open(options)
	ErrorContains(t, err, "/etc/cni/net.d/1.conf")
	n := Must(preflight.OpenAnyway(options, func(error) error { return nil }))
	Equal(t, n.Plan.Kubelet.RuntimeEndpoint, "/a.sock")
}
