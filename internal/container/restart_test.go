//go:build linux

package container_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/kubeneeds/kubeneeds/internal/container"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func staleContainer(t *testing.T, files Tree, r *runtime, pod string) (*container.Restarter, container.Stale) {
	t.Helper()
	r.containers = []*running{mounting("/src")}
	restarter := &container.Restarter{Scanner: scanner(t, process(7, mounted("/src", "/m")).With(Tree{"/m": Text("old")}, files), r)}
	restarter.GetPod = func(context.Context, string, string) (found *container.Pod, err error) {
		err = json.Unmarshal([]byte(pod), &found)
		return found, err
	}
	return restarter, Must(restarter.Scan(t.Context())).Stale[0]
}

func TestWhatIsLeftAlone(t *testing.T) {
	for pod, want := range map[string]string{
		`{"spec": {"containers": [{"name": "c"}]}}`:                                "<nil>",
		`{"spec": {"initContainers": [{"name": "c", "restartPolicy": "Always"}]}}`: "<nil>",
		`{"spec": {"restartPolicy": "OnFailure"}}`:                                 "its restart policy is OnFailure",
		`{"spec": {"initContainers": [{"name": "c"}]}}`:                            "init container",
		`{"spec": {"ephemeralContainers": [{"name": "c"}]}}`:                       "ephemeral container",
		`{"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}`:              "being deleted",
		`forbidden`: "its restart policy is not known",
	} {
		restarter, stale := staleContainer(t, Tree{"/src": Text("new")}, &runtime{}, pod)
		Contains(t, fmt.Sprint(restarter.Obstacle(t.Context(), stale)), want)
	}
	restarter, stale := staleContainer(t, nil, &runtime{}, "{}")
	ErrorContains(t, restarter.Obstacle(t.Context(), stale), "source of its mount is gone")
}

func TestRestartConfirmsTheMount(t *testing.T) {
	for want, successor := range map[string]File{"<nil>": HardLink("/data"), "/m is still stale": Text("old")} {
		files := process(8, mounted("/data", "/m")).Without("/proc/8/root").With(Tree{"/data": Text("new"), "/src": Link("data"), "/proc/8/root/m": successor})
		restarter, stale := staleContainer(t, files, &runtime{onStop: func(c *running) { c.pid = 8 }}, "{}")
		Contains(t, fmt.Sprint(restarter.Restart(t.Context(), stale, time.Minute)), want)
	}
}
