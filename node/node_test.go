package node_test

import (
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/node"
)

func check(t *testing.T, files Tree, options node.Options) *finding.Report {
	t.Helper()
	options.Root = files.TempDir(t)
	report, err := node.Check(options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func file(name, content string) Tree { return Tree{name: Text(content)} }

// plan gives the distribution, role, version, kube-proxy's place and mode, and CNI.
func plan(report *finding.Report) string {
	var values []string
	for _, fact := range report.Targets[0].Facts {
		if fact.Name == "kernel" {
			break
		}
		values = append(values, fact.Value)
	}
	return strings.Join(values, "; ")
}

var swap = file("/proc/swaps", "Filename\n/s file\n")

const proxyConfig = "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: "

func TestJoin(t *testing.T) {
	options := node.Options{KubeVersion: "1.32", ServerVersion: "v1.31.0-eks-a737599", ClusterConfigs: []string{proxyConfig + "nftables"}}
	report := check(t, Node(), options)
	Contains(t, plan(report), "nftables")
	Equal(t, Brief(report.Findings, finding.Unknown), []string{"error version-skew kubelet"})
	options.KubeVersion = "1.29"
	Equal(t, Brief(check(t, Node(), options).Findings, finding.Unknown), nil)
}

func TestMachineImageIsUnknownNotWrong(t *testing.T) {
	summary := check(t, Base().With(Programs("mount", "umount")), node.Options{Mode: "ipvs"}).Summary
	Equal(t, []bool{summary.Error+summary.Warning == 0, summary.Unknown > 0}, []bool{true, true})
}

func TestFixSuitsTheHost(t *testing.T) {
	options := node.Options{KubeVersion: "1.31", KubeProxy: "host", Mode: "nftables"}
	Contains(t, Prose(check(t, Node(), options).Findings), "apt-get install nftables")
	Contains(t, Prose(check(t, Node().Without("/usr/bin/apt-get").With(Programs("dnf")), options).Findings), "dnf install conntrack-tools")
	Contains(t, Prose(check(t, Node().Without("/usr/bin/apt-get"), options).Findings), "kubeneeds bundle conntrack", "--relocatable")
}

func TestFixBringsWhatABrokenProgramLacks(t *testing.T) {
	broken := Node().Without("/usr/bin/apt-get").With(Tree{"/usr/bin/mount": Program("libmount.so.1").File()})
	for want, files := range map[string]Tree{
		"dnf install 'libmount.so.1()(64bit)'":         Programs("dnf"),
		"apk add so:libmount.so.1":                     Programs("apk"),
		"install the package that holds libmount.so.1": Programs("apt-get"),
		"apt-get install --reinstall libmount1": Programs("apt-get").With(
			DpkgRecord("libmount1", "2.38"), file("/var/lib/dpkg/info/libmount1.list", "/usr/lib/libmount.so.1\n")),
		"install the package that holds /bin/python": Programs("apk").With(Tree{"/usr/bin/mount": Exec("#!/bin/python\n")}),
		"kubeneeds bundle mount":                     nil,
	} {
		Contains(t, Prose(check(t, broken.With(files), node.Options{}).Findings), want)
	}
}
