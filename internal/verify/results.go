package verify

import "github.com/kubeneeds/kubeneeds/finding"

// Results gathers the findings of several places.
type Results struct {
	targets  []finding.Target
	findings []finding.Finding
}

// Add takes in what a checker, which may be nil, has found so far.
func (r *Results) Add(c *Checker) {
	if c != nil {
		target, findings := c.Result()
		r.targets = append(r.targets, target)
		r.findings = append(r.findings, findings...)
	}
}

// Report returns all that was added.
func (r *Results) Report() *finding.Report { return finding.NewReport(r.targets, r.findings) }
