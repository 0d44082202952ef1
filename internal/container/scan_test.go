//go:build linux

package container_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestContainersThatCannotBeSeen(t *testing.T) {
	files := Tree{"/m": Text("the sandbox's own"), "/src": Text("new")}
	faulty := func(code codes.Code) *running { return &running{name: "c", pid: 7, fault: status.Error(code, "no")} }
	for name, c := range map[string]struct {
		files     Tree
		container *running
		want      string
	}{
		"it has exited":           {nil, faulty(codes.NotFound), ""},
		"its process has gone":    {nil, mounting("/src"), ""},
		"its status fails":        {nil, faulty(codes.Internal), "unknown not-inspected unix:///cri.sock"},
		"it has no process":       {nil, &running{name: "c"}, "unknown not-inspected unix:///cri.sock"},
		"it is in a sandbox":      {process(7, mounted("/", "/")), mounting("/src"), "unknown not-inspected /"},
		"it is a virtual machine": {process(7, mounted("/src", "/m")).With(Tree{"/proc/7/ns/mnt": Link("mnt:1")}), mounting("/src"), "unknown not-inspected /"},
	} {
		t.Run(name, func(t *testing.T) {
			Equal(t, strings.Join(brief(scan(t, files.With(c.files), c.container)), "\n"), c.want)
		})
	}
}

func TestContainersWithoutCRI(t *testing.T) {
	docker := func(dir string) Tree {
		return Tree{"/proc/7/cgroup": Text("0::/docker/abc"), dir + "/containers/abc/config.v2.json": Text(
			`{"ID": "abc", "Name": "/web", "State": {"Running": true, "Pid": 7}, "MountPoints": {"/m": {"Type": "bind", "Source": "/src", "Destination": "/m"}}}`)}
	}
	conmon := func(annotations string) Tree {
		return Process("6", "/", "", "/usr/bin/conmon", "-b", "/b", "-p", "/b/pid", "-n", "db").With(Tree{
			"/b/pid": Text("7"), "/b/config.json": Text(`{"annotations": {` + annotations + `}, "mounts": [{"source": "/src", "destination": "/m", "options": ["rbind"]}]}`),
		})
	}
	for _, c := range []struct {
		files Tree
		want  string
	}{
		{docker("/var/lib/docker"), "Docker container web"},
		{docker("/d").With(Tree{"/etc/docker/daemon.json": Text(`{"data-root": "/d"}`)}), "Docker container web"},
		{docker("/d").With(Process("5", "/", "", "dockerd", "--data-root", "/d")), "Docker container web"},
		{conmon(""), "Podman container db"},
		{conmon(`"io.kubernetes.pod.namespace": "ns", "io.kubernetes.pod.name": "p", "io.kubernetes.container.name": "c"`), "pod ns/p, container c"},
		{process(7, mounted("/src//deleted", "/m")), "process 7 (app)"},
	} {
		files := process(7, mounted("/src.bak", "/m")).With(c.files, Tree{"/m": Text("old")})
		found := scan(t, files.With(Tree{"/src": Text("new")}))
		Equal(t, brief(found), []string{"error stale-mount /m"})
		Contains(t, fmt.Sprint(found.Targets), c.want)
		Equal(t, brief(scan(t, files.With(Tree{"/src": HardLink("/m")}))), nil)
	}
}

func TestPropagation(t *testing.T) {
	const receives, both = cri.MountPropagation_PROPAGATION_HOST_TO_CONTAINER, cri.MountPropagation_PROPAGATION_BIDIRECTIONAL
	const pods, staging = "/var/lib/kubelet/pods", "/var/lib/kubelet/plugins"
	mount := func(dir string, propagation cri.MountPropagation) *cri.Mount {
		return &cri.Mount{HostPath: dir, ContainerPath: dir, Propagation: propagation}
	}
	netns, volume := mounted("net:[9]", "/run/netns/cni-1"), mounted("/", staging+"/v")
	for name, c := range map[string]struct {
		declared        []*cri.Mount
		inside, outside []string
		want            string
	}{
		"namespaces arrive":      {[]*cri.Mount{mount("/run/netns", receives)}, []string{mounted("/", "/run/netns", "master:1"), netns}, []string{netns}, ""},
		"namespaces will not":    {[]*cri.Mount{mount("/run/netns", 0)}, []string{mounted("/", "/run/netns"), netns}, []string{netns}, "warning mount-propagation /run/netns"},
		"a namespace did not":    {[]*cri.Mount{mount("/run/netns", 0)}, []string{mounted("/", "/run/netns")}, []string{netns}, "error mount-propagation /run/netns"},
		"the runtime is a slave": {[]*cri.Mount{mount(pods, both)}, []string{mounted("/", pods, "master:1")}, nil, "warning mount-propagation " + pods},
		"volumes are shared": {
			[]*cri.Mount{mount(pods, both), mount(staging, both)}, []string{mounted("/", pods, "shared:1"), mounted("/", staging, "shared:1"), volume}, []string{volume}, "",
		},
		"volumes will stay inside": {
			[]*cri.Mount{mount(pods, both), mount(staging, 0)}, []string{mounted("/", pods, "shared:1"), mounted("/", staging)}, nil, "warning mount-propagation " + staging,
		},
		"a volume stayed inside": {
			[]*cri.Mount{mount(pods, both), mount(staging, 0)}, []string{mounted("/", pods, "shared:1"), mounted("/", staging), volume}, nil, "error mount-propagation " + staging,
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := process(7, c.inside...).With(process(1, append(c.outside, mounted("/", "/"))...), Tree{"/run/netns": Dir(0o755), pods: Dir(0o755), staging + "/v": Dir(0o755)})
			Equal(t, strings.Join(brief(scan(t, files, &running{name: "c", pid: 7, mounts: c.declared})), "\n"), c.want)
		})
	}
}

func TestIptablesLock(t *testing.T) {
	const lock = "/run/xtables.lock"
	canAdminister := Tree{"/proc/7/status": Text("Name: app\nCapEff:\t0000000000001000\n"), "/proc/7/net/ip_tables_names": Text("nat\n")}
	for name, c := range map[string]struct {
		files    Tree
		isShared bool
		want     string
	}{
		"a file":              {LegacyIptables().With(canAdminister, Tree{lock: Text("")}), true, ""},
		"a directory":         {LegacyIptables().With(Tree{lock: Dir(0o755)}), true, "error mount-type " + lock},
		"a directory, on nft": {Iptables().With(Tree{lock: Dir(0o755)}), true, "warning mount-type " + lock},
		"not mounted":         {LegacyIptables().With(canAdminister), false, "warning missing-mount " + lock},
		"not mounted, on nft": {Iptables().With(canAdminister), false, ""},
		"without NET_ADMIN":   {LegacyIptables().With(canAdminister, Tree{"/proc/7/status": Text("CapEff:\t0")}), false, ""},
		"in its own network":  {LegacyIptables().With(canAdminister, Tree{"/proc/7/ns/net": Link("net:2")}), false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &running{name: "c", pid: 7}
			if c.isShared {
				pod.mounts = []*cri.Mount{{HostPath: lock, ContainerPath: lock}}
			}
			Equal(t, strings.Join(brief(scan(t, process(7, mounted(lock, lock)).With(c.files), pod)), "\n"), c.want)
		})
	}
}

// component returns a process that runs a component that needs ipset, in a root of its own.
func component(pid int, files Tree) Tree {
	proc := fmt.Sprint("/proc/", pid)
	return process(pid).Without(proc+"/root").With(
		Base().With(files, Tree{"/entry": Exec("#!/bin/sh\n# as-sets\n")}).Below(proc+"/root"),
		Tree{proc + "/exe": Link("/bin/sh"), proc + "/cmdline": Text("/bin/sh\x00/entry\x00")},
	)
}

func TestToolsInTheLiveRoot(t *testing.T) {
	ipset := func(version string) Tree { return Programs("ipset").With(DpkgRecord("ipset", version)) }
	const clash = "warning tool-version ipset"
	for name, c := range map[string]struct {
		files Tree
		want  []string
	}{
		"whole":               {component(7, ipset("7.17")).With(component(8, ipset("7.19"))), nil},
		"a library is hidden": {component(7, Tree{"/usr/bin/ipset": Program("libipset.so.13").File()}), []string{"error missing-library /usr/bin/ipset libipset.so.13"}},
		"two that clash":      {component(7, ipset("7.17")).With(component(8, ipset("7.11"))), []string{clash, clash}},
		"in two networks":     {component(7, ipset("7.17")).With(component(8, ipset("7.11")), Tree{"/proc/8/ns/net": Link("net:2")}), nil},
		"against the host":    {component(7, ipset("7.11")).With(ipset("7.17")), []string{clash}},
	} {
		t.Run(name, func(t *testing.T) {
			Equal(t, brief(scan(t, c.files, &running{name: "a", pid: 7}, &running{name: "b", pid: 8})), c.want)
		})
	}
}
