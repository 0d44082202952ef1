package manifest_test

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/manifest"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestWebhookThatPrunes(t *testing.T) {
	for answer, want := range map[string][]string{
		"echo":                           nil,
		`echo ,"restartPolicy":"Always"`: {"error dropped-field Pod p spec.initContainers[0].restartPolicy"},
		"":                               {"unknown not-inspected Pod p"},
	} {
		answers := map[string]string{"/api/v1": `{"resources": [{"name": "pods", "kind": "Pod", "namespaced": true}]}`}
		if answer != "" {
			answers["/api/v1/namespaces/default/pods"] = answer
		}
		findings, _ := check(t, pod("", "initContainers: [{name: s, restartPolicy: Always}]"), manifest.Options{
			Server: &manifest.Server{Version: kubever.Minor(34), Client: Must(kube.New(&rest.Config{Host: APIServer(t, answers).URL}))}, DryRun: true,
		})
		Equal(t, Brief(findings, finding.Note), want)
	}
}
