package verify

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
)

// PluginDirs returns the directories in which a started tool looks for plugins.
// It returns none if they are built in, or their place is known only at run time.
func PluginDirs(l *loader.Loader, tool *catalog.Tool, result *loader.Result) []string {
	if tool.Plugins == nil {
		return nil
	}
	i := slices.IndexFunc(result.Objects, func(o *loader.Object) bool { return strings.HasPrefix(o.Name, tool.Plugins.Library) })
	if i < 0 {
		return nil
	}
	if dirs := l.Env.Get(tool.Plugins.Variable); isOpaque(dirs) {
		return nil
	} else if dirs != "" {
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
