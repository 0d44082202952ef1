package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// checkTool judges what the catalog knows of a needed program that can start.
func (c *Checker) checkTool(l *loader.Loader, found string, result *loader.Result, d Demand) {
	tool := c.Catalog.Tool(found)
	if tool == nil {
		return
	}
	name := path.Base(found)
	if IsBusyBox(l, result) {
		if tool.NotBusyBox != "" {
			c.Add(finding.Finding{
				Rule: finding.UnsuitableTool, Severity: d.weight(), Subject: found, Missing: name, Fix: c.Mend(name),
				Message: fmt.Sprintf("%s is BusyBox's, which will not do: %s", name, tool.NotBusyBox), Evidence: d.Why,
			})
		}
		return
	}
	if IsWrapper(l, tool, result) {
		for _, backend := range tool.Wrapper.Backends {
			why := append([]string{fmt.Sprintf("%s is a wrapper that picks a backend on each node", found)}, d.Why...)
			c.Require(l, Demand{Names: backend, Why: why, Severity: d.weight(), depth: d.depth})
			c.checkAlternative(l, found, result, backend[0], d)
		}
		return
	}
	c.checkVersion(l, tool, result, d)
	for _, need := range tool.Needs {
		need.Severity = catalog.Severity(lesser(need.Severity.Level(), d.weight()))
		c.checkNeed(l, need, Demand{Why: slices.Concat(need.Reasons(name), d.Why), depth: d.depth}, found)
	}
	c.checkSavedRules(l, tool, found, d)
	for _, helper := range Helpers(l, tool) {
		// It is used only for some types, so a fault is a risk until one is named.
		why := append([]string{fmt.Sprintf("%s starts %s for that type", name, path.Base(helper))}, d.Why...)
		c.report(helper, l.Start(helper), why, func(loader.Fault) finding.Severity { return lesser(finding.Warning, d.weight()) })
	}
}

// IsBusyBox reports whether a started program is a BusyBox applet. A script
// that BusyBox's shell runs is none, but a bare "#!/bin/busybox" line is one.
func IsBusyBox(l *loader.Loader, result *loader.Result) bool {
	if len(result.Steps) == 0 {
		return false
	}
	first, last := result.Steps[0], result.Steps[len(result.Steps)-1]
	isStub := first.Info.Shebang != nil && strings.HasPrefix(path.Base(first.Info.Shebang.Interpreter), "busybox") && !first.Info.Shebang.RunsShell()
	return (len(result.Steps) == 1 || isStub) && l.IsBusyBox(last.Entry)
}

// IsWrapper reports whether a started program is a tool's backend selector.
func IsWrapper(l *loader.Loader, tool *catalog.Tool, result *loader.Result) bool {
	if tool.Wrapper == nil || len(result.Steps) == 0 {
		return false
	}
	first := result.Steps[0]
	if first.Info.Shebang == nil {
		return tool.Wrapper.Detect.MatchesGo(first.Entry.GoIdentity())
	}
	text, _ := l.Root.ReadFile(first.Entry.Path)
	return tool.Wrapper.Detect.MatchesScript(string(text))
}

// checkAlternative finds a backend that a wrapper would select with
// update-alternatives, though it is not registered.
func (c *Checker) checkAlternative(l *loader.Loader, found string, wrapper *loader.Result, backend string, d Demand) {
	if wrapper.Steps[0].Info.Shebang == nil {
		return
	}
	group, _, _ := strings.Cut(backend, "-")
	text, _ := l.Root.ReadFile(wrapper.Steps[0].Entry.Path)
	registered, err := l.Root.ReadFile("/var/lib/dpkg/alternatives/" + group)
	backendPath, exists := l.LookPath(backend)
	if err == nil && exists && strings.Contains(string(text), "update-alternatives") && !strings.Contains(string(registered), "/"+backend+"\n") {
		c.Add(finding.Finding{
			Rule: finding.UnsuitableTool, Severity: d.weight(), Subject: found, Missing: backend, Evidence: d.Why,
			Message: fmt.Sprintf("%s cannot switch to %s, which is not registered as an alternative", path.Base(found), backend),
			Fix:     shellword.Join("update-alternatives", "--install", path.Join(path.Dir(found), group), group, backendPath, "10"),
		})
	}
}

// Helpers returns the paths of a tool's helpers on PATH.
func Helpers(l *loader.Loader, tool *catalog.Tool) []string {
	var helpers []string
	for _, dir := range l.Env.Path() {
		for _, pattern := range tool.Helpers {
			for _, helper := range l.Root.Glob(path.Join(dir, pattern)) {
				if first, _ := l.LookPath(path.Base(helper)); first == helper {
					helpers = append(helpers, helper)
				}
			}
		}
	}
	return helpers
}

// IptablesBackend returns the backend that a root's iptables is fixed to:
// "legacy", "nft", or "" for a wrapper or none.
func IptablesBackend(l *loader.Loader) string {
	_, result := Find(l, []string{"iptables"})
	if result == nil || len(result.Steps) == 0 {
		return ""
	}
	return map[string]string{
		"xtables-nft-multi":    "nft",
		"xtables-legacy-multi": "legacy",
		"xtables-multi":        "legacy",
	}[path.Base(result.Steps[0].Entry.Path)]
}
