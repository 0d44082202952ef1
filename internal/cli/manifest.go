package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/atomicfile"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/manifest"
	"github.com/kubeneeds/kubeneeds/internal/oci"
	"github.com/kubeneeds/kubeneeds/internal/render"
	"github.com/kubeneeds/kubeneeds/internal/servergates"
	"github.com/kubeneeds/kubeneeds/internal/textfile"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

type manifestFlags struct {
	cluster                       *kubeFlags
	client                        oci.Client
	mode, version, host, platform string
	gates, features, catalogs     []string
	live, images, fix, diff       bool
}

func newManifestCommand() *cobra.Command {
	var f manifestFlags
	cmd := &cobra.Command{
		Use:   "manifest FILE|DIR|-...",
		Short: "Find mounts that will go stale, and fields that a server will not take",
		Long: `Check manifests before they ship: mounts that will go stale and, for a given or
a live API server, fields that it rejects or drops and versions it does not serve.`,
		Example: `  kubeneeds manifest deploy/ --kube-version 1.28
  helm template ./chart | kubeneeds manifest - --live
  kubeneeds manifest kube-proxy.yaml --diff`,
		Args: needArgs("file or directory, or - for standard input"),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.gates, "feature-gates", nil, "the server's gates, as `NAME=BOOL` pairs")
	flags.BoolVar(&f.live, "live", false, "try each object on the real server, storing nothing")
	flags.BoolVar(&f.images, "images", false, "check commands, probes and hooks in the containers' images")
	flags.StringVar(&f.host, "host", "", "with --images, take hostPath volumes from this `ROOT` directory")
	flags.StringVar(&f.platform, "platform", "", "with --images, the `PLATFORM` (default the host's, or linux/amd64)")
	flags.BoolVar(&f.fix, "fix", false, "rewrite the files where that is safe")
	flags.BoolVar(&f.diff, "diff", false, "show what --fix would change, and change nothing")
	addComponentFlags(cmd, &f.mode, &f.version, &f.features, &f.catalogs)
	addRegistryFlags(cmd, &f.client.Insecure, &f.client.CAFile)
	f.cluster = addKubeFlags(cmd)
	makeCheck(cmd, f.run)
	return cmd
}

func (f *manifestFlags) run(cmd *cobra.Command, paths []string) (*finding.Report, error) {
	ctx := cmd.Context()
	defer f.client.Close()
	files, err := manifest.Load(paths, pipedInput(cmd))
	if err != nil {
		return nil, err
	}
	options, facts, err := f.options(ctx)
	if err != nil {
		return nil, err
	}
	result, err := manifest.Check(ctx, files, options)
	if err == nil && (f.fix || f.diff) {
		if files, err = f.mend(cmd, files, result); err == nil && !f.diff {
			result, err = manifest.Check(ctx, files, options)
		}
	}
	if err != nil {
		return nil, err
	}
	// Files without findings are counted, not listed.
	read := finding.Fact{Name: "read", Value: render.Count(len(result.Targets), "file")}
	summary := finding.Target{Name: "manifests", Facts: append(facts, read)}
	targets := slices.DeleteFunc(result.Targets, func(t finding.Target) bool {
		clean := !slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Target == t.Name })
		if clean {
			summary.Checked += t.Checked
		}
		return clean
	})
	if options.Host != nil {
		target, findings := options.Host.Result()
		targets = append(targets, target)
		result.Findings = append(result.Findings, findings...)
	}
	return finding.NewReport(append([]finding.Target{summary}, targets...), result.Findings), nil
}

func (f *manifestFlags) options(ctx context.Context) (o manifest.Options, facts []finding.Fact, err error) {
	if o.Catalog, err = catalog.Load(f.catalogs...); err != nil {
		return o, nil, err
	}
	choices, choicesErr := verify.ParseChoices(o.Catalog, f.mode, f.version, f.features)
	settings, gatesErr := history.ParseSettings(strings.Join(f.gates, ","))
	switch err = cmp.Or(choicesErr, gatesErr); {
	case err != nil:
		return o, nil, err
	case f.live && (f.version != "" || len(f.gates) > 0):
		return o, nil, errors.New("--live asks the server, so it does not go with --kube-version or --feature-gates")
	case !f.live && (f.cluster.file != "" || f.cluster.overrides.CurrentContext != ""):
		return o, nil, errors.New("--kubeconfig and --context need --live; without it no server is asked")
	case f.host != "" && !f.images:
		return o, nil, errors.New("--host needs --images")
	case f.live:
		client, err := f.cluster.client()
		if err != nil {
			return o, nil, err
		}
		state, err := servergates.Discover(ctx, client, nil)
		if err != nil {
			return o, nil, err
		}
		o.Server = &manifest.Server{Version: state.Version, Gates: state.Settings(), Client: client}
		o.DryRun = true
		facts = []finding.Fact{{Name: "server", Value: state.Servers[0].GitVersion, Source: client.Server}}
	case f.version != "" || len(f.gates) > 0:
		o.Server = &manifest.Server{Version: cmp.Or(choices.Version, history.Newest()), Gates: map[string]bool{}}
		for name, on := range settings {
			name = history.Spelling(name)
			if problem := history.Problem(name, on, o.Server.Version); problem != "" {
				return o, nil, errors.New("--feature-gates: " + problem)
			}
			o.Server.Gates[name] = on
		}
		if conflicts := history.TableOf(o.Server.Version).Conflicts(o.Server.Gates); len(conflicts) > 0 {
			return o, nil, fmt.Errorf("--feature-gates: %s, so a %s server would not start", conflicts[0], o.Server.Version.Series())
		}
		_, remark := history.Nearest(o.Server.Version)
		facts = []finding.Fact{{Name: "server", Value: o.Server.Version.String(), Source: remark}}
	}
	o.Choices = verify.Choices{Mode: choices.Mode, Features: choices.Features}
	if o.Host, err = verify.OpenHost(f.host, o.Catalog); err == nil && f.images {
		o.Images, err = f.imageLoader(o)
	}
	return o, facts, err
}

func (f *manifestFlags) imageLoader(o manifest.Options) (func(context.Context, string) (verify.Image, error), error) {
	platforms, err := oci.ParsePlatforms(strings.Fields(f.platform))
	machine := "amd64"
	if o.Host != nil {
		machine = o.Host.Loader.Env.Target.String()
	}
	f.client.Keep = oci.KeepFor(o.Catalog)
	loaded := map[string]verify.Image{}
	return func(ctx context.Context, name string) (verify.Image, error) {
		if image, ok := loaded[name]; ok {
			return image, nil
		}
		_, images, err := f.client.OpenText(ctx, name, platforms)
		if err == nil {
			loaded[name], err = oci.ForMachine(images, machine).Load(ctx)
		}
		return loaded[name], err
	}, err
}

// mend writes or shows the changes, and returns the files as they then are. The
// diff, or the text that came on stdin, takes the report's place on stdout.
func (f *manifestFlags) mend(cmd *cobra.Command, files []*manifest.File, result *manifest.Result) ([]*manifest.File, error) {
	fixed := make([]*manifest.File, len(files))
	for i, file := range files {
		var err error
		if fixed[i], err = result.Fixed(file); err != nil {
			return nil, err
		}
	}
	stdout := cmd.OutOrStdout()
	for i, file := range files {
		write := func(w io.Writer) error {
			_, err := w.Write(fixed[i].Raw)
			return err
		}
		var err error
		switch {
		case f.diff:
			cmd.SetOut(cmd.ErrOrStderr())
			before, _ := textfile.Decode(file.Raw)
			after, _ := textfile.Decode(fixed[i].Raw)
			for line := range strings.Lines(string(diff.Diff(file.Name, before, file.Name, after))) {
				fmt.Fprintln(stdout, strings.ReplaceAll(render.Printable(strings.TrimSuffix(line, "\n")), `\t`, "\t"))
			}
		case file.Name == manifest.Stdin:
			cmd.SetOut(cmd.ErrOrStderr())
			err = write(stdout)
		case fixed[i] != file:
			err = atomicfile.Write(cmd.Context(), file.Name, write)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, change := range slices.Compact(result.Mended) {
		if !f.diff {
			say(cmd, "fixed %s", change)
		}
	}
	return fixed, nil
}
