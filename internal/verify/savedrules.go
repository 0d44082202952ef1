package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
)

// savedRuleFiles are where distributions keep the IPv4 rules that they load at boot.
var savedRuleFiles = []string{"/etc/iptables/rules.v4", "/etc/iptables/iptables.rules", "/etc/iptables/rules-save", "/etc/sysconfig/iptables"}

// checkSavedRules judges the plugins that the node's own rules use. A tool that
// lists all rules must be able to print those too.
func (c *Checker) checkSavedRules(l *loader.Loader, tool *catalog.Tool, found string, d Demand) {
	name := path.Base(found)
	if c.Host == nil || tool.Plugins == nil || !strings.HasPrefix(name, "iptables") || !strings.HasSuffix(name, "-save") {
		return
	}
	for _, file := range savedRuleFiles {
		for _, extension := range extensionsIn(c.Host.Loader.Root.Text(file)) {
			why := fmt.Sprintf("%s lists the node's rules, and those in its %s use %s", name, file, extension)
			c.checkPlugin(l, found, Demand{
				Names: catalog.Choice{"libxt_" + extension + ".so", "libipt_" + extension + ".so"},
				Why:   append([]string{why}, d.Why...), Severity: lesser(finding.Warning, d.weight()),
			})
		}
	}
}

// extensionsIn returns the matches and targets in saved rules.
func extensionsIn(rules string) []string {
	const most = 256
	var extensions []string
	chains := map[string]bool{"ACCEPT": true, "DROP": true, "RETURN": true, "QUEUE": true}
	for line := range strings.Lines(rules) {
		// Every other piece is quoted text, such as a comment.
		var words []string
		for i, piece := range strings.Split(strings.ReplaceAll(line, `\"`, ""), `"`) {
			if i%2 == 0 {
				words = append(words, strings.Fields(piece)...)
			}
		}
		switch {
		case len(words) < 2 || strings.HasPrefix(words[0], "#"):
			continue
		case strings.HasPrefix(words[0], ":"):
			chains[words[0][1:]] = true
		case words[0] == "-N":
			chains[words[1]] = true
		}
		for i, name := range words[1:] {
			isExtension := words[i] == "-m" || words[i] == "-j" && !chains[name]
			if isExtension && !slices.Contains(extensions, name) && len(extensions) < most {
				extensions = append(extensions, name)
			}
		}
	}
	return extensions
}
