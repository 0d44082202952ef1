package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/ignore"
	"github.com/kubeneeds/kubeneeds/internal/render"
)

const defaultIgnoreFile = ".kubeneeds-ignore.yaml"

// reportFlags are the flags that every check takes.
type reportFlags struct {
	format, failOn       string
	ignores, ignoreFiles []string
	verbose              bool
}

// makeCheck turns cmd into a check, whose report comes from run.
func makeCheck(cmd *cobra.Command, run func(cmd *cobra.Command, args []string) (*finding.Report, error)) *reportFlags {
	f := &reportFlags{format: "text", failOn: string(finding.Error)}
	addChoice(cmd, &f.format, "output", "o", "format", slices.Sorted(maps.Keys(render.Formats))...)
	addChoice(cmd, &f.failOn, "fail-on", "", "exit 1 from this severity up", "error", "warning", "unknown", "never")
	flags := cmd.Flags()
	flags.StringArrayVar(&f.ignores, "ignore", nil, "set aside findings of `RULE[:GLOB]`")
	flags.StringArrayVar(&f.ignoreFiles, "ignore-file", nil, "read ignores from `FILE` (default "+defaultIgnoreFile+")")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show notes and ignored findings")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ignores, err := f.loadIgnores()
		if err != nil {
			return err
		}
		report, err := run(cmd, args)
		if err != nil {
			return err
		}
		report.Ignore(ignores.Reason)
		return f.write(cmd, report)
	}
	return f
}

func (f *reportFlags) loadIgnores() (*ignore.List, error) {
	list, files := &ignore.List{}, f.ignoreFiles
	if _, err := os.Lstat(defaultIgnoreFile); len(files) == 0 && err == nil {
		files = []string{defaultIgnoreFile}
	}
	for _, file := range files {
		if err := list.AddFile(file); err != nil {
			return nil, err
		}
	}
	for _, value := range f.ignores {
		if err := list.AddFlag(value); err != nil {
			return nil, fmt.Errorf("--ignore: %w", err)
		}
	}
	return list, nil
}

func (f *reportFlags) write(cmd *cobra.Command, report *finding.Report) error {
	options := displayOptions(cmd.OutOrStdout())
	options.Verbose = f.verbose
	if err := render.Formats[f.format](cmd.OutOrStdout(), report, options); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	if f.failOn != "never" && report.Fails(finding.Severity(f.failOn)) {
		return errFindings
	}
	return nil
}
