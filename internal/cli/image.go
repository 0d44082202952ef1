package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/image"
)

func newImageCommand() *cobra.Command {
	var options image.Options
	cmd := &cobra.Command{
		Use:   "image IMAGE...",
		Short: "Check that every program in an image can start",
		Long: `Check that every program in an image can start, without running any.

IMAGE is one of:
  NAME, docker://NAME          an image in a registry
  docker-daemon:NAME           an image in the Docker or Podman daemon
  docker-archive:FILE[:NAME]   what "docker save" writes, compressed or not
  oci:DIR[:NAME]               an OCI layout
  oci-archive:FILE[:NAME]      an OCI layout in a tar file
  rootfs:DIR                   unpacked files
  PATH, or - for stdin         any of the above, told by its content`,
		Example: `  kubeneeds image rootfs:/
  kubeneeds image oci:./image --platform linux/arm64 --require conntrack
  docker save my-csi-driver | kubeneeds image -`,
		Args: needArgs("image"),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Platforms, "platform", nil, "check only this `PLATFORM` (default every Linux one)")
	flags.StringSliceVar(&options.Require, "require", nil, "a `PROGRAM` that must be there, by name or path")
	flags.StringVar(&options.Host, "host", "", "check what the image installs on a node against this `ROOT` directory")
	addComponentFlags(cmd, &options.Mode, &options.KubeVersion, &options.Features, &options.Catalogs)
	addRegistryFlags(cmd, &options.Insecure, &options.CAFile)
	makeCheck(cmd, func(cmd *cobra.Command, references []string) (*finding.Report, error) {
		bar := newProgressBar(cmd.ErrOrStderr(), "reading layers", megabytes)
		defer bar.clear()
		options.Stdin, options.Progress = pipedInput(cmd), bar.update
		return image.Check(cmd.Context(), references, options)
	})
	tree := flags.String("tree", "", "show only how the libraries of this `PROGRAM` are found")
	check := cmd.RunE
	cmd.MarkFlagsMutuallyExclusive("tree", "output")
	cmd.RunE = func(cmd *cobra.Command, references []string) error {
		if *tree != "" {
			return showTree(cmd, references, *tree, options)
		}
		return check(cmd, references)
	}
	return cmd
}

// addComponentFlags adds the flags that say how components will run.
func addComponentFlags(cmd *cobra.Command, mode, version *string, features, catalogs *[]string) {
	flags := cmd.Flags()
	flags.StringVar(mode, "mode", "", "the kube-proxy `MODE`: iptables, ipvs or nftables")
	modes := cobra.FixedCompletions([]string{"iptables", "ipvs", "nftables"}, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("mode", modes))
	flags.StringVar(version, "kube-version", "", "the Kubernetes `VERSION`, such as 1.32 or v1.28.15+rke2r1")
	if features != nil {
		flags.StringSliceVar(features, "feature", nil, "an optional `FEATURE` that must work, such as ipv6 or xfs")
	}
	addCatalogFlag(cmd, catalogs)
}

func addCatalogFlag(cmd *cobra.Command, catalogs *[]string) {
	cmd.Flags().StringArrayVar(catalogs, "catalog", nil, "extend the built-in catalog with this `FILE`")
}

func addRegistryFlags(cmd *cobra.Command, insecure *bool, caFile *string) {
	cmd.Flags().BoolVar(insecure, "insecure", false, "allow plain HTTP and unverified registry certificates")
	cmd.Flags().StringVar(caFile, "ca-file", "", "also trust the registry authorities in this PEM `FILE`")
}

// pipedInput returns standard input, or nil where that is a keyboard. Reading
// it ends on an interrupt even if the writer is silent.
func pipedInput(cmd *cobra.Command) io.Reader {
	if _, ok := terminal(cmd.InOrStdin()); ok {
		return nil
	}
	return &interruptible{cmd: cmd}
}

type interruptible struct {
	cmd  *cobra.Command
	pipe *io.PipeReader
}

func (r *interruptible) Read(p []byte) (int, error) {
	if r.pipe == nil {
		var w *io.PipeWriter
		r.pipe, w = io.Pipe()
		context.AfterFunc(r.cmd.Context(), func() { w.CloseWithError(context.Canceled) })
		go func() {
			_, err := io.Copy(w, r.cmd.InOrStdin())
			w.CloseWithError(err)
		}()
	}
	return r.pipe.Read(p)
}
