package cli

import (
	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/explain"
	"github.com/kubeneeds/kubeneeds/internal/render"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

func newExplainCommand() *cobra.Command {
	var mode, version string
	var catalogs []string
	var verbose bool
	format := "text"
	cmd := &cobra.Command{
		Use:   "explain [COMPONENT|BINARY]",
		Short: "List what a component or a Go binary needs",
		Long: `List the programs, kernel features and mounts that a component needs.

Given a Go binary, it reads which programs that very binary starts. Write a file
that has a component's name as ./NAME. With no argument, it lists the components.`,
		Example: `  kubeneeds explain kube-proxy --kube-version 1.31 --mode nftables
  kubeneeds explain /usr/bin/kubelet -o markdown`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			known, err := catalog.Load(catalogs...)
			if err != nil {
				return err
			}
			choices, err := verify.ParseChoices(known, mode, version, nil)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				listing := explain.List(known)
				return writeDocument(cmd, format, listing, listing.Document())
			}
			explanation, err := explain.Of(known, args[0], choices)
			if err != nil {
				return err
			}
			return writeDocument(cmd, format, explanation, explanation.Document(verbose || format == "markdown"))
		},
	}
	addChoice(cmd, &format, "output", "o", "format", "text", "markdown", "json")
	addComponentFlags(cmd, &mode, &version, nil, &catalogs)
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "show what each need is for, and every function")
	return cmd
}

// writeDocument writes value as JSON, or its document in another format.
func writeDocument[T any](cmd *cobra.Command, format string, value T, document render.Document) error {
	switch w := cmd.OutOrStdout(); format {
	case "json":
		return render.JSON(w, value)
	case "markdown":
		return document.Markdown(w, 2)
	default:
		return document.Text(w, displayOptions(w))
	}
}
