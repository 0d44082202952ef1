package manifest_test

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/manifest"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// check returns the findings, and the text after --fix.
func check(t *testing.T, text string, options manifest.Options) ([]finding.Finding, string) {
	t.Helper()
	file := Must(manifest.Parse("m.yaml", []byte(text)))
	result := Must(manifest.Check(t.Context(), []*manifest.File{file}, options))
	return result.Findings, string(Must(result.Fixed(file)).Raw)
}

func rules(findings []finding.Finding) string {
	var names []string
	for _, f := range findings {
		names = append(names, string(f.Severity)+" "+string(f.Rule))
	}
	return strings.Join(names, ", ")
}

func pod(container, spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i, " + container + "}], " + spec + "}}"
}

func mounting(mount, volume string) string {
	return pod("volumeMounts: [{name: v, "+mount+"}]", "volumes: [{name: v, "+volume+"}]")
}

const proxy = `kind: DaemonSet # ünïcode
metadata: {name: proxy}
spec:
  template:
    spec:
      containers:
      - name: c
        volumeMounts:
        - {name: crt, mountPath: "/run/p/tls.crt"}
        - name: key # goes
          mountPath: /run/p/tls.key
        - subPath: token
          name: secret
          mountPath: '/run/secrets/app/token' # stays
      volumes:
      - {name: crt, hostPath: {path: /srv/p/tls.crt, type: File}}
      - name: key
        hostPath: {path: /srv/p/tls.key}
      - {name: secret, secret: {secretName: s}}
`

func TestFixKeepsTheFileAsItWasSaved(t *testing.T) {
	want := AsSaved(strings.NewReplacer(
		"/p/tls.crt\"", "/p\"", "        - name: key # goes\n          mountPath: /run/p/tls.key\n", "", "subPath: token\n          ", "",
		"app/token", "app", "/p/tls.crt, type: File", "/p, type: Directory", "/srv/p/tls.key", "/srv/p").Replace(proxy))
	for form, text := range AsSaved(proxy) {
		findings, fixed := check(t, text, manifest.Options{})
		Equal(t, rules(findings), "warning single-file-mount, warning single-file-mount, warning subpath-mount")
		Equal(t, fixed, want[form])
		findings, _ = check(t, fixed, manifest.Options{})
		Equal(t, findings, nil)
	}
	const json = `{"kind": "List", "items": [{"kind": "Pod", "spec": {"containers": [{"volumeMounts": [{"name": "v", "mountPath": "\/tls\/a.crt", "subPath": "a.crt"}]}], "volumes": [{"name": "v", "projected": {}}]}}]}`
	_, fixed := check(t, json, manifest.Options{})
	Equal(t, fixed, strings.Replace(json, `\/tls\/a.crt", "subPath": "a.crt"`, `/tls"`, 1))
}

func TestWhatCountsAsAnObject(t *testing.T) {
	files := Must(manifest.Load([]string{Tree{
		"served.json":   Text(`{"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "a"}}]}`),
		"shouted.yaml":  Text(`{kind: "LIST ", items: [{kind: Service, metadata: {name: b}}, {other: c}]}`),
		"tsconfig.json": Text("// no manifest\n{\"a\": 1}"),
	}.TempDir(t)}, nil))
	var objects []string
	for _, file := range files {
		for _, o := range file.Objects {
			objects = append(objects, o.APIVersion+" "+o.String())
		}
	}
	Equal(t, objects, []string{"v1 Pod a", " Service b"})
}

var judged = map[string]struct{ rules, fix string }{
	mounting("mountPath: /var/lib/app/tls.crt, subPath: tls.crt", "secret: {secretName: s}"): {"warning subpath-mount", "may hide the image's files"},
	pod("volumeMounts: [{name: a, mountPath: /data/tls/a.key, subPath: a.key}, {name: b, mountPath: /data}]",
		"volumes: [{name: a, secret: {}}, {name: b, persistentVolumeClaim: {}}]"): {"warning subpath-mount", "files of the volume at /data"},
	mounting("mountPath: /run/c.sock", "hostPath: {path: /var/run/docker.sock}"):                                                     {"warning single-file-mount", "expose too much"},
	mounting("mountPath: /etc/kubernetes/admin.conf", "hostPath: {path: /etc/kubernetes/admin.conf}"):                                {"warning single-file-mount", "expose too much"},
	mounting("mountPath: /etc/nginx/tls.key, subPath: tls.key", "secret: {secretName: s}"):                                           {"warning subpath-mount", "may hide the image's files"},
	mounting("mountPath: /tls/b.key, subPath: a.key", "secret: {secretName: s}"):                                                     {"warning subpath-mount", "be called a.key"},
	mounting("mountPath: /var/lib/a/kubeconfig", "hostPath: &h {path: /var/lib/a/kubeconfig}"):                                       {"warning single-file-mount", "anchors"},
	mounting("mountPath: /var/lib/a/a.ini, subPath: a.ini", "configMap: {name: s}"):                                                  {"note subpath-mount", ""},
	mounting("mountPath: /run/xtables.lock", "hostPath: {path: /run/xtables.lock}"):                                                  {"warning mount-type", "FileOrCreate"},
	mounting("mountPath: /run/xtables.lock", "hostPath: {path: /run/xtables.lock, type: FileOrCreate}"):                              {},
	mounting("mountPath: /l", "hostPath: {path: /var/log/proxy.log, type: File}"):                                                    {},
	mounting("mountPath: /n", "hostPath: {path: /var/run/netns}"):                                                                    {"warning mount-propagation", "HostToContainer"},
	mounting("mountPath: /n, mountPropagation: HostToContainer", "hostPath: {path: /run/netns}"):                                     {},
	mounting("mountPath: /k, subPath: k", "secret: {secretName: s}") + "\n---\n{kind: Secret, metadata: {name: s}, immutable: true}": {},
	pod("volumeMounts: [{name: a, mountPath: /a, mountPropagation: Bidirectional}, {name: b, mountPath: /b}]",
		"volumes: [{name: a, hostPath: {path: /var/lib/kubelet/pods}}, {name: b, hostPath: {path: /var/lib/kubelet/plugins}}]"): {"warning mount-propagation", "Bidirectional"},
}

func TestWhatIsLeftAlone(t *testing.T) {
	for text, want := range judged {
		findings, fixed := check(t, text, manifest.Options{})
		Equal(t, []string{rules(findings), fixed}, []string{want.rules, text})
		Contains(t, Prose(findings), want.fix)
	}
}

func TestServerVersions(t *testing.T) {
	hostIPs := pod("env: [{name: A, valueFrom: {fieldRef: {fieldPath: status.hostIPs}}}]", "")
	for _, c := range []struct {
		text          string
		broken, sound int
		want          string
	}{
		{hostIPs, 28, 29, "error rejected-field"},
		{hostIPs, 25, 34, "error rejected-field"},
		{pod("", "initContainers: [{name: s, restartPolicy: Always}]"), 28, 29, "error dropped-field"},
		{pod("", "initContainers: [{name: s, restartPolicy: Always, readinessProbe: {}}]"), 28, 29, "error rejected-field"},
		{pod("lifecycle: {preStop: {sleep: {seconds: 1}}}", ""), 29, 30, "error rejected-field"},
		{pod("restartPolicy: Never, restartPolicyRules: [{action: Restart}]", ""), 33, 35, "error dropped-field, error rejected-field"},
		{pod("restartPolicy: Never", ""), 34, 35, "error dropped-field"},
		{pod("", "securityContext: {appArmorProfile: {type: Unconfined}}"), 29, 30, "error dropped-field"},
		{"{apiVersion: discovery.k8s.io/v1beta1, kind: EndpointSlice}", 25, 24, "error unserved-api"},
		{"{apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass}", 33, 34, "error unserved-api"},
		{"{kind: KubeletConfiguration, featureGates: {ExpandPersistentVolumes: true}}", 29, 25, "error invalid-gate"},
		{pod("command: [kube-proxy, --feature-gates=PodHostIPs=false]", ""), 30, 29, "error invalid-gate"},
	} {
		for minor, want := range map[int]string{c.broken: c.want, c.sound: ""} {
			findings, _ := check(t, c.text, manifest.Options{Server: &manifest.Server{Version: kubever.Minor(minor)}})
			if rules(findings) != want {
				t.Errorf("1.%d, %s: got %q, want %q", minor, c.text, rules(findings), want)
			}
		}
	}
	findings, fixed := check(t, hostIPs, manifest.Options{Server: &manifest.Server{Version: kubever.Minor(29), Gates: map[string]bool{"PodHostIPs": false}}})
	Equal(t, fixed, strings.Replace(hostIPs, "hostIPs", "hostIP", 1))
	Contains(t, Prose(findings), "on by default from 1.29", "dual-stack")
}

func TestImages(t *testing.T) {
	newer := Program()
	newer.Calls = []string{"newest@GLIBC_2.38@libc.so.6"}
	legacy := Tree{"/sbin/iptables": Link("xtables-legacy-multi"), "/sbin/xtables-legacy-multi": ELF{}.File()}
	image := Base().With(Programs("nsenter", "cat"), legacy, Tree{"/var/lib/a/own": Text("x")})
	nvme := pod("command: [/host/nvme], volumeMounts: [{name: v, mountPath: /host}]", "volumes: [{name: v, hostPath: {path: /sbin}}]")
	hook := func(script string) string {
		return pod("command: [sh], lifecycle: {postStart: {exec: {command: [sh, -c, "+strconv.Quote(script)+"]}}}", "")
	}
	const shim = "#!/bin/sh\nnsenter --mount=/proc/1/ns/mnt /usr/sbin/iscsiadm \"$@\"\nunrelated"
	catShim := hook("cat >/sbin/iscsiadm <<'END'\n" + shim + "\nEND\n")
	echoShim := hook("echo '" + shim + "' >/sbin/iscsiadm")
	for _, c := range []struct {
		text string
		host Tree
		want string
	}{
		{pod("command: [sh], livenessProbe: {exec: {command: [curl]}}", ""), nil, "error missing-program"},
		{pod("command: [sh], lifecycle: {preStop: {exec: {command: [sh, -c, 'exit']}}}", ""), nil, ""},
		{catShim, Tree{"/usr/local/sbin/iscsiadm": ELF{}.File()}, "warning missing-program"},
		{echoShim, Tree{"/usr/local/sbin/iscsiadm": ELF{}.File()}, "warning missing-program"},
		{catShim, Tree{"/usr/sbin/iscsiadm": ELF{}.File()}, ""},
		{nvme, nil, "unknown not-inspected"},
		{nvme, Tree{"/sbin/nvme": newer.File()}, "error missing-symbol-version"},
		{nvme, Tree{"/sbin/nvme": Program().File()}, ""},
		{pod("command: [nsenter, --mount=/proc/1/ns/mnt, sh]", ""), Tree{"/sbin/init": ELF{}.File()}, "error missing-program"},
		{pod("command: [nsenter, --mount=/proc/1/ns/mnt, sh]", ""), Base(), ""},
		{pod("command: [sh]", "hostNetwork: true"), nil, "warning missing-mount"},
	} {
		o := manifest.Options{Catalog: Must(catalog.Load()), Images: func(context.Context, string) (verify.Image, error) { return verify.Image{Root: Root(image)}, nil }}
		if c.host != nil {
			o.Host = verify.NewHost("host", Root(c.host), o.Catalog)
		}
		findings, _ := check(t, c.text, o)
		if c.host != nil {
			_, more := o.Host.Result()
			findings = append(findings, more...)
		}
		Equal(t, rules(findings), c.want)
		findings, _ = check(t, mounting("mountPath: /var/lib/a/kubeconfig", "hostPath: {path: /var/lib/a/kubeconfig}"), o)
		Contains(t, Prose(findings), "would hide /var/lib/a/own")
	}
}

func TestBadInput(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c < 'm'; c++ {
		bomb += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 9) + "]\n"
	}
	for text, cause := range map[string]string{
		"kind: Pod\nspec: [a\nb: c": "line", "kind: Pod\nmetadata:\n  name: {{ .Values.name }}": "line 3: this is a template", "{{- if .Values.on }}\nkind: Pod": "template",
		"kind: Pod\nspec:\n  containers: text": "line 3: containers must be a list", bomb: "limit", "a: &a [*a]": "m.yaml",
	} {
		_, err := manifest.Parse("m.yaml", []byte(text))
		ErrorContains(t, err, "m.yaml", cause)
	}
}

func FuzzFix(f *testing.F) {
	f.Add(proxy)
	for text := range judged {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := manifest.Parse("m.yaml", []byte(text))
		if err != nil {
			return
		}
		result := Must(manifest.Check(t.Context(), []*manifest.File{file}, manifest.Options{Server: &manifest.Server{Version: kubever.Minor(25)}}))
		if fixed, err := result.Fixed(file); err == nil && len(fixed.Objects) != len(file.Objects) {
			t.Error("an object was lost")
		}
	})
}
