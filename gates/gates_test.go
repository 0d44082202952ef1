package gates_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/component-base/featuregate"

	"github.com/kubeneeds/kubeneeds/gates"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func Example() {
	// A controller has its rest.Config; this server stands in for a 1.28 cluster.
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, map[string]string{"/version": `{"gitVersion": "v1.28.15+rke2r1"}`, "/metrics": `kubernetes_feature_enabled{name="PodHostIPs",stage="ALPHA"} 0`}[r.URL.Path])
	}))
	defer cluster.Close()

	// The controller was built against 1.29, where the gate is on by default.
	own := featuregate.NewFeatureGate()
	if err := own.Add(map[featuregate.Feature]featuregate.FeatureSpec{"PodHostIPs": {Default: true, PreRelease: featuregate.Beta}}); err != nil {
		log.Panic(err)
	}

	server, err := gates.Discover(context.Background(), &rest.Config{Host: cluster.URL}, gates.Options{})
	if err == nil {
		err = server.Apply(own)
	}
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(server.Gate("PodHostIPs").Source, own.Enabled("PodHostIPs"))
	// Output: metrics false
}

func TestSources(t *testing.T) {
	const daemonSets = "/apis/apps/v1/namespaces/default/daemonsets"
	for _, c := range []struct {
		version, gate string
		answers       map[string]string
		want          string
	}{
		{"v1.34.3", "PodHostIPs", map[string]string{"/metrics": `kubernetes_feature_enabled{name="Other",stage=""} 1`}, "enabled version"},
		{"v1.25.3", "PodHostIPs", map[string]string{"/metrics": "up 1"}, "disabled version"},
		{"v1.29.4", "sidecarcontainers", map[string]string{}, "enabled assumed"},
		{"v1.29.4", "SidecarContainers", map[string]string{daemonSets: `echo ,"restartPolicy":"Always"`}, "disabled dry-run"},
		{"v1.34.3", "SELinuxMount", map[string]string{daemonSets: "echo"}, "enabled dry-run"},
		{"v1.34.3", "SELinuxMount", map[string]string{daemonSets: `echo ,"securityContext":{"seLinuxChangePolicy":"Recursive"}`}, "disabled assumed"},
		{"v1.28.0", "SidecarContainers", map[string]string{daemonSets: "echo"}, "enabled dry-run"},
		{`v1.34.3", "emulationMinor": "32`, "InPlacePodVerticalScaling", map[string]string{}, "disabled assumed"},
		{"v1.34.3", "AllowServiceExternalIPs", map[string]string{}, "enabled version"},
		{"v1.34.3", "NoSuchGate", map[string]string{}, "unknown "},
	} {
		c.answers["/version"] = `{"gitVersion": "` + c.version + `"}`
		gate := Must(gates.Discover(t.Context(), &rest.Config{Host: APIServer(t, c.answers).URL}, gates.Options{})).Gate(c.gate)
		Equal(t, fmt.Sprint(c.version, " ", gate.State, " ", gate.Source), c.version+" "+c.want)
	}
}

func TestServerListsWhatItKnows(t *testing.T) {
	server := Must(gates.Discover(t.Context(), &rest.Config{Host: APIServer(t, map[string]string{
		"/version": `{"gitVersion": "v1.29.4"}`,
		"/metrics": "kubernetes_feature_enabled{name=\"B\",stage=\"BETA\"} 1\nkubernetes_feature_enabled{name=\"A\",stage=\"ALPHA\"} 0",
	}).URL}, gates.Options{}))
	Equal(t, server.Version(), "1.29")
	Equal(t, server.Gates(), []gates.Gate{
		{Name: "A", State: gates.Disabled, Stage: "alpha", Source: gates.FromMetrics},
		{Name: "B", State: gates.Enabled, Stage: "beta", Source: gates.FromMetrics},
	})
	Equal(t, []bool{server.Enabled("A"), server.Enabled("B"), server.Enabled("C")}, []bool{false, true, false})
}

func TestApplyKeepsDependenciesMet(t *testing.T) {
	const series = "kubernetes_feature_enabled{name=%q,stage=\"BETA\"} %d\n"
	server := Must(gates.Discover(t.Context(), &rest.Config{Host: APIServer(t, map[string]string{
		"/version": `{"gitVersion": "v1.34.3"}`,
		"/metrics": fmt.Sprintf(series+series+series, "Base", 0, "Wanted", 1, "Support", 1),
	}).URL}, gates.Options{}))
	on, off := featuregate.FeatureSpec{Default: true, PreRelease: featuregate.Beta}, featuregate.FeatureSpec{PreRelease: featuregate.Beta}
	own := featuregate.NewFeatureGate()
	Check(own.Add(map[featuregate.Feature]featuregate.FeatureSpec{
		"Base": on, "OnBase": on, "OnTop": on, "Wanted": off, "Support": off,
	}))
	Check(own.AddDependencies(map[featuregate.Feature][]featuregate.Feature{"OnBase": {"Base"}, "OnTop": {"OnBase"}, "Wanted": {"Support"}}))
	Check(server.Apply(own, "Base", "Wanted"))
	for name, want := range map[featuregate.Feature]bool{"Base": false, "OnBase": false, "OnTop": false, "Wanted": true, "Support": true} {
		Equal(t, fmt.Sprint(name, own.Enabled(name)), fmt.Sprint(name, want))
	}
}

func TestServerFaults(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for cause, c := range map[string]struct {
		fault   http.HandlerFunc
		passing bool
	}{
		"429": {status(429), true}, "500": {status(500), true}, "401": {status(401), false},
		"unexpected EOF":   {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99") }, true},
		"reaching the API": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, false},
		"as an API server": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }, false},
	} {
		var faultsLeft atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if faultsLeft.Add(-1) >= 0 {
				c.fault(w, r)
			} else {
				fmt.Fprint(w, `{"gitVersion": "v1.30.0"}`)
			}
		}))
		discover := func(faults int32) error {
			faultsLeft.Store(faults)
			_, err := gates.Discover(t.Context(), &rest.Config{Host: server.URL, Timeout: time.Second}, gates.Options{})
			return err
		}
		ErrorContains(t, discover(99), cause)
		Equal(t, discover(1) == nil, c.passing)
		server.Close()
	}
}
