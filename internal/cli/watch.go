package cli

import (
	"context"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/container"
	"github.com/kubeneeds/kubeneeds/internal/preflight"
	"github.com/kubeneeds/kubeneeds/internal/watch"
)

func newWatchCommand() *cobra.Command {
	var options preflight.Options
	var report reportFlags
	var address string
	w := &watch.Watcher{Version: buildVersion()}
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Repeat the node's checks, and serve Prometheus metrics",
		Long: `Repeat the checks of "node" and "containers", and serve the result: /metrics,
/report (JSON), / (HTML) and /healthz. There is no authentication.`,
		Example: "  kubeneeds watch --root /host --interval 10m",
		Args:    cobra.NoArgs,
	}
	addPlanFlags(cmd, &options)
	report.addIgnoreFlags(cmd)
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:9747", "the `ADDRESS` to serve on")
	cmd.Flags().DurationVar(&w.Interval, "interval", 5*time.Minute, "the pause between scans")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if w.Interval <= 0 {
			return usageError(cmd, "--interval must be above zero")
		}
		ignores, err := report.loadIgnores()
		if err != nil {
			return err
		}
		w.Log = func(format string, args ...any) { say(cmd, format, args...) }
		w.Scan = func(ctx context.Context) (*finding.Report, []container.Certificate, error) {
			n, err := openNode(options)
			if err != nil {
				return nil, nil, err
			}
			n.Check()
			report, scan, err := withContainers(ctx, n, options.Root)
			if err != nil {
				return nil, nil, err
			}
			report.Ignore(ignores.Reason)
			return report, scan.Certificates, nil
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		say(cmd, "serving on http://%s", listener.Addr())
		return w.Run(cmd.Context(), listener)
	}
	return cmd
}
