package testkit

import (
	"encoding/json"
	"fmt"

	"github.com/kubeneeds/kubeneeds/finding"
)

// Hostile is a name that would do harm in any output that did not keep it text.
const Hostile = "<img src=x onerror=alert(1)>\x1b[2J\u009b\n\"]]>[a](b)\x00\xff"

// FleetResults returns the reports of n nodes that all have one note. Node n7
// has a broken program, and n9 a stale mount with a [Hostile] name.
func FleetResults[T any](n int, result func(node string, output []byte) T) []T {
	var results []T
	for i := range n {
		name := fmt.Sprint("n", i)
		target := finding.Target{
			Name:    name,
			Checked: 40,
			Facts:   []finding.Fact{{Name: "Kubernetes", Value: "v1.34.3"}, {Name: "kernel", Value: "6.1.0"}},
		}
		findings := []finding.Finding{{
			Target: name, Rule: finding.Cgroups, Severity: finding.Note, Subject: "/sys/fs/cgroup", Message: "the node has cgroup v1, which the kubelet refuses by default from 1.35",
		}}
		switch i {
		case 7:
			target.Facts[1].Value = "5.4.0"
			findings = append(findings, finding.Finding{
				Target:   name,
				Rule:     finding.MissingLibrary,
				Severity: finding.Error,
				Subject:  "/sbin/modprobe",
				Missing:  "libzstd.so.1",
				Fix:      "apt-get install kmod",
				Message:  "modprobe cannot start: libzstd.so.1 is not on this host",
				Chain:    []string{"modprobe", "libkmod.so.2", "libzstd.so.1"},
				Evidence: []string{"searched: /lib, /usr/lib"},
			})
		case 9:
			findings = append(findings, finding.Finding{
				Target:   "pod a/b",
				Rule:     finding.StaleMount,
				Severity: finding.Error,
				Subject:  Hostile,
				Message:  Hostile + " is stale",
			})
		}
		results = append(results, result(name, Must(json.Marshal(finding.NewReport([]finding.Target{target}, findings)))))
	}
	return results
}
