package fleet_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/fleet"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// standIn is a cluster in which a node's name says what becomes of its pod.
type standIn struct {
	nodes []string
	// onPod, if set, is called when a pod is created.
	onPod func()

	mutex sync.Mutex
	// objects holds the node of each pod, and "" for each Job.
	objects     map[string]string
	mostObjects int
}

var nodeStatuses = map[string]string{
	"down":       `{"conditions": [{"type": "Ready", "status": "Unknown", "message": "Kubelet stopped posting"}]}`,
	"no-network": `{"conditions": [{"type": "Ready", "status": "False", "message": "NetworkReady=false"}]}`,
	"windows":    `{"nodeInfo": {"operatingSystem": "windows"}}`,
}

var podStatuses = map[string]string{
	"no-image": `{"containerStatuses": [{"state": {"waiting": {"reason": "ErrImagePull", "message": "no such image"}}}]}`,
	"evicted":  `{"phase": "Failed", "message": "the node is low on memory"}`,
	"stuck":    `{"phase": "Pending"}`,
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	name := r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:]
	switch {
	case name == "nodes":
		var items []string
		for _, node := range s.nodes {
			status := cmp.Or(nodeStatuses[node], `{"conditions": [{"type": "Ready", "status": "True"}]}`)
			items = append(items, fmt.Sprintf(`{"metadata": {"name": %q}, "status": %s}`, node, status))
		}
		fmt.Fprintf(w, `{"items": [%s]}`, strings.Join(items, ","))
	case r.Method == http.MethodPost:
		s.create(w, r)
	case r.Method == http.MethodDelete:
		delete(s.objects, name)
	case name == "log":
		Check(json.NewEncoder(w).Encode(finding.NewReport([]finding.Target{{Name: "node", Checked: 1}}, nil)))
	default:
		fmt.Fprintf(w, `{"status": %s}`, cmp.Or(podStatuses[s.objects[name]], `{"phase": "Succeeded"}`))
	}
}

func (s *standIn) create(w http.ResponseWriter, r *http.Request) {
	var object struct {
		Metadata kube.Metadata
		Spec     struct{ NodeName string }
	}
	Check(json.NewDecoder(r.Body).Decode(&object))
	if object.Spec.NodeName == "refused" {
		http.Error(w, `{"message": "pod `+object.Metadata.Name+` violates PodSecurity"}`, http.StatusForbidden)
		return
	}
	s.objects[object.Metadata.Name] = object.Spec.NodeName
	s.mostObjects = max(s.mostObjects, len(s.objects))
	if object.Spec.NodeName != "" && s.onPod != nil {
		s.onPod()
	}
	fmt.Fprint(w, `{"metadata": {"uid": "1"}}`)
}

// check runs the fleet check, which must leave nothing behind.
func (s *standIn) check(ctx context.Context, t *testing.T, deadline time.Duration) (*finding.Report, error) {
	t.Helper()
	s.objects = map[string]string{}
	server := httptest.NewServer(s)
	report, err := fleet.Check(ctx, Must(kube.New(&rest.Config{Host: server.URL})), fleet.Options{
		Image: "agent", Concurrency: 3, Deadline: deadline, Say: t.Logf, Progress: func(_, _ int64) {},
	})
	server.Close()
	Equal(t, slices.Collect(maps.Keys(s.objects)), nil)
	return report, err
}

func TestOneNodesTroubleSparesTheRest(t *testing.T) {
	s := &standIn{nodes: strings.Fields("a b c d down evicted no-image no-network refused windows")}
	report := Must(s.check(t.Context(), t, time.Minute))
	reasons := map[string]string{}
	for _, f := range report.Findings {
		reasons[f.Target] = string(f.Severity) + ": " + strings.TrimPrefix(f.Message, "the node was not checked: ")
	}
	Equal(t, reasons, map[string]string{
		"node down":     "unknown: it is not ready: Kubelet stopped posting",
		"node evicted":  "unknown: its pod failed: the node is low on memory",
		"node no-image": "unknown: its pod cannot start (ErrImagePull): no such image",
		"node refused":  "unknown: its pod was refused: pod kubeneeds-* violates PodSecurity",
	})
	Equal(t, report.Summary.Checked, 5)
	if pods := s.mostObjects - 1; pods > 3 {
		t.Errorf("%d pods ran at once", pods)
	}
}

func TestDeadline(t *testing.T) {
	report := Must((&standIn{nodes: []string{"stuck"}}).check(t.Context(), t, 300*time.Millisecond))
	Contains(t, Prose(report.Findings), "the deadline of 300ms passed")
}

func TestInterruptIsNoPass(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := (&standIn{nodes: []string{"stuck"}, onPod: interrupt}).check(ctx, t, time.Minute)
	ErrorContains(t, err, "canceled")
}

func TestNoLinuxNode(t *testing.T) {
	_, err := (&standIn{nodes: []string{"windows"}}).check(t.Context(), t, time.Minute)
	ErrorContains(t, err, "no Linux node")
}
