//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

var kubernetesVersions = []string{"1.25.3", "1.29.4", "1.31.4", "1.32.3", "1.34.3"}

func kubernetesBinary(version, name string) string {
	return filepath.Join(cache, "k8s", version, "bin", name)
}

// lab is a real API server, and perhaps a node, in namespaces of their own.
type lab struct {
	dir, version string
	hasGuest     bool
}

func startLab(t testing.TB, version string, serverFlags ...string) *lab {
	t.Helper()
	parent := Must(os.MkdirTemp("", "lab"))
	l := &lab{dir: parent + "/lab", version: version}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(runCommand(t, shellCommand(l.dir, "tail -n 8 log/*.log var/log/pods/*/*/*.log | cut -c-400")).stdout)
		}
		runCommand(t, l.control("down")).succeeded(t)
		Check(os.Remove(parent))
	})
	runCommand(t, l.control(append([]string{"up", version}, serverFlags...)...)).succeeded(t)
	return l
}

func (l *lab) control(args ...string) *exec.Cmd {
	cmd := exec.Command(project+"/hack/lab.sh", args...)
	cmd.Env = append(os.Environ(), "LAB="+l.dir)
	return cmd
}

// startNode starts containerd and the kubelet, the latter behind the words in wrap.
func (l *lab) startNode(t testing.TB, wrap string) {
	t.Helper()
	cmd := l.control("node")
	cmd.Env = append(cmd.Env, "KUBELET_WRAP="+wrap)
	runCommand(t, cmd).succeeded(t)
}

// command runs a bash script inside the lab, with kubeneeds on PATH.
func (l *lab) command(script string) *exec.Cmd {
	return l.control("exec", "bash", "-euo", "pipefail", "-c", fmt.Sprintf("PATH=%s:$PATH\n%s", filepath.Dir(binary), script))
}

func (l *lab) run(t testing.TB, script string) outcome {
	t.Helper()
	return runCommand(t, l.command(script))
}

func (l *lab) shell(t testing.TB, script string) string {
	t.Helper()
	return strings.TrimSpace(l.run(t, script).succeeded(t))
}

func (l *lab) await(t testing.TB, script string) {
	t.Helper()
	eventually(t, script, func() bool { return l.run(t, script).status == 0 })
}

func (l *lab) apply(t testing.TB, manifest string) {
	t.Helper()
	l.shell(t, "kubectl apply -f "+TempFile(t, "manifest.yaml", manifest))
}

// pathWith returns a directory to use as a PATH that holds only these tools.
func pathWith(t testing.TB, tools ...string) string {
	t.Helper()
	links := Tree{"/": Dir(0o755)}
	for _, tool := range tools {
		links[filepath.Base(tool)] = Link(Must(exec.LookPath(tool)))
	}
	return links.TempDir(t)
}

var proxyTools = strings.Fields("iptables iptables-save iptables-restore ip6tables ip6tables-save ip6tables-restore conntrack nft ipset modprobe")

const dnsService = `
apiVersion: v1
kind: Service
metadata: {name: dns}
spec: {clusterIP: 10.96.0.10, ports: [{name: dns, port: 53, protocol: UDP}]}
`

const labNode = `
apiVersion: v1
kind: Node
metadata: {name: lab-node}
status: {addresses: [{type: InternalIP, address: 10.200.0.1}]}
`

// addService adds a UDP Service, and two servers for it that answer "11" and "12".
func (l *lab) addService(t testing.TB) {
	t.Helper()
	l.apply(t, dnsService)
	l.shell(t, "kubectl get node lab-node || kubectl create -f "+TempFile(t, "node.yaml", labNode))
	l.onNode(t, `for n in 11 12; do
			ip addr add 10.200.0.$n/24 dev lab0
			setsid socat UDP-RECVFROM:53,bind=10.200.0.$n,fork SYSTEM:"read x; echo $n" &>/dev/null &
		done`).succeeded(t)
}

func (l *lab) pointServiceAt(t testing.TB, server string) {
	t.Helper()
	l.apply(t, `
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: dns, labels: {kubernetes.io/service-name: dns}}
addressType: IPv4
ports: [{name: dns, port: 53, protocol: UDP}]
endpoints: [{addresses: [10.200.0.`+server+`]}]
`)
}

// proxyCommand is kube-proxy's command line, with nothing that touches this machine.
func (l *lab) proxyCommand(mode string) string {
	command := kubernetesBinary(l.version, "kube-proxy") + " --kubeconfig=admin.conf --conntrack-max-per-core=0 --oom-score-adj=0 --cluster-cidr=10.244.0.0/16 --proxy-mode=" + mode
	if l.version == "1.29.4" {
		command += " --feature-gates=NFTablesProxyMode=true"
	}
	return command
}

// What becomes of Service traffic.
const (
	trafficWorks = "works"
	trafficStale = "an old flow stays with the old endpoint"
	trafficNone  = "none"
)

// proxyTraffic runs kube-proxy behind the words in wrap, moves the Service from
// one server to the other, and returns what became of the traffic.
func (l *lab) proxyTraffic(t testing.TB, mode, wrap string) string {
	t.Helper()
	l.pointServiceAt(t, "11")
	if !l.hasGuest { // a guest is fresh, and this would load modules
		l.shell(t, "nft flush ruleset; conntrack -F 2>/dev/null; : >log/proxy.log")
	}
	// In nftables mode, iptables fails only to clean up.
	failure := "Failed to execute iptables-restore|Failed to ensure chain|Failed to make sure existence of ip set|Failed to create dummy"
	if mode == "nftables" {
		failure = "sync failed"
	}
	// reach ANSWER SECONDS [SOURCE_PORT] asks until that server answers, or kube-proxy gives up.
	helpers := `
		ask() { echo | socat -t1 - UDP:10.96.0.10:53,readbytes=3${1:+,sourceport=$1,reuseaddr} 2>/dev/null || true; }
		gave_up() { ! kill -0 $(<proxy.pid) 2>/dev/null || grep -qE '` + failure + `' log/proxy.log; }
		reach() {
			local end=$((SECONDS + $2))
			until [[ $(ask ${3:-}) == "$1" ]]; do
				if gave_up || ((SECONDS > end)); then return 1; fi
				sleep 0.1
			done
		}
	`
	l.onNode(t, fmt.Sprintf("setsid %s %s &>log/proxy.log & echo $! >proxy.pid", wrap, l.proxyCommand(mode))).succeeded(t)
	defer l.onNode(t, `kill -- -$(<proxy.pid) 2>/dev/null || true; while kill -0 -- -$(<proxy.pid) 2>/dev/null; do sleep 0.1; done`)
	if l.onNode(t, helpers+"reach 11 100 && reach 11 20 5000").status != 0 {
		return trafficNone
	}
	l.pointServiceAt(t, "12")
	if l.onNode(t, helpers+"reach 12 60 && reach 12 10 5000").status != 0 {
		return trafficStale
	}
	return trafficWorks
}

// volumePod uses a Secret, a subPath and an emptyDir.
const volumePod = `
apiVersion: v1
kind: Secret
metadata: {name: s}
stringData: {k: one}
---
apiVersion: v1
kind: Pod
metadata: {name: volumes}
spec:
  nodeName: lab-node
  hostNetwork: true
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  containers:
    - name: c
      image: localhost/busybox:lab
      volumeMounts: [{name: s, mountPath: /s}, {name: s, mountPath: /k, subPath: k}, {name: e, mountPath: /e}]
  volumes: [{name: s, secret: {secretName: s}}, {name: e, emptyDir: {}}]
`
