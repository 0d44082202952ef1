package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/cluster"
	"github.com/kubeneeds/kubeneeds/internal/fleet"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

// agentImage is set by the linker in a release build that has an image.
var agentImage string

func newClusterCommand() *cobra.Command {
	var upgradeTo string
	var catalogs []string
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Check a cluster's version skew, gates and node components",
		Long: `Check a cluster through its API: version skew, the manifests of its node
components, and events that show a feature gate's refusal. It only reads, unless
--nodes is given.`,
		Example: `  kubeneeds cluster
  kubeneeds cluster --upgrade-to 1.35`,
		Args: cobra.NoArgs,
	}
	flags := addKubeFlags(cmd)
	cmd.Flags().StringVar(&upgradeTo, "upgrade-to", "", "say what would break on this `VERSION`")
	nodes := fleet.Options{Say: func(format string, args ...any) { say(cmd, format, args...) }}
	withNodes := cmd.Flags().Bool("nodes", false, "also check each Linux node, in short-lived pods")
	cmd.Flags().StringVar(&nodes.Image, "agent-image", agentImage, "with --nodes, the kubeneeds `IMAGE` to run")
	cmd.Flags().StringVarP(&nodes.Selector, "selector", "l", "", "with --nodes, only those with these `LABELS`")
	cmd.Flags().IntVar(&nodes.Concurrency, "concurrency", 20, "with --nodes, how many pods run at once")
	cmd.Flags().DurationVar(&nodes.Deadline, "deadline", 10*time.Minute, "with --nodes, when to give up on the rest")
	addCatalogFlag(cmd, &catalogs)
	makeCheck(cmd, func(cmd *cobra.Command, _ []string) (report *finding.Report, err error) {
		if *withNodes && (nodes.Image == "" || nodes.Concurrency < 1 || nodes.Deadline <= 0) {
			return nil, usageError(cmd, "--nodes needs --agent-image, which \"make image\" builds, and a concurrency and deadline above zero")
		}
		var options cluster.Options
		if options.UpgradeTo, err = kubever.ParseKubernetes(upgradeTo); err != nil {
			return nil, err
		}
		if options.Catalog, err = catalog.Load(catalogs...); err != nil {
			return nil, err
		}
		client, err := flags.client()
		if err != nil {
			return nil, err
		}
		if report, err = cluster.Check(cmd.Context(), client, options); err != nil || !*withNodes {
			return report, err
		}
		bar := newProgressBar(cmd.ErrOrStderr(), "checking nodes", func(n int64) string { return fmt.Sprint(n) })
		defer bar.clear()
		nodes.Progress = bar.update
		merged, err := fleet.Check(cmd.Context(), client, nodes)
		if err != nil {
			return nil, err
		}
		return finding.NewReport(slices.Concat(report.Targets, merged.Targets), slices.Concat(report.Findings, merged.Findings)), nil
	})
	return cmd
}
