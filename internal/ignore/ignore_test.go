package ignore_test

import (
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/ignore"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

var gdb = finding.Finding{Rule: finding.MissingLibrary, Target: "app linux/arm64", Subject: "/usr/bin/gdb", Missing: "libpython3.so"}

func TestFlags(t *testing.T) {
	for value, want := range map[string]bool{
		"missing-library": true, "Missing-Library:/usr/*": true, "missing-library:gdb": true, "missing-library:libpython?.*": true,
		"missing-library:/usr": false, "missing-library:[": false, "broken-link": false,
	} {
		var list ignore.List
		Check(list.AddFlag(value))
		if got := list.Reason(gdb) != ""; got != want {
			t.Errorf("%s: ignored is %v", value, got)
		}
	}
}

func TestVersion1File(t *testing.T) {
	const file = "schemaVersion: 1\nignore:\n- rule: missing-library\n  target: '*amd64'\n  reason: other\n- Rule: missing-library\n  match: gdb\n  target: '*arm64'\n  reason: für die Fehlersuche\n"
	for form, content := range AsSaved(file) {
		t.Run(form, func(t *testing.T) {
			var list ignore.List
			Check(list.AddFile(TempFile(t, "ignore.yaml", content)))
			Equal(t, list.Reason(gdb), "für die Fehlersuche")
		})
	}
}

func TestBadFiles(t *testing.T) {
	for content, cause := range map[string]string{
		"ignore: []":       "schemaVersion is missing",
		"schemaVersion: 2": `"2" is not supported`,
		"schemaVersion: 1\nignore:\n- rule: broken-link":           "line 3: the entry needs a reason",
		"schemaVersion: 1\nignore:\n- {rule: typo, reason: x}":     `unknown rule "typo" (valid: `,
		"schemaVersion: 1\nignore:\n- {rule: broken-link, why: x}": `line 3: unknown key "why"`,
		"schemaVersion: 1\nignore: broken-link":                    "line 2: expected a list",
		"schemaVersion: 1\nignore: [":                              "line 2",
		"\x7fELF\x02\x00\x00":                                      "not a text file",
	} {
		ErrorContains(t, new(ignore.List).AddFile(TempFile(t, "ignore.yaml", content)), "ignore.yaml", cause)
	}
}
