package finding_test

import (
	"fmt"

	"github.com/kubeneeds/kubeneeds/finding"
)

func ExampleReport_Ignore() {
	report := finding.NewReport([]finding.Target{{Name: "app", Checked: 2}}, []finding.Finding{
		{Target: "app", Rule: finding.BrokenLink, Severity: finding.Warning, Subject: "/usr/bin/pager"},
		{Target: "app", Rule: finding.MissingLibrary, Severity: finding.Error, Subject: "/usr/bin/gdb"},
	})
	fmt.Println(report.Findings[0].Subject, report.Fails(finding.Error))

	report.Ignore(func(f finding.Finding) string {
		if f.Subject == "/usr/bin/gdb" {
			return "used only with the debug sidecar"
		}
		return ""
	})
	fmt.Println(report.Findings[0].Subject, report.Fails(finding.Error), report.Summary.Ignored)
	// Output:
	// /usr/bin/gdb true
	// /usr/bin/pager false 1
}
