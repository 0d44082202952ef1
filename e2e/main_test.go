//go:build e2e

// Package e2e compares kubeneeds with the real thing: the kernel, the loaders,
// Debian's programs, a registry and Kubernetes. It needs root, and what
// hack/install.sh installs; a missing tool is a failure. Run it with "make e2e".
package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

var (
	// binary is the kubeneeds under test, and project its source tree.
	binary, project string
	// cache holds what hack/install.sh fetched.
	cache string
)

func TestMain(m *testing.M) {
	if request := os.Getenv(chrootVariable); request != "" {
		execInRoot(request)
	}
	if os.Geteuid() != 0 {
		fmt.Fprintln(os.Stderr, "the end-to-end tests need root")
		os.Exit(1)
	}
	project = Must(filepath.Abs(".."))
	cache = strings.TrimSpace(string(Must(exec.Command("../hack/install.sh", "dir").Output())))
	dir := Must(os.MkdirTemp("", "kubeneeds-e2e-"))
	Check(os.Chmod(dir, 0o755))
	binary = filepath.Join(dir, "kubeneeds")
	build := exec.Command("go", "build", "-o", binary, "../cmd/kubeneeds")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	Check(build.Run())
	status := m.Run()
	Check(os.RemoveAll(dir))
	os.Exit(status)
}

// outcome is how a command ended.
type outcome struct {
	status         int
	stdout, stderr string
}

func (o outcome) String() string { return fmt.Sprintf("exit %d\n%s%s", o.status, o.stdout, o.stderr) }

func runCommand(t testing.TB, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited && !errors.Is(err, exec.ErrWaitDelay) {
		t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// succeeded returns the output of a command that must have worked.
func (o outcome) succeeded(t testing.TB) string {
	t.Helper()
	if o.status != 0 {
		t.Fatal(o)
	}
	return o.stdout
}

// report returns the JSON report of a check, whose exit status must match it.
func (o outcome) report(t testing.TB) *finding.Report {
	t.Helper()
	var report finding.Report
	if err := json.Unmarshal([]byte(o.stdout), &report); err != nil || o.status != min(1, report.Summary.Error) {
		t.Fatalf("%v: %s", err, o)
	}
	return &report
}

// shellCommand runs a bash script in dir, with kubeneeds on PATH.
func shellCommand(dir, script string, env ...string) *exec.Cmd {
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "CACHE="+cache, "PROJECT="+project), env...)
	return cmd
}

// shell runs a script that must succeed, and returns its output.
func shell(t testing.TB, dir, script string, env ...string) string {
	t.Helper()
	return runCommand(t, shellCommand(dir, script, env...)).succeeded(t)
}

func kubeneeds(t testing.TB, args ...string) outcome {
	t.Helper()
	return runCommand(t, exec.Command(binary, args...))
}

func check(t testing.TB, args ...string) *finding.Report {
	t.Helper()
	return kubeneeds(t, append(args, "-o", "json")...).report(t)
}

// imageOf packs a directory into a new OCI layout, and returns its reference.
func imageOf(t testing.TB, dir string, config v1.Config) string {
	t.Helper()
	layer := shell(t, dir, "tar --numeric-owner --xattrs --xattrs-include=security.capability -c .")
	return "oci:" + Layout(Image{Config: config, Layers: [][]byte{[]byte(layer)}}).TempDir(t)
}

// debianRoot returns a read-only root that hack/install.sh built.
func debianRoot(name string) string { return filepath.Join(cache, "roots", name) }

// copyRoot returns a copy of a root, made of hard links where it can be: files
// in it may be removed or replaced, but not edited.
func copyRoot(t testing.TB, root string) string {
	t.Helper()
	dir := t.TempDir()
	shell(t, dir, `cp -al "$FROM/." . 2>/dev/null || cp -a "$FROM/." .`, "FROM="+root)
	return dir
}

// background runs a command until the test ends.
func background(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Check(cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func awaitListener(t testing.TB, network, address string) {
	t.Helper()
	eventually(t, address, func() bool {
		connection, err := net.Dial(network, address)
		return err == nil && connection.Close() == nil
	})
}

// startRegistry starts Debian's docker-registry on loopback, and returns its address.
func startRegistry(t testing.TB) string {
	t.Helper()
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	Check(listener.Close())
	config := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %s}}\nhttp: {addr: %q}\n", t.TempDir(), address)
	background(t, exec.Command("docker-registry", "serve", TempFile(t, "registry.yaml", config)))
	awaitListener(t, "tcp", address)
	return address
}
