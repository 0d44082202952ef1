// Package finding defines what every kubeneeds check returns: findings, each
// with its evidence and its fix, gathered in a report. The JSON form of
// [Report] is the output of "kubeneeds -o json".
package finding

// Finding is one unmet need, or one thing that could not be seen.
//
// Its strings can hold any text from an image, node or cluster, control
// characters included. Escape them for the medium that shows them.
type Finding struct {
	Rule     Rule     `json:"rule"`
	Severity Severity `json:"severity"`
	// Target is the place that was checked, such as an image and its platform.
	Target string `json:"target"`
	// Subject is the thing at fault, such as a program's path.
	Subject string `json:"subject"`
	// Missing names what is lacking, where something is.
	Missing string `json:"missing,omitempty"`
	Message string `json:"message"`
	// File and Line say where in a user's file the fault is, if it is in one.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Chain leads from the subject to the fault; each element needs the next.
	Chain    []string `json:"chain,omitempty"`
	Evidence []string `json:"evidence,omitempty"`
	// Fix is a command or an instruction that mends the fault. For an
	// [Unknown] finding it says what would settle the question.
	Fix string `json:"fix,omitempty"`
}

// Severity says how much a finding matters.
type Severity string

// The severities, gravest first.
const (
	// Error means that it is broken, or will be when used.
	Error Severity = "error"
	// Warning is a real risk, or something broken that is not known to be used.
	Warning Severity = "warning"
	// Unknown means that it could not be seen. It is no pass and no failure.
	Unknown Severity = "unknown"
	// Note is worth knowing and needs no action.
	Note Severity = "note"
)

// AtLeast reports whether s is as grave as other, or graver.
func (s Severity) AtLeast(other Severity) bool { return s.rank() >= other.rank() }

func (s Severity) rank() int {
	switch s {
	case Error:
		return 4
	case Warning:
		return 3
	case Unknown:
		return 2
	case Note:
		return 1
	}
	return 0
}
