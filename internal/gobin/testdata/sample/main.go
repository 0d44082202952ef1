// Command sample starts programs in each way that package gobin follows. Names
// that begin with "decoy" are never started.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	utilexec "k8s.io/utils/exec"
)

var (
	version     = "unset"
	fromStatic  = "static-variable"
	fromInit    string
	execCommand = exec.Command
	executor    utilexec.Interface
	logs        logger = printer{}
)

func init() {
	fromInit, _ = exec.LookPath("looked-up-in-init")
	executor = utilexec.New()
}

//go:noinline
func direct(ctx context.Context) {
	fmt.Println(exec.Command("direct", "decoy-argument").Run())
	fmt.Println(exec.CommandContext(ctx, "/sbin/with-context").Run())
	fmt.Println(syscall.Exec("/bin/replaces", nil, nil))
}

//go:noinline
func inner(verbose bool, name string, args ...string) error {
	if verbose {
		fmt.Println("decoy-log", name)
	}
	return exec.Command(name, args...).Run()
}

//go:noinline
func outer(label, name string) { fmt.Println(label, inner(len(label) > 3, name, "-x")) }

//go:noinline
func wrapped() { outer("decoy-label", "through-wrappers") }

//go:noinline
func branches(n int) {
	name := "first"
	if n > 1 {
		name = "the-second"
	}
	if n > 2 {
		name = "and-a-third-one"
	}
	fmt.Println(exec.Command(name).Run())
}

//go:noinline
func nameFor(v6 bool) string {
	if v6 {
		return "returned6"
	}
	return "returned"
}

//go:noinline
func results(v6 bool) { fmt.Println(exec.Command(nameFor(v6)).Run()) }

//go:noinline
func variables() {
	fmt.Println(exec.Command(fromStatic).Run(), exec.Command(fromInit).Run(), execCommand("function-variable").Run())
}

//go:noinline
func viaInterface(ctx context.Context, e utilexec.Interface) error {
	if _, err := e.LookPath("interface-lookpath"); err != nil {
		return err
	}
	if out, err := e.Command("interface-command", "a", "b").CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w", out, err)
	}
	cmd := e.CommandContext(ctx, "interface-context", os.Args...)
	cmd.SetStdin(os.Stdin)
	return cmd.Run()
}

// logger has the shape of the exec interface.
type logger interface {
	Add(key string, values ...string) logger
	With(key string) logger
}

type printer struct{}

func (p printer) Add(key string, values ...string) logger { fmt.Println(key, values); return p }
func (p printer) With(key string) logger                  { fmt.Println(key); return p }

//go:noinline
func lookalike() { logs = logs.Add("decoy-key", "a", "b").With("decoy-field") }

// A tracer is asked for as a command is, and starts its spans through the slot of CombinedOutput.
type (
	provider interface {
		Tracer(name string, options ...string) tracer
	}
	tracer interface {
		Start(ctx context.Context, name string, options ...string) (context.Context, fmt.Stringer)
	}
)

var traces provider

//go:noinline
func traced(ctx context.Context, name string, options []string) (context.Context, fmt.Stringer) {
	return traces.Tracer("decoy.example/scope").Start(ctx, name, options...)
}

//go:noinline
func dynamic() { fmt.Println(exec.Command(os.Getenv("decoy-variable")).Run()) }

func main() {
	ctx := context.Background()
	fmt.Println(version, "decoy-iptables", viaInterface(ctx, executor))
	wrapped()
	branches(len(os.Args))
	results(len(os.Args) > 1)
	variables()
	lookalike()
	traced(ctx, version, os.Args)
	dynamic()
	direct(ctx)
}
