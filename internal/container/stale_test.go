//go:build linux

package container_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubeneeds/kubeneeds/internal/container"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

const day = 24 * time.Hour

func TestStaleMounts(t *testing.T) {
	const isError, isWarning = "error stale-mount /m", "warning stale-mount /m"
	for name, c := range map[string]struct {
		files         Tree
		want, message string
	}{
		"current file":      {files: Tree{"/m": Text("old"), "/src": HardLink("/m")}},
		"current directory": {files: Tree{"/m/f": Text("old"), "/src": Link("/m")}},
		"replaced":          {Tree{"/m": Text("old"), "/src": Text("new")}, isError, "reads old content"},
		"replaced, equal":   {Tree{"/m": Text("old"), "/src": Text("old")}, isWarning, "will miss the next change"},
		"removed":           {Tree{"/m": Text("old")}, isError, "is gone from the host"},
		"link retargeted":   {Tree{"/m": Text("old"), "/v1": HardLink("/m"), "/v2": Text("new"), "/src": Link("v2")}, isError, "reads old content"},
		"directory swapped": {Tree{"/m/d/f": Text("old"), "/src/d/f": Text("new")}, isError, "reads old content"},
		"directory copied":  {Tree{"/m/d/f": Text("old"), "/src/d/f": Text("old")}, isWarning, "will miss the next change"},
	} {
		t.Run(name, func(t *testing.T) {
			found := scan(t, process(7, mounted("/src", "/m")).With(c.files), mounting("/src"))
			Equal(t, strings.Join(brief(found), "\n"), c.want)
			Contains(t, Prose(found.Findings), c.message)
			Equal(t, found.Containers, 1)
		})
	}
}

func TestSubPath(t *testing.T) {
	const pod = "/var/lib/kubelet/pods/1"
	const volume, bind = pod + "/volumes/kubernetes.io~secret/tls", pod + "/volume-subpaths/tls/c/0"
	files := process(7, mounted("/..2026_01/f//deleted", "/m")).With(Tree{"/m": Text("old"), bind: HardLink("/m"), volume + "/f": Link("..data/f")})
	found := scan(t, files.With(Tree{volume + "/..data/f": Text("new")}), mounting(bind))
	Equal(t, brief(found), []string{"error stale-mount /m"})
	Contains(t, Prose(found.Findings), "without subPath")
	Equal(t, brief(scan(t, files.With(Tree{volume + "/..data/f": HardLink("/m")}), mounting(bind))), nil)
}

func TestRecreatedSocket(t *testing.T) {
	s := scanner(t, process(7, mounted("/src", "/m")), &runtime{containers: []*running{mounting("/src")}})
	old := listen(t, s.Root+"/m")
	old.SetUnlinkOnClose(false)
	Check(os.Link(s.Root+"/m", s.Root+"/src"))
	Equal(t, brief(Must(s.Scan(t.Context()))), nil)
	Check(os.Remove(s.Root + "/src"))
	listen(t, s.Root+"/src")
	Equal(t, brief(Must(s.Scan(t.Context()))), []string{"warning stale-mount /m"})
	Check(old.Close())
	Equal(t, brief(Must(s.Scan(t.Context()))), []string{"error stale-mount /m"})
}

func TestSocketThatCannotBeTriedIsNotCalledDead(t *testing.T) {
	deep := "/" + strings.Repeat("d", 120) + "/m"
	c := &running{name: "c", pid: 7, mounts: []*cri.Mount{{HostPath: "/src", ContainerPath: deep}}}
	s := scanner(t, process(7, mounted("/src", deep)).With(Tree{path.Dir(deep): Dir(0o755)}), &runtime{containers: []*running{c}})
	listen(t, s.Root+"/m")
	listen(t, s.Root+"/src")
	Check(os.Link(s.Root+"/m", s.Root+deep))
	Equal(t, brief(Must(s.Scan(t.Context()))), []string{"warning stale-mount " + deep})
}

// kubeconfig returns one whose current user is the second.
func kubeconfig(first, current string) File {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return Text(fmt.Sprintf(`{current-context: x, contexts: [{name: x, context: {user: b}}], users: [
		{name: a, user: {client-certificate-data: %s}}, {name: b, user: {client-certificate-data: %s, token: SECRET}}]}`, encode(first), encode(current)))
}

func TestCertificates(t *testing.T) {
	old, fresh := certificate("proxy", 3*day), certificate("proxy", 455*day)
	check := func(files Tree) *container.Scan {
		return scan(t, process(7, mounted("/src", "/m")).With(files), mounting("/src"))
	}
	current := func(held File) Tree { return Tree{"/m": held, "/src": HardLink("/m")} }

	stale := check(Tree{"/m": kubeconfig(fresh, old), "/src": kubeconfig(fresh, fresh)})
	Equal(t, brief(stale), []string{"error stale-mount /m"})
	Contains(t, Prose(stale.Findings), "the container's certificate (CN=proxy) expires in 3 days", "the host's (CN=proxy) expires in 455 days")
	Equal(t, strings.Contains(Prose(stale.Findings), "SECRET"), false)

	Equal(t, brief(check(current(kubeconfig(fresh, old)))), []string{"warning certificate-expiry /m"})
	Equal(t, brief(check(current(kubeconfig(old, fresh)))), nil)
	byPath := current(Text("users: [{user: {client-certificate: c.crt}}]"))
	Equal(t, brief(check(byPath.With(Tree{"/c.crt": Text(old)}))), []string{"warning certificate-expiry /m"})
	Equal(t, brief(check(byPath.With(Tree{"/c.crt": Text(fresh)}))), nil)
	Equal(t, brief(check(Tree{"/m/1.pem": Text(old), "/m/2.pem": Text(fresh), "/src": Link("/m")})), nil)
}

func TestKubeconfigRenewedAfterTheStart(t *testing.T) {
	fresh := certificate("proxy", 455*day)
	s := scanner(t, process(7, mounted("/src", "/m")).With(Tree{
		"/m": kubeconfig(fresh, fresh), "/src": HardLink("/m"), "/proc/uptime": Text("86400 0"), "/proc/7/stat": Text("7 (app)" + strings.Repeat(" 0", 20)),
	}), &runtime{containers: []*running{mounting("/src")}})
	Equal(t, brief(Must(s.Scan(t.Context()))), []string{"warning stale-credentials /m"})
	Check(os.Chtimes(s.Root+"/m", time.Time{}, time.Now().Add(-2*day)))
	Equal(t, brief(Must(s.Scan(t.Context()))), nil)
}
