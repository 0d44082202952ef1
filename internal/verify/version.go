package verify

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/packages"
)

// toolVersion returns a tool's version and where that was read, or a zero version.
func (c *Checker) toolVersion(l *loader.Loader, tool *catalog.Tool, result *loader.Result) (kubever.Version, string) {
	managers := map[packages.Format]string{packages.Dpkg: "apt", packages.Apk: "apk", packages.RPM: "dnf"}
	// A copy outside the system's directories does not come from its packages.
	if file := result.Steps[0].Entry.Path; slices.Contains([]string{"/usr/sbin", "/usr/bin", "/sbin", "/bin"}, path.Dir(file)) {
		for _, p := range c.packages() {
			own := cmp.Or(tool.Packages[managers[p.Format]], tool.Packages["default"], tool.Name)
			if v, err := kubever.Parse(p.Upstream()); err == nil && p.Name == own {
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
		found = slices.Compact(found)
		if len(found) == 1 {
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
		if version.IsZero() || !bad.Versions.Contains(version) || catalog.Matches(bad.Unless, path.Base(result.Steps[0].Entry.Path)) {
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
			Rule:     finding.ToolVersion,
			Severity: lesser(bad.Severity.Level(), d.weight()),
			Subject:  tool.Name,
			Message:  fmt.Sprintf("%s %s is unfit: %s", tool.Name, version, bad.Why),
			Evidence: slices.Concat(evidence, d.Why[:min(1, len(d.Why))]),
			Fix:      fmt.Sprintf("use a version of %s outside the range %q", tool.Name, bad.Versions),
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
