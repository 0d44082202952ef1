package verify

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/packages"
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
	for _, helper := range Helpers(l, tool) {
		// It is used only for some types, so a fault is a risk until one is named.
		why := append([]string{fmt.Sprintf("%s starts %s for that type", name, path.Base(helper))}, d.Why...)
		c.report(helper, l.Start(helper), why, func(loader.Fault) finding.Severity { return lesser(finding.Warning, d.weight()) })
	}
}

// IsBusyBox reports whether a started program is a BusyBox applet.
func IsBusyBox(l *loader.Loader, result *loader.Result) bool {
	if len(result.Steps) == 0 {
		return false
	}
	file := result.Steps[len(result.Steps)-1].Entry
	other, _ := l.LookPath("busybox")
	busybox, err := l.Root.Stat(other)
	return strings.HasPrefix(path.Base(file.Path), "busybox") || err == nil && busybox.Size == file.Size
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

// PluginDirs returns the directories in which a started tool looks for plugins.
// It returns none if they are built in.
func PluginDirs(l *loader.Loader, tool *catalog.Tool, result *loader.Result) []string {
	if tool.Plugins == nil {
		return nil
	}
	i := slices.IndexFunc(result.Objects, func(o *loader.Object) bool { return strings.HasPrefix(o.Name, tool.Plugins.Library) })
	if i < 0 {
		return nil
	}
	if dirs := l.Env.Get(tool.Plugins.Variable); dirs != "" {
		return strings.Split(dirs, ":")
	}
	library := result.Objects[i].Entry.Path
	content, _ := l.Root.ReadFile(library)
	if match := regexp.MustCompile(`\x00(/[!-~]*/` + regexp.QuoteMeta(tool.Plugins.Dir) + `)/?\x00`).FindSubmatch(content); match != nil {
		return []string{string(match[1])}
	}
	return []string{path.Join(path.Dir(library), tool.Plugins.Dir)}
}

// checkPlugin judges a plugin of the program that host names.
func (c *Checker) checkPlugin(l *loader.Loader, host string, d Demand) {
	found, result := Find(l, catalog.Choice{host})
	tool := c.Catalog.Tool(host)
	if result == nil || result.Fatal() || tool == nil || d.Optional {
		return // the tool's own finding says it all
	}
	if IsWrapper(l, tool, result) {
		for _, backend := range tool.Wrapper.Backends {
			if name, started := Find(l, backend); started != nil && !IsWrapper(l, tool, started) {
				c.checkPlugin(l, name, d)
			}
		}
		return
	}
	dirs := PluginDirs(l, tool, result)
	for _, dir := range dirs {
		for _, name := range d.Names {
			if plugin := path.Join(dir, name); l.Root.Exists(plugin) {
				c.Count(plugin)
				c.report(found, l.Start(found, plugin), d.Why, func(loader.Fault) finding.Severity { return d.weight() })
				return
			}
		}
	}
	if len(dirs) > 0 {
		c.Count(d.Names[0])
		c.Add(finding.Finding{
			Rule: finding.MissingPlugin, Severity: d.weight(), Subject: path.Join(dirs[0], d.Names[0]), Missing: d.Names[0],
			Message:  fmt.Sprintf("%s lacks its plugin %s", tool.Name, d.Names[0]),
			Evidence: append(slices.Clip(d.Why), "searched: "+strings.Join(dirs, ", ")), Fix: c.Mend(tool.Name),
		})
	}
}

// toolVersion returns a tool's version and where that was read, or a zero version.
func (c *Checker) toolVersion(l *loader.Loader, tool *catalog.Tool, result *loader.Result) (kubever.Version, string) {
	managers := map[packages.Format]string{packages.Dpkg: "apt", packages.Apk: "apk", packages.RPM: "dnf"}
	// A copy outside the system's directories does not come from its packages.
	if file := result.Steps[0].Entry.Path; slices.Contains([]string{"/usr/sbin", "/usr/bin", "/sbin", "/bin"}, path.Dir(file)) {
		for _, p := range c.packages() {
			if v, err := kubever.Parse(p.Upstream()); err == nil && p.Name == cmp.Or(tool.Packages[managers[p.Format]], tool.Packages["default"], tool.Name) {
				return v, "the record of package " + p.Name
			}
		}
	}
	for _, o := range result.Objects {
		if tool.VersionPattern == "" || !catalog.Matches(tool.Files, path.Base(o.Entry.Path)) && o.Parent != nil {
			continue
		}
		content, _ := l.Root.ReadFile(o.Entry.Path)
		var found []string
		for _, match := range regexp.MustCompile(tool.VersionPattern).FindAllSubmatch(content, 4) {
			found = append(found, string(match[1]))
		}
		if found = slices.Compact(found); len(found) == 1 {
			v, _ := kubever.Parse(found[0])
			return v, o.Entry.Path
		}
	}
	return kubever.Version{}, ""
}

func (c *Checker) checkVersion(l *loader.Loader, tool *catalog.Tool, result *loader.Result, d Demand) {
	if len(tool.BadVersions) == 0 || d.weight() == finding.Note {
		return
	}
	version, source := c.toolVersion(l, tool, result)
	for _, bad := range tool.BadVersions {
		if version.IsZero() || !bad.Versions.Contains(version) {
			continue
		}
		evidence := []string{"the version is from " + source, "see " + bad.Source}
		if bad.Kernel != (kubever.Range{}) {
			if c.Kernel.IsZero() || !bad.Kernel.Contains(c.Kernel) {
				continue
			}
			evidence = append(evidence, "the node's kernel is "+c.Kernel.String())
		}
		if bad.Beside != (kubever.Range{}) {
			other := c.Host.versionOf(tool)
			if other.IsZero() || !bad.Beside.Contains(other) {
				continue
			}
			evidence = append(evidence, fmt.Sprintf("the node has %s %s", tool.Name, other))
		}
		c.Add(finding.Finding{
			Rule: finding.ToolVersion, Severity: lesser(bad.Severity.Level(), d.weight()), Subject: tool.Name,
			Message:  fmt.Sprintf("%s %s is unfit: %s", tool.Name, version, bad.Why),
			Evidence: slices.Concat(evidence, d.Why[:min(1, len(d.Why))]), Fix: fmt.Sprintf("use a version of %s outside the range %q", tool.Name, bad.Versions),
		})
	}
}

// versionOf returns the version of the tool on this place's PATH. c may be nil.
func (c *Checker) versionOf(tool *catalog.Tool) (version kubever.Version) {
	if c != nil {
		if _, result := Find(c.Loader, catalog.Choice{tool.Name}); result != nil && len(result.Steps) > 0 {
			version, _ = c.toolVersion(c.Loader, tool, result)
		}
	}
	return version
}

// IptablesBackend returns the backend that a root's iptables is fixed to:
// "legacy", "nft", or "" for a wrapper or none.
func IptablesBackend(l *loader.Loader) string {
	_, result := Find(l, []string{"iptables"})
	if result == nil || len(result.Steps) == 0 {
		return ""
	}
	return map[string]string{"xtables-nft-multi": "nft", "xtables-legacy-multi": "legacy", "xtables-multi": "legacy"}[path.Base(result.Steps[0].Entry.Path)]
}
