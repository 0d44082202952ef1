package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// levelFlags are the /proc/cpuinfo flags that each x86-64 level adds, from 2 on.
var levelFlags = []string{
	"cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
	"avx avx2 bmi1 bmi2 f16c fma abm movbe xsave",
	"avx512f avx512bw avx512cd avx512dq avx512vl",
}

// CPULevel returns the x86-64 level of a root's CPU, or 0 if it cannot be seen.
func CPULevel(root *rootfs.Root) int {
	cpuinfo, _ := root.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(cpuinfo)) {
		name, value, _ := strings.Cut(line, ":")
		if strings.TrimSpace(name) != "flags" {
			continue
		}
		flags := strings.Fields(value)
		for i, needed := range levelFlags {
			if slices.ContainsFunc(strings.Fields(needed), func(flag string) bool { return !slices.Contains(flags, flag) }) {
				return i + 1
			}
		}
		return len(levelFlags) + 1
	}
	return 0
}

func neededLevel(f *rootfs.File) (level int) {
	if e := f.ELF(); e != nil {
		level = e.CPULevel
	}
	if binary := f.GoIdentity(); binary != nil {
		level = max(level, binary.CPULevel)
	}
	return level
}

// CheckCPU judges a file against a CPU of the given level, 0 if that is not known.
func (c *Checker) CheckCPU(name string, f *rootfs.File, have int, why []string) {
	need := neededLevel(f)
	if need <= max(have, 1) {
		return
	}
	level := fmt.Sprintf("x86-64-v%d", need)
	problem := finding.Finding{
		Rule: finding.CPULevel, Severity: finding.Error, Subject: name, Missing: level, Evidence: why,
		Message: fmt.Sprintf("%s needs an %s CPU, and this node's reaches x86-64-v%d", path.Base(name), level, have),
		Fix:     "use a build for the baseline (GOAMD64=v1), or give the machine a newer CPU model",
	}
	if have == 0 {
		problem.Severity = finding.Unknown
		problem.Message = fmt.Sprintf("%s needs an %s CPU, and this node's cannot be seen", path.Base(name), level)
		problem.Fix = "check the running node, whose /proc/cpuinfo can be read"
	}
	c.Add(problem)
}

// checkProcessCPU judges a program and its libraries against the node's CPU, if
// that is known. Copies in glibc-hwcaps are loaded only where they suit.
func (c *Checker) checkProcessCPU(found string, result *loader.Result, d Demand) {
	if c.cpuLevel == 0 || d.weight() == finding.Note {
		return
	}
	for _, o := range cmp.Or(result.Baseline, result).Objects {
		if !strings.Contains(o.Path, "/glibc-hwcaps/") {
			c.CheckCPU(found, o.Entry.File, c.cpuLevel, d.Why)
		}
	}
}
