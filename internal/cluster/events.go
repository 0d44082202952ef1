package cluster

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/servergates"
)

var gateRejection = regexp.MustCompile(`feature[ -]gate '?"?(\w+)|field label not supported: (status\.hostIPs)`)

func (c *checker) checkEvents(ctx context.Context) error {
	type event struct {
		Message        string
		InvolvedObject struct{ Kind, Namespace, Name string }
		Source         struct{ Component string }
	}
	events, err := kube.List[event](ctx, c.client, "/api/v1/events?fieldSelector="+url.QueryEscape("type=Warning"))
	seen := map[string]bool{}
	for _, e := range events {
		match := gateRejection.FindStringSubmatch(e.Message)
		if match == nil {
			continue
		}
		name := strings.Replace(match[1]+match[2], "status.hostIPs", "PodHostIPs", 1)
		subject := e.InvolvedObject.Kind + " " + strings.TrimPrefix(e.InvolvedObject.Namespace+"/"+e.InvolvedObject.Name, "/")
		if gate := c.gates.Gate(name); seen[subject+name] || gate.Enabled == nil || *gate.Enabled && gate.Source != servergates.Assumed {
			continue // it is on now, so the event is of the past
		}
		seen[subject+name] = true
		f := finding.Finding{
			Rule:     finding.RejectedField,
			Severity: finding.Error,
			Subject:  subject,
			Missing:  name,
			Evidence: []string{"its event says: " + e.Message},
			Message:  fmt.Sprintf("a controller's write for %s was refused, as feature gate %s is off in the API server", subject, name),
			Fix:      fmt.Sprintf("start that controller with --feature-gates=%s=false if it has that gate, or turn the gate on in the API server", name),
		}
		for _, other := range c.components {
			if other.isController() && !other.version.IsZero() && history.At(name, other.version).Default {
				f.Evidence = append(f.Evidence, fmt.Sprintf("%s has %s on by default, and is the likely writer", other, name))
			}
		}
		c.add(f)
	}
	c.target.Checked++
	return c.permitted(err, "list", "", "events")
}
