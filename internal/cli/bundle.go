package cli

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/internal/bundle"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/oci"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

type bundleFlags struct {
	bundle.Request
	mode, version, format         string
	features, catalogs, platforms []string
	verbose                       bool
}

func newBundleCommand() *cobra.Command {
	f := &bundleFlags{Request: bundle.Request{Client: &oci.Client{}}, format: "text"}
	cmd := &cobra.Command{
		Use:   "bundle PROGRAM... --to DIR|FILE.tar|IMAGE",
		Short: "Copy programs, with all that they need, into an image or a folder",
		Long: `Copy programs with their loader, libraries, links, interpreters and plugins.

The result is checked before anything is written, and is the same byte for byte
each time. SOURCE_DATE_EPOCH sets its time stamps.`,
		Example: `  kubeneeds bundle modprobe conntrack --to /out
  kubeneeds bundle modprobe --from rootfs:/ --onto oci:./image --to oci:./fixed
  kubeneeds bundle conntrack --relocatable --to /opt/kubeneeds`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.From, "from", "", "take the programs from this `IMAGE` (default this machine)")
	flags.StringVar(&f.Onto, "onto", "", "add what this `IMAGE` lacks, as one layer")
	flags.StringVar(&f.To, "to", "", "write to this `DESTINATION`: a directory, a .tar file or an image")
	flags.StringVar(&f.For, "for", "", "take the programs that this `COMPONENT` needs")
	flags.StringArrayVar(&f.Include, "include", nil, "also copy the files that match this `PATH`")
	flags.StringSliceVar(&f.platforms, "platform", nil, "bundle only for this `PLATFORM`")
	flags.BoolVar(&f.Relocatable, "relocatable", false, "make a folder that works anywhere, on any host")
	flags.BoolVar(&f.Sysext, "sysext", false, "like --relocatable, laid out for systemd-sysext")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "list every file")
	addChoice(cmd, &f.format, "output", "o", "format", "text", "markdown", "json")
	addComponentFlags(cmd, &f.mode, &f.version, &f.features, &f.catalogs)
	addRegistryFlags(cmd, &f.Client.Insecure, &f.Client.CAFile)
	return cmd
}

func (f *bundleFlags) run(cmd *cobra.Command, programs []string) (err error) {
	if len(programs) == 0 && f.For == "" {
		return usageError(cmd, "name at least one program, or a component with --for")
	}
	f.Programs, f.Relocatable = programs, f.Relocatable || f.Sysext
	if f.Catalog, err = catalog.Load(f.catalogs...); err != nil {
		return err
	}
	if f.Choices, err = verify.ParseChoices(f.Catalog, f.mode, f.version, f.features); err != nil {
		return err
	}
	if f.Platforms, err = oci.ParsePlatforms(f.platforms); err != nil {
		return err
	}
	if f.Time, err = sourceDate(); err != nil {
		return err
	}
	bar := newProgressBar(cmd.ErrOrStderr(), "reading layers", megabytes)
	f.Client.Stdin, f.Client.Progress = pipedInput(cmd), bar.update
	defer f.Client.Close()
	result, err := bundle.Run(cmd.Context(), f.Request)
	bar.clear()
	if err != nil {
		return err
	}
	return writeDocument(cmd, f.format, result, result.Document(f.verbose))
}

func sourceDate() (time.Time, error) {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	seconds, err := strconv.ParseUint(text, 10, 33)
	if err != nil && text != "" {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH is %q, not a number of seconds", text)
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}
