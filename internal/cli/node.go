package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/container"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/nodeplan"
	"github.com/kubeneeds/kubeneeds/internal/oci"
	"github.com/kubeneeds/kubeneeds/internal/preflight"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

type nodeFlags struct {
	options    preflight.Options
	kubeconfig string
	images     []string
	client     oci.Client
}

func newNodeCommand() *cobra.Command {
	var f nodeFlags
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Check that this node has what its set-up needs, and nothing else",
		Long: `Work out how the node is or will be set up, and check what that needs.

The plan comes from the node's files and processes, then --kubeconfig, then
--config, then the other flags. Running containers are checked too.`,
		Example: `  kubeneeds node
  kubeneeds node --config kubeadm.yaml
  kubeneeds node --root /host --mode nftables --kube-proxy host`,
		Args: cobra.NoArgs,
	}
	addPlanFlags(cmd, &f.options)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.options.Configs, "config", nil, "an installer's configuration `FILE`")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "before a join, read the cluster's configuration with this `FILE`")
	flags.StringArrayVar(&f.images, "image", nil, "also check this `IMAGE` against the node")
	addRegistryFlags(cmd, &f.client.Insecure, &f.client.CAFile)
	makeCheck(cmd, f.run)
	return cmd
}

func addRootFlag(cmd *cobra.Command, root *string) {
	cmd.Flags().StringVar(root, "root", "", "the `DIR` that holds the node's root, with its /proc and /sys")
}

func addPlanFlags(cmd *cobra.Command, o *preflight.Options) {
	addRootFlag(cmd, &o.Root)
	addComponentFlags(cmd, &o.Mode, &o.KubeVersion, &o.Features, &o.Catalogs)
	addChoice(cmd, &o.Distribution, "distribution", "", "the installer", nodeplan.Distributions()...)
	addChoice(cmd, &o.Role, "role", "", "the node's role", nodeplan.ControlPlane, nodeplan.Worker)
	addChoice(cmd, &o.KubeProxy, "kube-proxy", "", "where kube-proxy runs", nodeplan.InPod, nodeplan.OnHost, nodeplan.Nowhere)
	cmd.Flags().StringVar(&o.CNI, "cni", "", "the network `PROVIDER`, such as flannel or calico")
	cmd.Flags().StringVar(&o.Path, "path", "", "the `PATH` of the components on the host")
	cmd.Flags().StringSliceVar(&o.IgnorePreflightErrors, "ignore-preflight-errors", nil, "make warnings of these kubeadm `CHECKS`, or of all")
}

func requireLinux(options preflight.Options) error {
	if runtime.GOOS != "linux" && options.Root == "" {
		return errors.New("this command needs a Linux host; run it on the node, or use \"cluster --nodes\"")
	}
	return nil
}

func openNode(options preflight.Options) (*preflight.Node, error) {
	if err := requireLinux(options); err != nil {
		return nil, err
	}
	return preflight.Open(options)
}

func (f *nodeFlags) run(cmd *cobra.Command, _ []string) (*finding.Report, error) {
	ctx := cmd.Context()
	forbidden, err := f.askCluster(ctx)
	if err != nil {
		return nil, err
	}
	n, err := openNode(f.options)
	if err != nil {
		return nil, err
	}
	for _, name := range forbidden {
		n.Add(finding.Finding{
			Rule:     finding.NotInspected,
			Severity: finding.Unknown,
			Subject:  "ConfigMap " + name,
			Message:  "ConfigMap kube-system/" + name + " may not be read, so the plan may be wrong",
			Fix:      "grant get on it, or choose with --mode",
		})
	}
	n.Check()
	images, err := f.checkImages(cmd, n)
	if err != nil {
		return nil, err
	}
	report, _, err := withContainers(ctx, n, f.options.Root, images...)
	return report, err
}

// withContainers returns the node's report, with its containers' if it has any.
func withContainers(ctx context.Context, n *preflight.Node, root string, images ...*verify.Checker) (*finding.Report, *container.Scan, error) {
	report := n.Report(images...)
	if !n.Loader.Root.Live() {
		return report, &container.Scan{}, nil
	}
	scanner := newScanner(n, root, "")
	defer scanner.Close()
	scan, err := scanner.Scan(ctx)
	if err != nil || scan.Containers == 0 && (len(scan.Findings) == 0 || !n.Plan.Running && len(scan.Stale) == 0) {
		return report, scan, err
	}
	return finding.NewReport(slices.Concat(report.Targets, scan.Targets), slices.Concat(report.Findings, scan.Findings)), scan, nil
}

// askCluster returns the ConfigMaps that it may not read.
func (f *nodeFlags) askCluster(ctx context.Context) (forbidden []string, err error) {
	if f.kubeconfig == "" {
		return nil, nil
	}
	client, err := kube.Load(f.kubeconfig, &clientcmd.ConfigOverrides{})
	if err != nil {
		return nil, err
	}
	version, err := kube.Get[kube.Version](ctx, client, "/version")
	if err != nil {
		return nil, err
	}
	f.options.ServerVersion = version.GitVersion
	for _, name := range []string{"kube-proxy", "kube-proxy-config", "kubelet-config"} {
		switch data, err := client.ConfigMap(ctx, "kube-system", name); kube.Code(err) {
		case http.StatusNotFound:
		case http.StatusForbidden:
			if name != "kube-proxy-config" { // only EKS has it
				forbidden = append(forbidden, name)
			}
		default:
			if err != nil {
				return nil, err
			}
			f.options.ClusterConfigs = append(f.options.ClusterConfigs, cmp.Or(data["config.conf"], data["kubelet"], data["config"]))
		}
	}
	return forbidden, nil
}

func (f *nodeFlags) checkImages(cmd *cobra.Command, n *preflight.Node) ([]*verify.Checker, error) {
	f.client.Stdin, f.client.Keep = pipedInput(cmd), oci.KeepFor(n.Catalog)
	defer f.client.Close()
	var checkers []*verify.Checker
	for _, text := range f.images {
		ref, images, err := f.client.OpenText(cmd.Context(), text, nil)
		if err != nil {
			return nil, err
		}
		chosen := oci.ForMachine(images, n.Loader.Env.Target.String())
		image, err := chosen.Load(cmd.Context())
		var checker *verify.Checker
		if err == nil {
			checker, err = n.CheckImage(chosen.Label(ref), image, ref.Mend)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text, err)
		}
		checkers = append(checkers, checker)
	}
	n.CheckPeers(checkers...)
	return checkers, nil
}
