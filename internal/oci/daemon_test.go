package oci_test

import (
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/oci"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestDockerContextChoosesTheDaemon(t *testing.T) {
	sockets := t.TempDir()
	t.Setenv("DOCKER_CONTEXT", "")
	t.Setenv("DOCKER_CONFIG", Tree{
		"config.json": Text(`{"currentContext": "vm"}`),
		"contexts/meta/" + Digest([]byte("vm")).Hex + "/meta.json": Text(`{"Endpoints": {"docker": {"Host": "unix://` + sockets + `/vm"}}}`),
	}.TempDir(t))
	for variable, tried := range map[string]string{"": sockets + "/vm", "unix://" + sockets + "/own": sockets + "/own"} {
		t.Setenv("DOCKER_HOST", variable)
		_, _, err := new(oci.Client).OpenText(t.Context(), "docker-daemon:app", nil)
		ErrorContains(t, err, "reaching the daemon at unix://"+tried)
	}
}
