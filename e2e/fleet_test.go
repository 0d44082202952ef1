//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/fleet"
	"github.com/kubeneeds/kubeneeds/internal/render"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestFleet(t *testing.T) {
	l := startLab(t, "1.34.3")
	l.startNode(t, "")
	shell(t, project, "make -s image PLATFORMS=linux_amd64 IMAGE=oci-archive:"+l.dir+"/agent.tar:localhost/kubeneeds:dev")
	l.shell(t, `ctr -n k8s.io images import agent.tar; sysctl -qw net.ipv4.ip_forward=1; echo old >f; echo old >g
		setsid -f kube-controller-manager --kubeconfig=admin.conf --leader-elect=false --secure-port=0 --flex-volume-plugin-dir=$LAB/volume-plugins \
			--root-ca-file=pki/apiserver.crt --service-account-private-key-file=pki/sa.key &>log/controllers.log
		setsid -f kube-scheduler --kubeconfig=admin.conf --leader-elect=false --secure-port=0 &>log/scheduler.log`)
	l.apply(t, hostPathPod("first", "Always", l.dir+"/f")+hostPathPod("second", "Always", l.dir+"/g")+"---\n{apiVersion: v1, kind: Node, metadata: {name: ghost}}")
	l.shell(t, "kubectl wait --for=condition=Ready --timeout=90s pod --all; echo new >t; mv t f")
	// The lab hides the memory cgroup from containers.
	const run = "cluster --nodes --agent-image localhost/kubeneeds:dev --ignore cgroups"
	const leftovers = "kubectl get pods,jobs -o name -l app.kubernetes.io/name=kubeneeds"

	report := l.check(t, run)
	Equal(t, Brief(report.Findings, finding.Unknown), []string{"unknown version-skew kubelet", "unknown not-inspected node", "error stale-mount /m"})
	Contains(t, Prose(report.Findings), "pod default/first", "not ready")
	Contains(t, l.run(t, "kubeneeds "+run).String(), "only node lab-node", "only node ghost", "creating in namespace default")
	Contains(t, Prose(l.check(t, "cluster --nodes --agent-image localhost/absent:1").Findings), "Image")
	l.shell(t, "kubectl create ns strict; kubectl label ns strict pod-security.kubernetes.io/enforce=restricted")
	l.await(t, "kubectl -n strict get serviceaccount default")
	Contains(t, Prose(l.check(t, run+" -n strict").Findings), "PodSecurity")
	Equal(t, l.shell(t, leftovers+" -A"), "")

	// With the kubelet stopped, the pod is sure to be there when the signal comes.
	stop := func(signal string) string {
		return l.shell(t, `pkill -STOP -x kubelet; set -m; kubeneeds `+run+` --deadline 5s &>/dev/null &
			until `+leftovers+` | grep -q pod/; do :; done; kill -`+signal+` $!; wait $! || true; `+leftovers+`; pkill -CONT -x kubelet`)
	}
	Equal(t, stop("INT"), "")
	Contains(t, stop("KILL"), "job.batch/")
	l.await(t, "[[ -z $("+leftovers+") ]]")

	l.shell(t, "kubectl kustomize "+project+"/deploy/watch | sed s/interval=5m/interval=1s/ | kubectl apply -f -; kubectl apply -f "+project+"/deploy/fleet-role.yaml")
	stale := func(n int) string {
		return fmt.Sprintf(`curl -sf 10.200.0.1:9747/metrics >metrics; grep -F 'rule="stale-mount",severity="error"} %d' metrics`, n)
	}
	l.await(t, stale(1))
	l.shell(t, "echo new >t; mv t g")
	l.await(t, stale(2))
	l.shell(t, "promtool check metrics <metrics; promtool check rules "+project+"/deploy/alerts.yaml; curl -sf 10.200.0.1:9747/healthz")

	l.shell(t, `kubectl apply -f `+project+`/deploy/cluster-role.yaml; kubectl create clusterrolebinding r --clusterrole=kubeneeds-reader --user=dev
		kubectl -n kubeneeds create rolebinding f --role=kubeneeds-fleet --user=dev`)
	Equal(t, l.check(t, run+" -n kubeneeds --kubeconfig dev.conf").Summary.Error, 2)
}

func TestPackages(t *testing.T) {
	dir := t.TempDir()
	image := imageOf(t, toolRoot(t, "libzstd", "/usr/sbin/modprobe"), v1.Config{})
	shell(t, dir, `mkdir src; (cd "$PROJECT"; tar --exclude=./.git --exclude=./dist --exclude=./bin -c .) | tar -xC src; cd src
		make -s dist PLATFORMS=linux_amd64; (cd dist; sha256sum -c checksums.txt; rpm -qlp *.rpm | grep -x /usr/bin/kubeneeds)
		mkdir -p ../deb/var/lib/dpkg; dpkg --root=../deb --log=/dev/null -i dist/*.deb
		CGO_ENABLED=0 GOBIN=$PWD/../gobin go install -trimpath ./cmd/kubeneeds
		git init -q; $CACHE/actionlint/bin/actionlint`)
	action := shell(t, project, `sed '1,/run: |/d' action.yml`)
	for _, command := range []string{"deb/usr/bin/kubeneeds $ARGS", "gobin/kubeneeds $ARGS", action} {
		result := runCommand(t, shellCommand(dir, command, "ARGS=image -o json "+image, "GITHUB_ACTION_PATH="+dir+"/src", "RUNNER_TEMP="+dir))
		Equal(t, Brief(result.report(t).Findings, finding.Note), lostZstd)
	}
	Contains(t, shell(t, dir, "PATH=$PWD/deb/usr/bin:$PATH; "+kubernetesBinary("1.34.3", "kubectl")+" needs gates --help; kubectl_complete-needs im"), "kubectl needs gates [GATE]", "image\t")
}

func TestHTMLInChromium(t *testing.T) {
	dir := t.TempDir()
	var page strings.Builder
	Check(render.HTML(&page, fleet.Merge(FleetResults(5000, func(node string, output []byte) fleet.Result { return fleet.Result{Node: node, Output: output} })), render.Options{Command: "cluster"}))
	Check(os.WriteFile(dir+"/report.html", []byte(page.String()), 0o644))
	dom := func(filter string) string {
		return shell(t, dir, `unshare -n chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking --user-data-dir=profile --dump-dom "file://$PWD/report.html#`+filter+`" 2>/dev/null`)
	}
	all := dom("")
	Contains(t, all, "only node n7", "and 4997 more", "&lt;img")
	Equal(t, []int{strings.Count(all, "<article"), strings.Count(all, "<tr>"), strings.Count(all, ` hidden=""`), strings.Count(all, "<img")}, []int{3, 4, 0, 0})
	Equal(t, strings.Count(dom("libzstd"), `<article class="error" hidden`), 1)
}
