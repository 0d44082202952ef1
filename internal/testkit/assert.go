package testkit

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubeneeds/kubeneeds/finding"
)

// Equal fails the test unless got is want. Empty and nil are alike.
func Equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		tb.Errorf("(-want +got):\n%s", diff)
	}
}

// Contains fails the test unless text holds each of parts.
func Contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// ErrorContains ends the test unless err is an error that holds each of parts.
func ErrorContains(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	if err == nil {
		tb.Fatalf("got no error, want one with %q", parts)
	}
	Contains(tb, err.Error(), parts...)
}

// Brief gives each finding that is at least as grave as least as
// "severity rule subject missing".
func Brief(findings []finding.Finding, least finding.Severity) []string {
	var lines []string
	for _, f := range findings {
		if f.Severity.AtLeast(least) {
			line := strings.Join([]string{string(f.Severity), string(f.Rule), f.Subject}, " ")
			if f.Missing != "" && f.Missing != f.Subject {
				line += " " + f.Missing
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// Prose gives all that the findings say in words.
func Prose(findings []finding.Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(append(lines, f.Message, strings.Join(f.Chain, " -> "), f.Fix), f.Evidence...)
	}
	return strings.Join(lines, "\n")
}
