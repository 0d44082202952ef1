package fleet

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/kubeneeds/kubeneeds/internal/kube"
)

// The objects are written out as JSON, since the API's Go types would double
// the binary's size and its time to start.

// podFormat reads the host and changes nothing. SYS_PTRACE opens other
// processes' roots, DAC_READ_SEARCH their files, and the two network
// capabilities the iptables rules. AppArmor and SELinux would deny the first.
const podFormat = `{"apiVersion": "v1", "kind": "Pod", "metadata": %s, "spec": {
	"nodeName": %s, "activeDeadlineSeconds": %d, "restartPolicy": "Never", "terminationGracePeriodSeconds": 0,
	"hostPID": true, "hostNetwork": true, "automountServiceAccountToken": false, "enableServiceLinks": false,
	"tolerations": [{"operator": "Exists"}], "volumes": [{"name": "host", "hostPath": {"path": "/"}}],
	"containers": [{
		"name": "agent", "image": %s, "imagePullPolicy": "IfNotPresent", "args": %s,
		"volumeMounts": [{"name": "host", "mountPath": "/host", "readOnly": true}],
		"securityContext": {
			"runAsUser": 0, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false,
			"capabilities": {"drop": ["ALL"], "add": ["SYS_PTRACE", "DAC_READ_SEARCH", "NET_ADMIN", "NET_RAW"]},
			"appArmorProfile": {"type": "Unconfined"}, "seLinuxOptions": {"type": "spc_t"}}}]}}`

// ownerFormat is a Job that runs nothing, fails at its deadline and is then
// deleted. It owns the pods, so they go too, even if kubeneeds is killed.
const ownerFormat = `{"apiVersion": "batch/v1", "kind": "Job", "metadata": %s, "spec": {
	"parallelism": 0, "completions": 1, "activeDeadlineSeconds": %d, "ttlSecondsAfterFinished": 0,
	"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "none", "image": %s}]}}}}`

func literal[T any](value T) []byte {
	text, _ := json.Marshal(value) // strings and plain structs cannot fail
	return text
}

func seconds(d time.Duration) int { return max(1, int(d.Seconds())) }

func (r *run) ownerObject() []byte {
	const grace = 10 * time.Second
	return fmt.Appendf(nil, ownerFormat, literal(r.metadata(r.name)), seconds(r.Deadline+grace), literal(r.Image))
}

func (r *run) podObject(name, node string) []byte {
	metadata := r.metadata(name)
	metadata.OwnerReferences = []kube.Owner{{APIVersion: "batch/v1", Kind: "Job", Name: r.name, UID: r.ownerUID}}
	metadata.Annotations = map[string]string{"container.apparmor.security.beta.kubernetes.io/agent": "unconfined"} // before 1.30
	args := []string{"node", "--root", "/host", "--output", "json", "--fail-on", "never"}
	return fmt.Appendf(nil, podFormat, literal(metadata), literal(node), seconds(r.Deadline), literal(r.Image), literal(args))
}

func (r *run) metadata(name string) kube.Metadata {
	return kube.Metadata{Name: name, Labels: map[string]string{"app.kubernetes.io/name": "kubeneeds", "app.kubernetes.io/instance": r.name}}
}
