package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/render"
)

// servers returns the oldest and the newest version that components must suit.
func (c *checker) servers() (oldest, newest kubever.Version) {
	oldest = c.gates.Servers[0].Effective()
	newest = oldest
	include := func(v kubever.Version) {
		if !v.IsZero() && v.Minor < oldest.Minor {
			oldest = v
		} else if v.Minor > newest.Minor {
			newest = v
		}
	}
	for _, server := range c.gates.Servers {
		include(server.Effective())
	}
	for _, x := range c.components {
		if x.name == apiServer {
			include(x.version)
		}
	}
	return oldest, newest
}

func (c *checker) checkSkew() {
	oldest, newest := c.servers()
	c.target.Checked += len(c.components) + 1
	if newest.Minor-oldest.Minor > 1 {
		c.add(finding.Finding{
			Rule: finding.VersionSkew, Severity: finding.Error, Subject: apiServer, Fix: "bring the API servers within one minor version",
			Message: fmt.Sprintf("the API servers range from v%s to v%s", oldest, newest),
		})
	}
	for _, x := range c.components {
		if x.version.IsZero() {
			c.add(x.unknownVersion())
			continue
		}
		behind := kubever.NodeLag(x.version)
		if x.isController() {
			behind = 1
		}
		switch {
		case x.name == apiServer:
		case c.addSkew(x, oldest, behind, "the API server"), c.addSkew(x, newest, behind, "the API server"):
		case !c.UpgradeTo.IsZero() && x.version.Minor < c.UpgradeTo.Minor && !x.isCoreController():
			c.addSkew(x, c.UpgradeTo, behind, "the API server after the upgrade")
		}
		if x.name == kubeProxy {
			c.checkBesideKubelet(x)
		}
	}
}

func (c *component) unknownVersion() finding.Finding {
	why := fmt.Sprintf("%q shows no Kubernetes version", c.tag)
	fix := "read it from the binary, with kubeneeds explain"
	if c.tag == "" {
		why, fix = "it has reported none", "start it, or delete the Node"
	}
	return finding.Finding{
		Rule: finding.VersionSkew, Severity: finding.Unknown, Subject: c.name, Evidence: []string{"at " + c.where()},
		Message: fmt.Sprintf("the version of %s is not known: %s", c.name, why), Fix: fix,
	}
}

func (c *checker) addSkew(x *component, server kubever.Version, behind int, other string) bool {
	problem := kubever.Skew(x.version, server, behind, 0)
	if problem == "" {
		return false
	}
	f := finding.Finding{
		Rule:     finding.VersionSkew,
		Severity: finding.Error,
		Subject:  x.name,
		Message:  fmt.Sprintf("%s is %s %s, v%s", x, problem, other, server),
		Evidence: []string{fmt.Sprintf("%s: %s", render.Count(len(x.places), "instance"), x.where())},
		Fix:      fmt.Sprintf("run %s %s to %s", x.name, kubever.Minor(server.Minor-behind), server.Series()),
	}
	var others []string
	for _, name := range history.Gates() {
		own, gate := history.At(name, x.version), c.gates.Gate(name)
		if x.version.Minor < server.Minor || !own.Exists || !own.Default || gate.Enabled == nil || *gate.Enabled {
			continue
		}
		if fields := history.FieldsOf(name); len(fields) > 0 {
			atStake := strings.Join(fields, ", ")
			f.Evidence = append(f.Evidence, fmt.Sprintf("it takes %s to be on, which the server has off; at stake: %s", name, atStake))
		} else {
			others = append(others, name)
		}
	}
	for _, field := range history.Fields() {
		if x.version.Minor < server.Minor && history.At(field.Gate, server).Default && !history.At(field.Gate, x.version).Default {
			others = slices.Compact(append(others, field.Gate+" ("+history.FieldsOf(field.Gate)[0]+")"))
		}
	}
	if len(others) > 0 {
		f.Evidence = append(f.Evidence, "defaults also differ for "+strings.Join(others, ", "))
	}
	if x.version.Minor > server.Minor {
		until := "until then"
		if x.name == cloudController { // most are built without Kubernetes' gates, and exit on them
			until += ", if its --help lists those gates"
		}
		f.Fix += fmt.Sprintf("; %s, give it the flag that \"kubeneeds gates --kube-version %s --as-flag\" prints", until, x.version.Series())
	}
	c.add(f)
	return true
}

func (c *checker) checkBesideKubelet(proxy *component) {
	lag := kubever.NodeLag(proxy.version)
	for _, other := range c.components {
		problem := kubever.Skew(proxy.version, other.version, lag, lag)
		if other.name != kubelet || other.version.IsZero() || problem == "" {
			continue
		}
		nodes := map[string]bool{"": true} // a DaemonSet's template stands for every node
		for _, node := range other.nodes {
			nodes[node] = true
		}
		if slices.ContainsFunc(proxy.nodes, func(node string) bool { return nodes[node] }) {
			c.add(finding.Finding{
				Rule:     finding.VersionSkew,
				Severity: finding.Error,
				Subject:  kubeProxy,
				Message:  fmt.Sprintf("%s is %s its node's %s", proxy, problem, other),
				Evidence: []string{"on " + other.where()},
				Fix:      fmt.Sprintf("bring them within %d minor versions", lag),
			})
		}
	}
}
