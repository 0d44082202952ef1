// Package cli is the command line: flags in, a report out. Each command has
// its own file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/internal/render"
)

// The exit statuses.
const (
	exitClean       = 0
	exitFindings    = 1
	exitCannotCheck = 2
)

// errFindings ends a command whose report, already written, is a failure.
var errFindings = errors.New("findings at or above --fail-on")

// version is set by the linker in a release build.
var version string

// Main runs the program with the process's own arguments and streams.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once, but an impatient one would cut its tidying up short.
	context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, stop) })
	return Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr)
}

// Run runs the command in args, which start with the program's name, and
// returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := NewRoot()
	switch name := filepath.Base(args[0]); {
	case strings.HasPrefix(name, "kubectl_complete-"):
		args = slices.Insert(slices.Clone(args), 1, cobra.ShellCompRequestCmd)
	case strings.HasPrefix(name, "kubectl-"):
		callItself(root, "kubectl needs")
	}
	root.SetArgs(args[1:])
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitClean
	case errors.Is(err, errFindings):
		return exitFindings
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	fmt.Fprintf(stderr, "%s: %s\n", root.DisplayName(), render.Printable(strings.Join(strings.Fields(err.Error()), " ")))
	return exitCannotCheck
}

// NewRoot returns the tree of commands.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubeneeds",
		Short: "Check that Kubernetes node components have what they need",
		Long: `kubeneeds works out what a node component needs, checks the place where it
really runs, and gives the fix. It never runs what it inspects.

Exit status: 0 nothing at or above --fail-on, 1 findings, 2 could not check.`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), "FlagUsages", "FlagUsagesWrapped 80"))
	root.SetVersionTemplate("kubeneeds {{.Version}}\n")
	root.Flags().Bool("version", false, "print the version")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, "%v", err) })
	root.AddCommand(newImageCommand(), newExplainCommand(), newBundleCommand(), newNodeCommand(), newContainersCommand(),
		newManifestCommand(), newGatesCommand(), newClusterCommand(), newWatchCommand())
	return root
}

// callItself makes the help use another name for the program.
func callItself(root *cobra.Command, name string) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: name}
	for _, cmd := range root.Commands() {
		cmd.Example = strings.ReplaceAll(cmd.Example, "kubeneeds ", name+" ")
	}
}

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s (see \"%s --help\")", fmt.Sprintf(format, args...), cmd.CommandPath())
}

// needArgs refuses a call without arguments, saying what they should be.
func needArgs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usageError(cmd, "name at least one %s", what)
		}
		return nil
	}
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "v0.0.0-dev"
}
