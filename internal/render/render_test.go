package render_test

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/render"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func written(format string, findings ...finding.Finding) string {
	var out strings.Builder
	report := finding.NewReport([]finding.Target{{Name: Hostile, Checked: 3, Facts: []finding.Fact{{Name: Hostile, Value: Hostile}}}}, findings)
	Check(render.Formats[format](&out, report, render.Options{Command: "image", FailOn: finding.Error}))
	return out.String()
}

var hostile = finding.Finding{
	Rule: finding.MissingLibrary, Severity: finding.Error, Target: Hostile, Subject: Hostile, Missing: Hostile, Message: Hostile,
	Chain: []string{Hostile, Hostile}, Evidence: []string{Hostile}, Fix: Hostile,
}

func TestNamesStayText(t *testing.T) {
	for format := range render.Formats {
		out := written(format, hostile)
		if !utf8.ValidString(out) || strings.ContainsFunc(out, func(c rune) bool { return unicode.IsControl(c) && c != '\n' }) {
			t.Errorf("%s holds a control character: %q", format, out)
		}
	}
	Equal(t, strings.Contains(written("html", hostile)+written("junit", hostile), "<img"), false)
	Equal(t, len(written("brief", hostile, hostile)) <= 81, true)
}

func TestSARIF(t *testing.T) {
	type location struct {
		PhysicalLocation struct {
			ArtifactLocation struct{ URI string }
			Region           struct{ StartLine int }
		}
	}
	var log struct {
		Runs []struct {
			Results []struct {
				Level     string
				Locations []location
			}
		}
	}
	inFile := finding.Finding{Rule: finding.SubPathMount, Severity: finding.Unknown, Target: Hostile, File: "./deploy/my pod.yaml", Line: 7}
	Check(json.Unmarshal([]byte(written("sarif", hostile, inFile)), &log))
	var got []string
	for _, result := range log.Runs[0].Results {
		at := result.Locations[0].PhysicalLocation
		got = append(got, result.Level+" "+at.ArtifactLocation.URI+strings.Repeat("|", at.Region.StartLine))
	}
	Equal(t, got, []string{"error Dockerfile|", "note deploy/my%20pod.yaml|||||||"})
	Contains(t, written("sarif"), `"results": []`)
}

func TestJUnit(t *testing.T) {
	var suites struct {
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string  `xml:"name,attr"`
			Failure *string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	warning := hostile
	warning.Severity = finding.Warning
	Check(xml.Unmarshal([]byte(written("junit", hostile, warning)), &suites))
	Equal(t, []bool{suites.Failures == 1, suites.Cases[0].Failure != nil, suites.Cases[1].Failure == nil, suites.Cases[0].Name != suites.Cases[1].Name}, []bool{true, true, true, true})
}

func TestPrometheus(t *testing.T) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	text := written("prometheus", hostile, hostile)
	Equal(t, len(Must(parser.TextToMetricFamilies(strings.NewReader(text)))), 2)
	Contains(t, text, `kubeneeds_findings{command="image",rule="missing-library",severity="error"} 2`+"\n")
}

func TestVersion1ReportOpens(t *testing.T) {
	const stored = `{"schemaVersion":1,"targets":[{"name":"a","group":"g","checked":1,"facts":[{"name":"n","value":"v","source":"s"}]}],` +
		`"findings":[{"rule":"swap","severity":"error","target":"a","subject":"s","missing":"m","message":"t","file":"f","line":1,"chain":["c"],"evidence":["e"],"fix":"x"}],` +
		`"ignored":[{"rule":"swap","severity":"note","target":"a","subject":"s","message":"t","reason":"r"}],"summary":{"checked":1,"error":1,"warning":0,"unknown":0,"note":0,"ignored":1}}`
	var report finding.Report
	Check(json.Unmarshal([]byte(stored), &report))
	Equal(t, string(Must(json.Marshal(report))), stored)
}
