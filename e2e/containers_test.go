//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// podWith returns a pod of one busybox container, with volumes and mounts in YAML.
func podWith(name, policy, volumes, mounts string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {nodeName: lab-node, hostNetwork: true, automountServiceAccountToken: false,
 terminationGracePeriodSeconds: 0, restartPolicy: %s, volumes: [%s], containers: [{name: c, image: "localhost/busybox:lab", volumeMounts: [%s]}]}}
`, name, policy, volumes, mounts)
}

func hostPathPod(name, policy, source string) string {
	return podWith(name, policy, "{name: m, hostPath: {path: "+source+"}}", "{name: m, mountPath: /m}")
}

func staleOf(report *finding.Report, pod string) finding.Severity {
	for _, f := range report.Findings {
		if f.Rule == finding.StaleMount && strings.Contains(f.Target, "/"+pod+",") {
			return f.Severity
		}
	}
	return ""
}

func TestStaleMounts(t *testing.T) {
	l := startLab(t, "1.34.3")
	l.startNode(t, "")
	// Each directory starts with d/f holding "old", and link pointing at d.
	changes := map[string]struct{ source, change string }{
		"rename":    {"d/f", "echo new >d/t; mv d/t d/f"},
		"hard-link": {"d/f", "ln d/f d/other; echo new >d/t; mv d/t d/f"},
		"removed":   {"d/f", "rm d/f"},
		"in-place":  {"d/f", "echo new >d/f"},
		"backup":    {"d/f", "mv d/f d/f.bak; echo new >d/f"},
		"parent":    {"d/f", "mv d d.old; mkdir d; echo new >d/f"},
		"recreated": {"d", "rm -r d; mkdir d; echo new >d/f"},
		"swapped":   {"d", "mv d d.old; mkdir d; echo new >d/f"},
		"inside":    {"d", "echo new >d/t; mv d/t d/f"},
		"link":      {"link/f", "mkdir e; echo new >e/f; ln -sfn e link"},
		"never":     {"d/f", "echo new >d/t; mv d/t d/f"},
	}
	const socket = "setsid -f socat UNIX-LISTEN:h/sock,fork,unlink-early EXEC:true &>/dev/null; until [[ -S h/sock ]]; do sleep 0.1; done"
	pods := hostPathPod("socket", "Always", l.dir+"/h/sock") + hostPathPod("equal", "Always", l.dir+"/h/equal") + hostPathPod("fifo", "Always", l.dir+"/h/fifo")
	for name, c := range changes {
		l.shell(t, fmt.Sprintf("mkdir -p h/%s/d; cd h/%[1]s; echo old >d/f; ln -s d link", name))
		policy := "Always"
		if name == "never" {
			policy = "Never"
		}
		pods += hostPathPod(name, policy, l.dir+"/h/"+name+"/"+c.source)
	}
	const setData = "kubectl create %s data --from-literal=f=%s --dry-run=client -o yaml | kubectl apply -f -"
	l.shell(t, socket+"; echo same >h/equal; mkfifo h/fifo; "+fmt.Sprintf(setData, "configmap", "old")+";"+fmt.Sprintf(setData, "secret generic", "old"))
	for name, volume := range map[string]string{"configmap": "configMap: {name: data}", "secret": "secret: {secretName: data}"} {
		pods += podWith(name, "Always", "{name: m, "+volume+"}", "{name: m, mountPath: /m, subPath: f}, {name: m, mountPath: /whole}")
	}
	l.apply(t, pods)
	l.shell(t, "kubectl wait --for=condition=Ready --timeout=180s pod --all")
	Equal(t, Brief(l.check(t, "containers").Findings, finding.Note), nil)

	for name, c := range changes {
		l.shell(t, "cd h/"+name+"; "+c.change)
	}
	l.shell(t, "kill $(pgrep -f '^socat UNIX-LISTEN'); sleep 0.3; rm -f h/sock; "+socket+"; cp h/equal h/t; mv h/t h/equal; "+
		fmt.Sprintf(setData, "configmap", "new")+";"+fmt.Sprintf(setData, "secret generic", "new"))
	l.await(t, "kubectl exec secret -- grep new /whole/f && kubectl exec configmap -- grep new /whole/f")
	report := l.check(t, "containers")
	for _, name := range append(slices.Sorted(maps.Keys(changes)), "configmap", "secret") {
		readsNew := l.run(t, "kubectl exec "+name+" -- grep -r new /m").status == 0
		if severity := staleOf(report, name); (severity == "") != readsNew || !readsNew && severity != finding.Error {
			t.Errorf("%s: it reads the new content: %v; the finding is %q", name, readsNew, severity)
		}
	}
	Equal(t, []finding.Severity{staleOf(report, "socket"), staleOf(report, "equal"), staleOf(report, "fifo")}, []finding.Severity{finding.Error, finding.Warning, ""})
	Equal(t, staleOf(l.check(t, "node"), "rename"), finding.Error)

	Contains(t, l.run(t, "kubeneeds containers --restart-stale </dev/null").String(), "exit 2", "use --yes")
	restarted := l.run(t, "echo y | kubeneeds containers --restart-stale -o json")
	Contains(t, restarted.stderr, "restart policy is Never", "source of its mount is gone")
	Equal(t, Brief(restarted.report(t).Findings, finding.Note), []string{"error stale-mount /m", "error stale-mount /m"})
	l.await(t, "kubectl exec secret -- grep new /m")
}

const kopsProxy = `# As kops writes it, but unprivileged.
apiVersion: v1
kind: Pod
metadata: {name: kube-proxy, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
  - name: kube-proxy
    image: localhost/proxy:1
    command: [/bin/sh, -c]
    args:
    - /usr/sbin/kube-proxy --kubeconfig=/var/lib/kube-proxy/kubeconfig --proxy-mode=nftables --oom-score-adj=0
      --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0 & trap exit TERM; wait
    securityContext: {capabilities: {add: [NET_ADMIN]}}
    volumeMounts:
    - mountPath: /var/lib/kube-proxy/kubeconfig # renewed by nodeup
      name: kubeconfig
      readOnly: true
  volumes:
  - name: kubeconfig
    hostPath: {path: /var/lib/kube-proxy/kubeconfig}
`

func TestKopsCertificateRenewal(t *testing.T) {
	pki := t.TempDir()
	shell(t, pki, "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -days 999 -keyout ca.key -out ca.crt 2>/dev/null")
	l := startLab(t, "1.34.3", "--client-ca-file="+pki+"/ca.crt")
	l.startNode(t, "")
	renew := func(days int) {
		l.shell(t, fmt.Sprintf(`openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=system:kube-proxy -days %d -CA %s/ca.crt -CAkey %[2]s/ca.key -keyout k -out c 2>/dev/null
			mkdir -p /var/lib/kube-proxy; export KUBECONFIG=/var/lib/kube-proxy/new
			kubectl config set-cluster c --server https://127.0.0.1:6443 --certificate-authority pki/apiserver.crt --embed-certs
			kubectl config set-credentials u --client-certificate c --client-key k --embed-certs
			kubectl config set-context c --cluster c --user u; kubectl config use-context c; mv $KUBECONFIG /var/lib/kube-proxy/kubeconfig`, days, pki))
	}
	root := busyBoxRoot(t)
	bundleOf(t, "nft", "--to", root)
	shell(t, root, "cp "+kubernetesBinary(l.version, "kube-proxy")+" usr/sbin/")
	image := imageOf(t, root, v1.Config{})
	shell(t, l.dir, "skopeo --insecure-policy copy -q "+image+" docker-archive:proxy.tar:localhost/proxy:1")
	renew(3)
	l.shell(t, "ctr -n k8s.io images import proxy.tar; cp "+TempFile(t, "p", kopsProxy)+" manifests/kube-proxy.manifest")
	l.await(t, "nft list table ip kube-proxy")
	report := l.check(t, "containers")
	Equal(t, Brief(report.Findings, finding.Unknown), []string{"warning certificate-expiry /var/lib/kube-proxy/kubeconfig"})
	Contains(t, fmt.Sprint(report.Targets), "kube-proxy v1.34.3", "nftables mode")

	renew(455)
	stale := l.run(t, "kubeneeds containers -o json")
	Equal(t, Brief(stale.report(t).Findings, finding.Unknown), []string{"error stale-mount /var/lib/kube-proxy/kubeconfig"})
	Contains(t, stale.stdout, "(CN=system:kube-proxy) expires in 3 days", "expires in 455 days")
	Equal(t, strings.Contains(stale.stdout, "LS0tLS") || strings.Contains(stale.stdout, "PRIVATE"), false)
	Equal(t, Brief(l.check(t, "containers --restart-stale --yes").Findings, finding.Unknown), nil)

	l.shell(t, "kubeneeds manifest manifests --fix --fail-on warning; grep -q 'mountPath: /var/lib/kube-proxy # renewed' manifests/*")
	const inside = "/proc/$(pgrep -xn kube-proxy)"
	l.await(t, "grep -q ' /var/lib/kube-proxy ' "+inside+"/mountinfo && sleep 2")
	renew(456)
	l.shell(t, "cmp /var/lib/kube-proxy/kubeconfig "+inside+"/root/var/lib/kube-proxy/kubeconfig")
	Equal(t, Brief(l.check(t, "containers").Findings, finding.Unknown), []string{"warning stale-credentials /var/lib/kube-proxy/kubeconfig"})

	// A host directory over the image's libraries, before it ships and in the live root.
	l.shell(t, "mkdir -p /var/lib/other")
	over := strings.NewReplacer("localhost/proxy:1", image, "  volumes:\n", "    - {name: l, mountPath: /usr/lib}\n  volumes:\n  - {name: l, hostPath: {path: /var/lib/other}}\n")
	Contains(t, Prose(l.check(t, "manifest --images --host / "+TempFile(t, "p.yaml", over.Replace(kopsProxy))).Findings), "nft cannot start")
	Equal(t, l.check(t, "manifest --images --host / "+TempFile(t, "p.yaml", strings.Replace(kopsProxy, "localhost/proxy:1", image, 1))).Summary.Error, 0)
	l.shell(t, "nsenter -t $(pgrep -xn kube-proxy) -m /bin/busybox mount -t tmpfs other /usr/lib")
	Contains(t, Prose(l.check(t, "containers").Findings), "nft cannot start")
}

func TestContainersOutsideKubernetes(t *testing.T) {
	l := startLab(t, "1.34.3")
	l.startNode(t, "") // Docker borrows its containerd, and its image
	docker := "PATH=$PATH:" + debianRoot("docker") + "/usr/sbin:" + debianRoot("docker") + "/usr/bin\n"
	l.shell(t, docker+`mount -t tmpfs etc /etc/docker; mkdir /run/h; for f in web db plain; do echo old >/run/h/$f; done
		setsid -f dockerd --containerd /run/containerd/containerd.sock --bridge none --iptables=false --ip-forward=false \
			--storage-driver vfs --oom-score-adjust 0 &>log/docker.log`)
	l.await(t, docker+"docker load -qi image.tar")
	l.shell(t, docker+"docker run -d --name web --network host -v /run/h/web:/m localhost/busybox:lab")
	// It uses no cgroup, but crun would still refuse a machine that mounts both versions.
	l.shell(t, podman+`load -qi image.tar; unshare -m bash -c 'umount -qa -t cgroup2; `+podman+`run -d --name db --network host \
		--cgroups disabled --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 -v /run/h/db:/m localhost/busybox:lab'`)
	l.shell(t, "root="+busyBoxRoot(t)+`; touch $root/m
		setsid unshare -m sh -c "mount --bind /run/h/plain $root/m; exec chroot $root /bin/busybox sleep 999" &>/dev/null &
		until [[ $(readlink /proc/$!/root) != / ]]; do sleep 0.1; done`)
	Equal(t, Brief(l.check(t, "containers").Findings, finding.Note), nil)

	// Only an engine's records show a rename to a backup.
	l.shell(t, "cd /run/h; mv web web.bak; mv db db.bak; rm plain; for f in web db plain; do echo new >$f; done")
	report := l.check(t, "containers")
	Equal(t, report.Summary.Error, 3)
	Contains(t, fmt.Sprint(report.Targets), "Docker container web", "Podman container db", "(busybox)")
	Equal(t, strings.Contains(Prose(report.Findings), "--restart-stale"), false)
}
