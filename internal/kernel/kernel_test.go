package kernel_test

import (
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/kernel"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestFind(t *testing.T) {
	const dir = "/lib/modules/6.1.0/"
	config := func(line string) Tree { return Tree{"/boot/config-6.1.0": Text("CONFIG_NET=y\n" + line)} }
	listed := Tree{dir + "modules.dep": Text("kernel/ip-vs.ko.xz: other.ko\n")}
	block := Text("install ip_vs /bin/true\n")
	for name, c := range map[string]struct {
		files Tree
		want  kernel.State
	}{
		"no evidence":                    {nil, kernel.Unknown},
		"loaded":                         {Tree{"/proc/modules": Text("ip_vs 1 0\n")}, kernel.Active},
		"built in":                       {config("CONFIG_IP_VS=y"), kernel.Active},
		"not built":                      {config("# CONFIG_IP_VS is not set"), kernel.Absent},
		"not built, by the source tree":  {Tree{"/usr/src/linux-6.1.0/.config": Text("CONFIG_NET=y")}, kernel.Absent},
		"installed":                      {listed, kernel.Loadable},
		"installed on NixOS":             {listed.Below("/run/booted-system/kernel-modules"), kernel.Loadable},
		"built, and not installed":       {config("CONFIG_IP_VS=m").With(Tree{dir + "modules.dep": Text("")}), kernel.Absent},
		"built, with no list to go by":   {config("CONFIG_IP_VS=m"), kernel.Unknown},
		"installed for another kernel":   {config("CONFIG_IP_VS=m").With(Tree{"/lib/modules/6.2.0/modules.dep": Text("ip_vs.ko:\n")}), kernel.Unknown},
		"loading is off":                 {listed.With(Tree{"/proc/sys/kernel/modules_disabled": Text("1")}), kernel.Absent},
		"blocked by the vendor":          {listed.With(Tree{"/usr/lib/modprobe.d/a.conf": block}), kernel.Absent},
		"the vendor's block is replaced": {listed.With(Tree{"/usr/lib/modprobe.d/a.conf": block, "/etc/modprobe.d/a.conf": Text("")}), kernel.Loadable},
	} {
		t.Run(name, func(t *testing.T) {
			root := Must(rootfs.OpenDir(c.files.With(Tree{"/proc/sys/kernel/osrelease": Text("6.1.0")}).TempDir(t)))
			state, _ := kernel.Read(root).Find("ip_vs", []string{"IP_VS"}, nil)
			Equal(t, state, c.want)
		})
	}
}
