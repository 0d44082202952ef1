package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/container"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/preflight"
	"github.com/kubeneeds/kubeneeds/internal/render"
)

type containersFlags struct {
	options            preflight.Options
	socket, kubeconfig string
	restart, yes       bool
}

func newContainersCommand() *cobra.Command {
	var f containersFlags
	cmd := &cobra.Command{
		Use:   "containers",
		Short: "Find stale mounts and broken tools in running containers",
		Long: `Look at every running container from the host, running nothing inside them.

A bind mount holds an inode, so a file that is replaced on the host stays old in
the container. This finds such mounts, and certificates that are near expiry.`,
		Example: `  kubeneeds containers
  kubeneeds containers --restart-stale`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	addRootFlag(cmd, &f.options.Root)
	flags.StringVar(&f.socket, "runtime-endpoint", "", "the CRI `SOCKET` (default the kubelet's, and the usual ones)")
	flags.BoolVar(&f.restart, "restart-stale", false, "have the kubelet restart the containers with stale mounts")
	flags.BoolVarP(&f.yes, "yes", "y", false, "restart without asking")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "ask for restart policies with this `FILE` (default the kubelet's)")
	addCatalogFlag(cmd, &f.options.Catalogs)
	makeCheck(cmd, f.run)
	return cmd
}

func newScanner(n *preflight.Node, root, socket string) *container.Scanner {
	sockets := slices.Concat([]string{n.Plan.Kubelet.RuntimeEndpoint}, preflight.RuntimeSockets)
	if socket != "" {
		sockets = []string{socket}
	}
	return &container.Scanner{Root: root, Sockets: sockets, Node: n}
}

func (f *containersFlags) run(cmd *cobra.Command, _ []string) (*finding.Report, error) {
	if err := requireLinux(f.options); err != nil {
		return nil, err
	}
	// The plan only helps to find the runtime, so a fault in it must not hide stale mounts.
	n, err := preflight.OpenAnyway(f.options, func(err error) error {
		say(cmd, "passing over %v", err)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if f.socket != "" && !n.Loader.Root.Exists(strings.TrimPrefix(f.socket, "unix://")) {
		return nil, fmt.Errorf("--runtime-endpoint: there is no %s", f.socket)
	}
	scanner := newScanner(n, f.options.Root, f.socket)
	defer scanner.Close()
	scan, err := scanner.Scan(cmd.Context())
	if err == nil && f.restart && len(scan.Stale) > 0 {
		restarter := &container.Restarter{Scanner: scanner, StaticPodDir: n.Plan.StaticPodDir()}
		restarter.GetPod = func(ctx context.Context, namespace, name string) (*container.Pod, error) {
			file := f.kubeconfig
			if file == "" && n.Plan.Kubeconfig != "" {
				file = filepath.Join(f.options.Root, n.Plan.Kubeconfig)
			}
			client, err := kube.Load(file, &clientcmd.ConfigOverrides{})
			if err != nil {
				return nil, err
			}
			return kube.Get[*container.Pod](ctx, client, "/api/v1/namespaces/"+namespace+"/pods/"+name)
		}
		if err = f.restartStale(cmd, restarter, scan.Stale); err == nil {
			scan, err = scanner.Scan(cmd.Context())
		}
	}
	if err != nil {
		return nil, err
	}
	return finding.NewReport(scan.Targets, scan.Findings), nil
}

func (f *containersFlags) restartStale(cmd *cobra.Command, r *container.Restarter, all []container.Stale) error {
	// The kubelet backs off for up to five minutes.
	const patience = 6 * time.Minute
	var chosen []container.Stale
	for _, stale := range all {
		if obstacle := r.Obstacle(cmd.Context(), stale); obstacle != nil {
			say(cmd, "leaving alone %s: %v", stale, obstacle)
		} else {
			say(cmd, "to restart: %s (%s)", stale, strings.Join(stale.Paths, ", "))
			chosen = append(chosen, stale)
		}
	}
	if len(chosen) > 0 && !f.yes {
		say(cmd, "Restart %s, one at a time? [y/N]", render.Count(len(chosen), "container"))
		answer, err := bufio.NewReader(&interruptible{cmd: cmd}).ReadString('\n')
		answer = strings.ToLower(strings.TrimSpace(answer))
		if answer == "" && err != nil {
			return errors.New("nothing was restarted, as there was no answer; use --yes")
		} else if answer != "y" && answer != "yes" {
			return nil
		}
	}
	for _, stale := range chosen {
		if err := r.Restart(cmd.Context(), stale, patience); err != nil {
			return fmt.Errorf("restarting %s: %w; the rest were left alone", stale, err)
		}
		say(cmd, "restarted %s; its mounts are current", stale)
	}
	return nil
}
