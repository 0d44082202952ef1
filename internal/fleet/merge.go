package fleet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/kubeneeds/kubeneeds/finding"
)

// Result is what one node's pod printed, or why there was none.
type Result struct {
	Node   string
	Output []byte
	Err    error
}

// Merge makes each node one target of the group "nodes", its containers included.
func Merge(results []Result) *finding.Report {
	var targets []finding.Target
	var findings []finding.Finding
	for _, result := range results {
		target := finding.Target{Name: "node " + result.Node, Group: "nodes"}
		var report finding.Report
		isReport := json.Unmarshal(result.Output, &report) == nil && report.SchemaVersion == finding.SchemaVersion && len(report.Targets) > 0
		if result.Err == nil && !isReport {
			result.Err = fmt.Errorf("its pod gave no report: %.200s", bytes.TrimSpace(result.Output))
		}
		if result.Err != nil {
			targets, findings = append(targets, target), append(findings, finding.Finding{
				Rule:     finding.NotInspected,
				Severity: finding.Unknown,
				Target:   target.Name,
				Subject:  "node",
				Message:  "the node was not checked: " + podName.ReplaceAllString(result.Err.Error(), "kubeneeds-*"),
			})
			continue
		}
		target.Facts, target.Checked = report.Targets[0].Facts, report.Summary.Checked
		for _, f := range report.Findings {
			if f.Target != report.Targets[0].Name {
				f.Evidence = slices.Insert(f.Evidence, 0, "in "+f.Target)
			}
			f.Target = target.Name
			findings = append(findings, f)
		}
		targets = append(targets, target)
	}
	return finding.NewReport(targets, findings)
}

// podName is taken out of messages, so that one refusal is one cause.
var podName = regexp.MustCompile(`kubeneeds-\w{8}-\d+`)
