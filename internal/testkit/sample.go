package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	_ "k8s.io/utils/exec" // the sample imports it, and "go mod tidy" does not look in testdata
)

// SamplePackage is a Go program that starts others in many ways.
const SamplePackage = "github.com/kubeneeds/kubeneeds/internal/gobin/testdata/sample"

// BuildSample builds [SamplePackage] for Linux, stripped and stamped as v1.31.4,
// and returns the file's name.
func BuildSample(tb testing.TB, env []string, flags ...string) string {
	tb.Helper()
	name := filepath.Join(tb.TempDir(), "renamed")
	args := append([]string{"build", "-o", name, "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X main.version=v1.31.4"}, flags...)
	cmd := exec.Command("go", append(args, SamplePackage)...)
	cmd.Env = append(append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0"), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, output)
	}
	return name
}
