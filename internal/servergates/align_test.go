package servergates_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/servergates"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestAlignedComponentsStart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		var metrics strings.Builder
		for _, name := range history.Gates() {
			metrics.WriteString(`kubernetes_feature_enabled{name="` + name + `"} ` + []string{"0\n", "1\n"}[random.IntN(2)])
		}
		server := APIServer(t, map[string]string{"/version": `{"gitVersion": "v1.34.3"}`, "/metrics": metrics.String()})
		state := Must(servergates.Discover(t.Context(), Must(kube.New(&rest.Config{Host: server.URL})), nil))
		for minor := 34; minor <= history.Newest().Minor; minor++ {
			for _, names := range [][]string{history.Gates(), servergates.FieldGates()} {
				settings, _ := state.Align(history.TableOf(kubever.Minor(minor)), names)
				Equal(t, len(settings) > 0, true)
				Equal(t, history.Faults(settings, kubever.Minor(minor)), nil)
			}
		}
	}
}
