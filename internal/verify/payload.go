package verify

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// CheckPayloads judges the programs that the image installs on the node: on
// the node if it is known, and else by saying what they ask of it.
func (c *Checker) CheckPayloads() {
	if c.Loader.Root.Live() {
		return
	}
	builds := map[string][]rootfs.Entry{}
	c.Loader.Root.Walk("/", func(entry rootfs.Entry) {
		if !entry.Mode.IsRegular() || entry.Mode&0o111 == 0 || entry.ELF() == nil || entry.ELF().IsSharedObject() {
			return
		}
		isPayload := func(component *catalog.Component) bool { return component.Payload }
		if catalog.Matches(c.Catalog.PayloadDirs, path.Dir(entry.Path)) || slices.ContainsFunc(c.Catalog.Identify(entry.GoIdentity()), isPayload) {
			builds[path.Base(entry.Path)] = append(builds[path.Base(entry.Path)], entry)
			c.Count(entry.Path)
		}
	})
	byRequirement := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(builds)) {
		if c.Host != nil {
			c.Host.checkPayload(builds[name], c.target.Name)
			continue
		}
		for _, entry := range builds[name] {
			if target := entry.ELF().Target; target != c.Loader.Env.Target && len(builds[name]) == 1 || entry.ELF().Damage != "" {
				c.report(entry.Path, c.Loader.Start(entry.Path), []string{"the image installs it on the node"}, Demand{}.ifBroken)
			} else if asks := requirements(entry.File); asks != "" {
				byRequirement[asks] = append(byRequirement[asks], name)
				c.Add(finding.Finding{
					Rule:     finding.HostRequirement,
					Severity: finding.Note,
					Subject:  entry.Path,
					Missing:  asks,
					Message:  fmt.Sprintf("%s is installed on the node, and needs %s there", name, asks),
					Fix:      "check a node's root directory with --host",
				})
			}
		}
	}
	for _, asks := range slices.Sorted(maps.Keys(byRequirement)) {
		c.Fact("on the node", fmt.Sprintf("%s, for %s", asks, strings.Join(byRequirement[asks], ", ")), "")
	}
}

// checkPayload passes if any build can start; images may carry one for each host system.
func (c *Checker) checkPayload(builds []rootfs.Entry, image string) {
	start := func(entry rootfs.Entry) *loader.Result { return c.Loader.StartCopy(entry.Path, entry.File) }
	best := builds[max(0, slices.IndexFunc(builds, func(entry rootfs.Entry) bool { return !start(entry).Fatal() }))]
	why := []string{image + " installs it on the node"}
	mend := c.Mend
	c.Mend = func(string) string {
		return "build it statically (CGO_ENABLED=0), or on the oldest system that the nodes run"
	}
	c.report(best.Path, start(best), why, Demand{}.ifBroken)
	c.Mend = mend
	c.CheckCPU(best.Path, best.File, CPULevel(c.Loader.Root), why)
}

// requirements words what a program asks of any system that it runs on.
func requirements(f *rootfs.File) string {
	var asks []string
	e := f.ELF()
	if glibc := newestGlibc(e); !glibc.IsZero() {
		asks = append(asks, "glibc "+glibc.String())
	} else if e.Interpreter != "" {
		asks = append(asks, e.Interpreter)
	}
	if level := neededLevel(f); level > 1 {
		asks = append(asks, fmt.Sprintf("an x86-64-v%d CPU", level))
	}
	return strings.Join(asks, " and ")
}

func newestGlibc(e *program.ELF) (newest kubever.Version) {
	for _, need := range e.VersionNeeds {
		number, isGlibc := strings.CutPrefix(need.Version, "GLIBC_")
		if v, err := kubever.Parse(number); isGlibc && err == nil && v.Compare(newest) > 0 {
			newest = v
		}
	}
	return newest
}
