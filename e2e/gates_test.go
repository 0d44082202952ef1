//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/servergates"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

func (l *lab) gates(t testing.TB, args string) map[string]servergates.Gate {
	t.Helper()
	var table struct{ Gates []servergates.Gate }
	Check(json.Unmarshal([]byte(l.shell(t, "kubeneeds gates -o json "+args)), &table))
	byName := map[string]servergates.Gate{}
	for _, gate := range table.Gates {
		byName[gate.Name] = gate
	}
	return byName
}

const grantDev = `kubectl create clusterrole writer --verb=create,patch,list --resource=daemonsets,services && kubectl create clusterrolebinding writer --clusterrole=writer --user=dev`

// compareFields sends each field's example to the server with curl, and compares
// what became of it with the offline verdict, the live one, and the gate's state.
func (l *lab) compareFields(t *testing.T, version kubever.Version, settings string) {
	l.shell(t, grantDev)
	byMetrics, byDryRun := l.gates(t, ""), l.gates(t, "--kubeconfig dev.conf")
	for i, field := range history.Fields() {
		if !field.Versions.Contains(version) {
			continue
		}
		// The claim's source moved in 1.31; the example holds both forms.
		otherForm := `,"source":{"resourceClaimName":"r"}`
		if version.Minor < 31 {
			otherForm = `"resourceClaimName":"r",`
		}
		object := strings.Replace(string(field.Object()), otherForm, "", 1)
		file := TempFile(t, fmt.Sprint(i, ".json"), object)
		path := map[string]string{"Pod": "apis/apps/v1/namespaces/default/daemonsets", "Service": "api/v1/namespaces/default/services"}[field.Kind]
		answer := l.shell(t, `curl -sk -H "Authorization: Bearer $(<admin.token)" -H Content-Type:application/json -d @`+file+` 'https://127.0.0.1:6443/`+path+`?dryRun=All&fieldValidation=Ignore'`)
		var stored struct {
			Code int
			Spec yaml.Node
		}
		Check(yaml.Unmarshal([]byte(answer), &stored))
		spec := cmp.Or(yamlfile.Field(yamlfile.Field(&stored.Spec, "template"), "spec"), &stored.Spec)
		var fate finding.Rule
		if stored.Code == http.StatusUnprocessableEntity {
			fate = finding.RejectedField
		} else if len(field.Uses(spec, yamlfile.Field)) == 0 {
			fate = finding.DroppedField
		}
		for _, flags := range []string{"--kube-version " + version.String() + " --feature-gates=" + settings, "--live"} {
			var verdict finding.Rule
			for _, f := range l.check(t, "manifest "+file+" "+flags).Findings {
				// A value goes with its field, whose gate is another. The procMount example has a second field.
				concernsIt := f.Missing == field.Gate || f.Missing == field.Within || field.IsValue() && field.Gate != "ProcMountType"
				if verdict != finding.RejectedField && (f.Rule == finding.RejectedField || concernsIt) {
					verdict = f.Rule
				}
			}
			if verdict != fate {
				t.Errorf("%s, %.14s: the verdict is %q, and the server's %q: %.600s", field.Gate, flags, verdict, fate, answer)
			}
		}
		if a, b := byMetrics[field.Gate], byDryRun[field.Gate]; a.Enabled != nil && b.Source == servergates.DryRun && *a.Enabled != *b.Enabled {
			t.Errorf("%s: the dry run says %v, and the metric %v", field.Gate, *b.Enabled, *a.Enabled)
		}
	}
}

func TestGatedFieldsAgreeWithRealServers(t *testing.T) {
	for _, name := range kubernetesVersions {
		for _, state := range []string{"on", "off", "default"} {
			t.Run(name+"/"+state, func(t *testing.T) {
				t.Parallel()
				version := Must(kubever.Parse(name))
				table, settings := history.TableOf(version), map[string]bool{}
				// Before 1.35 the server ties ClusterTrustBundle to its projection by other means.
				for _, gate := range append(servergates.FieldGates(), "ClusterTrustBundle") {
					related := []string{gate}
					if state == "on" {
						related = table.WithNeeds(gate)
					}
					for _, gate := range related {
						if span, exists := table[gate]; exists && !span.Locked && state != "default" {
							settings[gate] = state == "on"
						}
					}
				}
				table.Settle(settings)
				flag := history.FormatSettings(settings)
				startLab(t, name, "--feature-gates="+flag).compareFields(t, version, flag)
			})
		}
	}
}

func TestHistoryAgreesWithRealServers(t *testing.T) {
	for name, emulated := range map[string]string{"1.29.4": "", "1.32.3": "1.31", "1.34.3": "1.32"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if emulated == "" {
				Contains(t, startLab(t, name).shell(t, "kubeneeds gates"), "Nothing differs from the defaults of 1.29")
				return
			}
			l := startLab(t, name, "--emulated-version="+emulated)
			Contains(t, l.shell(t, "kubeneeds gates PodHostIPs"), "defaults of "+emulated)
			l.apply(t, "---\n{apiVersion: v1, kind: Node, metadata: {name: node}, status: {nodeInfo: {kubeletVersion: v"+name+"}}}")
			Equal(t, Brief(l.check(t, "cluster").Findings, finding.Note), []string{"error version-skew kubelet"})
			gates := l.gates(t, "PodHostIPs InPlacePodVerticalScaling NoSuchGate")
			Equal(t, []*bool{gates["PodHostIPs"].Enabled, gates["InPlacePodVerticalScaling"].Enabled, gates["NoSuchGate"].Enabled}, []*bool{new(true), new(false), nil})
		})
	}
}

const serviceLB = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: svclb}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec:
      containers:
      - {name: lb, image: i, resources: {limits: {cpu: 0.5}}, stdin: false, env: [{name: DEST_IPS, valueFrom: {fieldRef: {fieldPath: status.hostIPs}}}]}
`

const customResources = `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: tunnels.a.example}, spec: {group: a.example, scope: Namespaced,
 names: {kind: Tunnel, plural: tunnels}, versions: [{name: v1, served: true, storage: true,
 schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {port: {type: integer}}}}}}}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: fresh}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: fresh}, stringData: {a: b}}
`

func TestServiceLBIncident(t *testing.T) {
	example := t.TempDir() + "/servicelb"
	shell(t, project, "go build -o "+example+" ./examples/servicelb")
	for version, field := range map[string]string{"1.25.3": "status.hostIP", "1.29.4": "status.hostIP", "1.34.3": "status.hostIPs"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			var flags []string
			if version == "1.29.4" {
				flags = []string{"--feature-gates=PodHostIPs=false"}
			}
			l := startLab(t, version, flags...)
			l.apply(t, "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}}")
			l.shell(t, grantDev)
			for _, user := range []string{"admin", "dev"} {
				Equal(t, l.shell(t, example+" -once -kubeconfig "+user+".conf; kubectl get ds svclb-web -o jsonpath={..fieldPath}; kubectl delete ds svclb-web >/dev/null"), field)
			}
			if version == "1.29.4" {
				l.checkIncident(t)
			}
		})
	}
}

func (l *lab) checkIncident(t *testing.T) {
	file := TempFile(t, "svclb.yaml", serviceLB)
	Equal(t, Brief(l.check(t, "manifest --live "+file).Findings, finding.Note), []string{"error rejected-field DaemonSet svclb PodHostIPs"})
	refusal := l.run(t, "kubectl apply -f "+file)
	Contains(t, refusal.stderr, "PodHostIPs")
	l.shell(t, "kubeneeds manifest --live --fix "+file+" && kubectl apply -f "+file+" && kubeneeds manifest --live --fail-on unknown "+file)
	Equal(t, l.shell(t, "kubeneeds gates --kube-version 1.29 --as-flag --kubeconfig dev.conf"), "--feature-gates=PodHostIPs=false")
	l.shell(t, "kubectl delete clusterrolebinding writer")
	l.await(t, "kubeneeds gates --kube-version 1.29 --as-flag --kubeconfig dev.conf 2>&1 | grep 'assumed to be at their defaults'")
	// A real component of that version accepts the flag.
	Contains(t, l.run(t, kubernetesBinary("1.31.4", "kube-controller-manager")+" $(kubeneeds gates --kube-version 1.31 --as-flag) --kubeconfig /none").stderr, "/none")

	tunnel := "\n---\n{apiVersion: a.example/v1, kind: Tunnel, metadata: {name: t}, spec: {port: 1, limit: 5}}\n"
	Equal(t, Brief(l.check(t, "manifest --live "+TempFile(t, "all.yaml", "---"+customResources+tunnel)).Findings, finding.Note), nil)
	l.shell(t, "! kubectl get namespace fresh")
	alone := "manifest --live " + TempFile(t, "tunnel.yaml", tunnel)
	Equal(t, Brief(l.check(t, alone).Findings, finding.Note), []string{"error unserved-api Tunnel t a.example/v1 Tunnel"})
	l.apply(t, "---"+customResources)
	l.await(t, "kubectl get tunnels")
	Equal(t, Brief(l.check(t, alone).Findings, finding.Note), []string{"error dropped-field Tunnel t spec.limit"})

	invalid := TempFile(t, "invalid.yaml", strings.Replace(serviceLB, "name: lb", "name: LB", 1))
	l.shell(t, "sed -i s/hostIPs/hostIP/ "+invalid)
	Equal(t, Brief(l.check(t, "manifest --live "+invalid).Findings, finding.Note), []string{"error rejected-object DaemonSet svclb"})

	// A Service may be applied again over its own address, but not over another's.
	service := func(name string) string {
		return TempFile(t, "service.yaml", "---\n{apiVersion: v1, kind: Service, metadata: {name: "+name+"}, spec: {clusterIP: 10.96.0.9, ports: [{port: 80}]}}")
	}
	l.shell(t, "kubectl apply -f "+service("first"))
	Equal(t, Brief(l.check(t, "manifest --live "+service("first")).Findings, finding.Note), nil)
	Equal(t, strings.Contains(Prose(l.check(t, "manifest --live "+service("second")).Findings), "not found"), false)

	Equal(t, Brief(l.check(t, "cluster").Findings, finding.Note), nil)
	Contains(t, Prose(l.check(t, "cluster --kubeconfig dev.conf").Findings), "resources: [nodes], verbs: [list]")
	l.shell(t, "kubectl apply -f "+project+"/deploy/cluster-role.yaml; kubectl create clusterrolebinding reader --clusterrole=kubeneeds-reader --user=dev")
	l.await(t, "kubeneeds cluster --kubeconfig dev.conf --fail-on unknown")
	l.shell(t, "kubectl -n kube-system create deployment ccm --image=rancher/rke2-cloud-provider:v1.30.1-build20240412")
	l.apply(t, fmt.Sprintf("---\n{apiVersion: v1, kind: Event, metadata: {name: e}, type: Warning, involvedObject: {kind: Service, name: web, namespace: default}, message: %q}", refusal.stderr))
	report := l.check(t, "cluster")
	Equal(t, Brief(report.Findings, finding.Note), []string{"error rejected-field Service default/web PodHostIPs", "error version-skew cloud-controller-manager"})
	Contains(t, Prose(report.Findings), "status.hostIPs", "is the likely writer")
	Contains(t, Prose(l.check(t, "cluster --upgrade-to 1.30").Findings), "PodHostIPs is locked to true in 1.30")
}

func TestObjectsThatExistAreNotRefused(t *testing.T) {
	l := startLab(t, "1.34.3")
	live := func(object string) []string {
		return Brief(l.check(t, "manifest --live "+TempFile(t, "object.yaml", object)).Findings, finding.Note)
	}
	pod := "---\n{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {tolerations: [{key: k}], containers: [{name: c, image: i}]}}"
	claim := "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	l.apply(t, pod+"\n"+claim)
	Equal(t, live(pod), nil)
	Equal(t, live(strings.Replace(pod, "name: c", "name: C", 1)), []string{"error rejected-object Pod p"})
	Equal(t, live(strings.Replace(pod, "image: i", "image: i, tyy: true", 1)), []string{"error dropped-field Pod p spec.containers[0].tyy"})

	// No controller runs, so the quota's use is written here.
	l.shell(t, `kubectl create quota full --hard=pods=1,persistentvolumeclaims=1; full='{"pods": "1", "persistentvolumeclaims": "1"}'
		kubectl patch quota full --subresource=status -p "{\"status\": {\"hard\": $full, \"used\": $full}}"`)
	l.await(t, "[[ $(kubectl run other --image=i --dry-run=server 2>&1) == *'exceeded quota'* ]]")
	Equal(t, live(claim), nil)
	Equal(t, live(strings.Replace(claim, "name: a", "name: b", 1)), []string{"error rejected-object PersistentVolumeClaim b"})
	Equal(t, live(pod), []string{"unknown not-inspected Pod p"})
	Equal(t, l.shell(t, "kubectl get pods -o name"), "pod/p")
}

func TestPodSecurityHidesOnlyTheFieldsThatItForbids(t *testing.T) {
	l := startLab(t, "1.34.3")
	l.shell(t, `kubectl label namespace default pod-security.kubernetes.io/enforce=baseline
		kubectl create clusterrole writer --verb=create --resource=pods; kubectl create clusterrolebinding writer --clusterrole=writer --user=dev`)
	l.await(t, "kubectl --kubeconfig dev.conf auth can-i create pods")
	l.await(t, "! kubectl run p --image=i --privileged --dry-run=server")
	gates := l.gates(t, "--kubeconfig dev.conf")
	Equal(t, gates["ProcMountType"].Source, servergates.Assumed)
	Equal(t, gates["EnvFiles"].Source, servergates.DryRun)
}

func TestMostRestrictiveServerWins(t *testing.T) {
	l := startLab(t, "1.29.4")
	Equal(t, l.gates(t, "PodHostIPs")["PodHostIPs"].Enabled, new(true))
	l.shell(t, `ip addr add 10.200.0.2/24 dev lab0; flags=$(tr '\0' ' ' </proc/$(pgrep -x kube-apiserver)/cmdline)
		setsid -f $flags --bind-address=10.200.0.2 --advertise-address=10.200.0.2 --feature-gates=PodHostIPs=false &>log/second.log`)
	l.await(t, "kubectl get endpointslice kubernetes | grep 10.200.0.1,10.200.0.2")
	l.await(t, "kubeneeds gates PodHostIPs | grep -F 'off*'")
}

func TestClientLibraryAgainstTheServersGates(t *testing.T) {
	// kubeneeds itself is built with a client-go that asks for streaming lists.
	image := imageOf(t, Tree{"/app": Exec(string(Must(os.ReadFile(binary))))}.TempDir(t), v1.Config{Cmd: []string{"/app"}})
	file := TempFile(t, "pod.yaml", "{kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: '"+image+"'}]}}")
	for version, want := range map[string][]string{"1.33": {"note unserved-api Pod p WatchList"}, "1.34": nil} {
		findings := check(t, "manifest", "--images", "--kube-version", version, file).Findings
		Equal(t, Brief(slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Rule == finding.MissingProgram }), finding.Note), want)
	}
}
