package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/image"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/oci"
	"github.com/kubeneeds/kubeneeds/internal/render"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// showTree prints how each of a program's libraries is found, in each image.
func showTree(cmd *cobra.Command, references []string, name string, options image.Options) error {
	platforms, err := oci.ParsePlatforms(options.Platforms)
	if err != nil {
		return err
	}
	client := &oci.Client{Insecure: options.Insecure, CAFile: options.CAFile, Stdin: pipedInput(cmd)}
	defer client.Close()
	var verdict error
	for _, text := range references {
		ref, images, err := client.OpenText(cmd.Context(), text, platforms)
		if err != nil {
			return err
		}
		for _, source := range images {
			loaded, err := source.Load(cmd.Context())
			if err != nil {
				return fmt.Errorf("%s: %w", source.Label(ref), err)
			}
			l, _ := loaded.Loader()
			_, result := verify.Find(l, []string{name})
			if result == nil {
				result = &loader.Result{Faults: []loader.Fault{{Problem: name + " is not " + l.Env.Where}}}
			}
			if result.Fatal() {
				verdict = errFindings
			}
			for _, line := range append([]string{source.Label(ref)}, treeLines(result)...) {
				fmt.Fprintln(cmd.OutOrStdout(), render.Printable(line))
			}
		}
	}
	return verdict
}

func treeLines(result *loader.Result) []string {
	var lines []string
	for _, step := range result.Steps {
		line := strings.TrimSuffix(step.Name+" -> "+step.Entry.Path, " -> "+step.Name)
		if shebang := step.Info.Shebang; shebang != nil {
			line += " (script for " + strings.TrimSpace(shebang.Interpreter+" "+shebang.Argument) + ")"
		}
		lines = append(lines, line)
	}
	faults := slices.Clone(result.Faults)
	var draw func(parent *loader.Object, indent string)
	draw = func(parent *loader.Object, indent string) {
		type item struct {
			text   string
			object *loader.Object
		}
		var items []item
		for _, o := range result.Objects {
			if o.IsLoader && o.Parent == parent {
				items = append(items, item{o.Name + " (its loader)", o})
			} else if o.Parent == parent {
				items = append(items, item{fmt.Sprintf("%s: %s (%s)", o.Name, o.Path, o.FoundBy), o})
			}
		}
		for _, fault := range faults {
			isLoaded := slices.ContainsFunc(result.Objects, func(o *loader.Object) bool { return o.Name == fault.Missing })
			if slices.Contains(parent.ELF.Needed, fault.Missing) && !isLoaded {
				items = append(items, item{text: fault.Missing + ": NOT LOADED"})
			}
		}
		for i, it := range items {
			twig, below := "|- ", "|  "
			if i == len(items)-1 {
				twig, below = "`- ", "   "
			}
			lines = append(lines, indent+twig+it.text)
			if it.object != nil {
				draw(it.object, indent+below)
			}
		}
	}
	if len(result.Objects) > 0 {
		draw(result.Objects[0], "")
	}
	for _, fault := range faults {
		lines = append(lines, "! "+fault.Problem)
		for _, line := range fault.Evidence {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}
