//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

const chrootVariable = "KUBENEEDS_E2E_CHROOT"

type chrootRequest struct {
	Root   string
	Config v1.Config
}

// startInRoot executes the config's command in a root as a container runtime
// would: by one execve, in new mount and network namespaces, with /proc mounted.
func startInRoot(t testing.TB, root string, config v1.Config) outcome {
	t.Helper()
	Check(os.MkdirAll(root+"/proc", 0o755))
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = []string{chrootVariable + "=" + string(Must(json.Marshal(chrootRequest{root, config})))}
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET}
	return runCommand(t, cmd)
}

func runInRoot(t testing.TB, root string, command ...string) outcome {
	t.Helper()
	return startInRoot(t, root, v1.Config{Cmd: command, Env: []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}})
}

// execInRoot is the child of startInRoot. It does not return.
func execInRoot(text string) {
	var request chrootRequest
	Check(json.Unmarshal([]byte(text), &request))
	config := request.Config
	Check(syscall.Mount("proc", request.Root+"/proc", "proc", 0, ""))
	Check(syscall.Chroot(request.Root))
	Check(os.Chdir(cmp.Or(config.WorkingDir, "/")))
	if uid, err := strconv.Atoi(config.User); err == nil {
		Check(syscall.Setgroups(nil))
		Check(syscall.Setuid(uid))
	}
	fmt.Fprintln(os.Stderr, "execve:", syscall.Exec(config.Cmd[0], config.Cmd, config.Env))
	os.Exit(126)
}
