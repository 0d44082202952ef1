package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/atomicfile"
	"github.com/kubeneeds/kubeneeds/internal/ignore"
	"github.com/kubeneeds/kubeneeds/internal/render"
)

const defaultIgnoreFile = ".kubeneeds-ignore.yaml"

// reportFlags are the flags that every check takes.
type reportFlags struct {
	format, failOn       string
	ignores, ignoreFiles []string
	outputFile, anchor   string
	verbose              bool
}

// makeCheck turns cmd into a check, whose report comes from run.
func makeCheck(cmd *cobra.Command, run func(cmd *cobra.Command, args []string) (*finding.Report, error)) {
	f := &reportFlags{format: "text", failOn: string(finding.Error)}
	addChoice(cmd, &f.format, "output", "o", "format", slices.Sorted(maps.Keys(render.Formats))...)
	addChoice(cmd, &f.failOn, "fail-on", "", "exit 1 from this severity up", "error", "warning", "unknown", "never")
	flags := cmd.Flags()
	f.addIgnoreFlags(cmd)
	flags.StringVar(&f.outputFile, "output-file", "", "write the report to this `FILE`, atomically")
	flags.StringVar(&f.anchor, "sarif-file", "Dockerfile", "in SARIF, the `FILE` for findings that are in none")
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
}

func (f *reportFlags) addIgnoreFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.ignores, "ignore", nil, "set aside findings of `RULE[:GLOB]`")
	cmd.Flags().StringArrayVar(&f.ignoreFiles, "ignore-file", nil, "read ignores from `FILE` (default "+defaultIgnoreFile+")")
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
	write := func(w io.Writer) error {
		options := displayOptions(w)
		options.Verbose = f.verbose
		options.Anchor = f.anchor
		options.Version = buildVersion()
		options.Command = cmd.Name()
		options.FailOn = finding.Severity(strings.TrimPrefix(f.failOn, "never"))
		return render.Formats[f.format](w, report, options)
	}
	if f.outputFile != "" {
		if err := atomicfile.Write(cmd.Context(), f.outputFile, write); err != nil {
			return err
		}
	} else if err := write(cmd.OutOrStdout()); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	if f.failOn != "never" && report.Fails(finding.Severity(f.failOn)) {
		return errFindings
	}
	return nil
}
