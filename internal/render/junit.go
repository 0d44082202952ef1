package render

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a suite for each target. A finding that fails the check is a
// failure, an unknown one is skipped, and any other passes with its text.
func JUnit(w io.Writer, report *finding.Report, options Options) error {
	byTarget := map[string][]finding.Finding{}
	for _, f := range report.Findings {
		byTarget[f.Target] = append(byTarget[f.Target], f)
	}
	all := junitSuites{junitCounts: junitCounts{Name: "kubeneeds"}}
	for _, target := range report.Targets {
		suite := junitSuite{junitCounts: junitCounts{Name: Printable(target.Name)}}
		names := map[string]int{}
		for _, f := range byTarget[target.Name] {
			c := junitCase{
				Class: suite.Name,
				Name:  Printable(strings.TrimSpace(fmt.Sprintf("%s: %s %s", f.Rule, f.Subject, f.Missing))),
				File:  Printable(f.File),
			}
			// GitLab drops a case whose name it has seen.
			names[c.Name]++
			if names[c.Name] > 1 {
				c.Name += fmt.Sprintf(" (%d)", names[c.Name])
			}
			lines := append([]string{string(f.Severity) + ": " + Printable(f.Message)}, details(f)...)
			message := &junitMessage{Printable(f.Message), strings.Join(lines, "\n")}
			switch {
			case options.FailOn != "" && f.Severity.AtLeast(options.FailOn):
				c.Failure, suite.Failures = message, suite.Failures+1
			case f.Severity == finding.Unknown:
				c.Skipped, suite.Skipped = message, suite.Skipped+1
			default:
				c.Output = message.Text
			}
			suite.Cases = append(suite.Cases, c)
		}
		if len(suite.Cases) == 0 {
			suite.Cases = []junitCase{{Class: suite.Name, Name: "no problems", Output: Count(target.Checked, "check")}}
		}
		suite.Tests = len(suite.Cases)
		all.Suites = append(all.Suites, suite)
		all.Tests += suite.Tests
		all.Failures += suite.Failures
		all.Skipped += suite.Skipped
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
