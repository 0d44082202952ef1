package finding

import (
	"cmp"
	"slices"
)

// SchemaVersion is the version of a report's JSON form. Fields may be added
// within a version; none is removed or changes its meaning.
const SchemaVersion = 1

// Report is the result of checking one or more targets. Make one with
// [NewReport], which keeps the order and the summary right.
type Report struct {
	SchemaVersion int      `json:"schemaVersion"`
	Targets       []Target `json:"targets"`
	// Findings is never nil. It is ordered by target, then gravest first.
	Findings []Finding `json:"findings"`
	Ignored  []Ignored `json:"ignored,omitempty"`
	Summary  Summary   `json:"summary"`
}

// Target is a place that was checked.
type Target struct {
	Name string `json:"name"`
	// Group is shared by targets that should be alike, such as a cluster's
	// nodes. Their findings are shown together.
	Group string `json:"group,omitempty"`
	// Checked counts the programs and other needs that were judged there.
	Checked int `json:"checked"`
	// Facts says what was found or assumed about the place.
	Facts []Fact `json:"facts,omitempty"`
}

// Fact is one thing that a check found or assumed about a target.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Source says where the value came from, when that is not plain.
	Source string `json:"source,omitempty"`
}

// Ignored is a finding that the user set aside.
type Ignored struct {
	Finding
	Reason string `json:"reason"`
}

// Summary counts what was checked, and the findings by severity.
type Summary struct {
	Checked int `json:"checked"`
	Error   int `json:"error"`
	Warning int `json:"warning"`
	Unknown int `json:"unknown"`
	Note    int `json:"note"`
	Ignored int `json:"ignored,omitempty"`
}

// NewReport returns a report of the findings in the targets.
func NewReport(targets []Target, findings []Finding) *Report {
	r := &Report{
		SchemaVersion: SchemaVersion,
		Targets:       append([]Target{}, targets...),
		Findings:      append([]Finding{}, findings...),
	}
	position := make(map[string]int, len(targets))
	for i, t := range slices.Backward(targets) {
		position[t.Name] = i
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(position[a.Target], position[b.Target]),
			cmp.Compare(b.Severity.rank(), a.Severity.rank()),
			cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.Missing, b.Missing),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Subject, b.Subject),
			cmp.Compare(a.Message, b.Message),
		)
	})
	r.summarize()
	return r
}

// Ignore moves to Ignored each finding for which reason returns some text.
func (r *Report) Ignore(reason func(Finding) string) {
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		why := reason(f)
		if why != "" {
			r.Ignored = append(r.Ignored, Ignored{Finding: f, Reason: why})
		}
		return why != ""
	})
	r.summarize()
}

// Fails reports whether any finding is at least as grave as threshold.
func (r *Report) Fails(threshold Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity.AtLeast(threshold) })
}

func (r *Report) summarize() {
	r.Summary = Summary{Ignored: len(r.Ignored)}
	for _, t := range r.Targets {
		r.Summary.Checked += t.Checked
	}
	for _, f := range r.Findings {
		switch f.Severity {
		case Error:
			r.Summary.Error++
		case Warning:
			r.Summary.Warning++
		case Unknown:
			r.Summary.Unknown++
		case Note:
			r.Summary.Note++
		}
	}
}
