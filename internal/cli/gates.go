package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeneeds/kubeneeds/internal/history"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/render"
	"github.com/kubeneeds/kubeneeds/internal/servergates"
)

// gateTable is the output of the gates command.
type gateTable struct {
	SchemaVersion int    `json:"schemaVersion"`
	ServerVersion string `json:"serverVersion"`
	// DefaultsOf is the version whose defaults are compared.
	DefaultsOf string    `json:"defaultsOf"`
	Gates      []gateRow `json:"gates"`
	Remarks    []string  `json:"remarks,omitempty"`
}

type gateRow struct {
	servergates.Gate
	Default *bool `json:"default"`
}

func (r gateRow) differs() bool {
	return r.Enabled != nil && r.Default != nil && *r.Enabled != *r.Default
}

func newGatesCommand() *cobra.Command {
	var version string
	var asFlag bool
	format := "text"
	cmd := &cobra.Command{
		Use:   "gates [GATE]...",
		Short: "Show the API server's real feature gates",
		Long: `Show the real state of the API server's feature gates, and how each was learnt.

With --kube-version it shows where a component built for that version disagrees
with this server.`,
		Example: `  kubeneeds gates PodHostIPs
  kubeneeds gates --kube-version 1.29 --as-flag`,
	}
	cluster := addKubeFlags(cmd)
	cmd.Flags().StringVar(&version, "kube-version", "", "compare with a component built for this `VERSION`")
	cmd.Flags().BoolVar(&asFlag, "as-flag", false, "print the --feature-gates flag that aligns that component")
	addChoice(cmd, &format, "output", "o", "format", "text", "markdown", "json")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		built, err := kubever.ParseKubernetes(version)
		if err != nil {
			return err
		}
		client, err := cluster.client()
		if err != nil {
			return err
		}
		state, err := servergates.Discover(cmd.Context(), client, names)
		if err != nil {
			return err
		}
		table := newGateTable(state, names, built)
		if asFlag {
			return table.writeFlag(cmd, state, cmp.Or(built, state.Version))
		}
		return writeDocument(cmd, format, table, table.document())
	}
	return cmd
}

func newGateTable(state *servergates.State, names []string, built kubever.Version) gateTable {
	compared := cmp.Or(built, state.Version)
	t := gateTable{
		SchemaVersion: 1,
		ServerVersion: state.Servers[0].GitVersion,
		DefaultsOf:    compared.Series(),
		Gates:         []gateRow{},
		Remarks:       state.Remarks,
	}
	atStake := names
	if len(names) == 0 {
		atStake = servergates.FieldGates()
	}
	if slices.ContainsFunc(atStake, func(name string) bool { return state.Gate(name).Source == servergates.Assumed }) {
		t.Remarks = append(t.Remarks, "Gates that no dry run could settle are assumed to be at their defaults, and may really differ.")
	}
	if _, remark := history.Nearest(compared); remark != "" {
		t.Remarks = append(t.Remarks, remark+".")
	}
	onlyDifferences := len(names) == 0 && !built.IsZero()
	if onlyDifferences {
		// A server gains nothing if a component goes back to what came before such a gate.
		names = slices.DeleteFunc(history.Gates(), func(name string) bool { return history.At(name, state.Version).IsImplied() })
	} else if len(names) == 0 {
		names = state.Names()
	}
	for _, name := range names {
		row := gateRow{Gate: state.Gate(name)}
		if status := history.At(row.Name, compared); status.Exists {
			row.Default = &status.Default
		}
		if row.differs() || !onlyDifferences {
			t.Gates = append(t.Gates, row)
		}
	}
	return t
}

func (t gateTable) writeFlag(cmd *cobra.Command, state *servergates.State, built kubever.Version) error {
	for _, remark := range t.Remarks {
		say(cmd, "%s", remark)
	}
	var names []string
	for _, row := range t.Gates {
		if row.differs() {
			names = append(names, row.Name)
		}
	}
	settings, stuck := state.Align(history.TableOf(built), names)
	for _, name := range stuck {
		say(cmd, "%s is locked in %s, or needed by a gate that is, so it cannot be aligned", name, t.DefaultsOf)
	}
	if len(settings) == 0 {
		say(cmd, "no gate needs to be set")
		return nil
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), render.Printable("--feature-gates="+history.FormatSettings(settings)))
	return err
}

func (t gateTable) document() render.Document {
	table := render.Table{Header: []string{"Gate", "State", "Stage", "Source"}}
	for _, row := range t.Gates {
		state := "unknown"
		if row.Enabled != nil && *row.Enabled {
			state = "on"
		} else if row.Enabled != nil {
			state = "off"
		}
		if row.differs() {
			state += "*"
		}
		table.Rows = append(table.Rows, []string{row.Name, state, cmp.Or(row.Stage, "-"), cmp.Or(row.Source, "-")})
	}
	d := render.Document{Title: "API server " + t.ServerVersion, Remarks: t.Remarks}
	if len(table.Rows) > 0 {
		d.Tables = []render.Table{table}
	}
	if slices.ContainsFunc(t.Gates, gateRow.differs) {
		d.Remarks = append(d.Remarks, "* differs from the default of "+t.DefaultsOf+".")
	} else {
		d.Remarks = append(d.Remarks, "Nothing differs from the defaults of "+t.DefaultsOf+".")
	}
	return d
}
