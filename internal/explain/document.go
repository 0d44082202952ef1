package explain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/render"
)

var captions = map[catalog.Kind]string{
	catalog.Program: "Programs", catalog.Plugin: "Plugins", catalog.Kernel: "Kernel", catalog.KernelVersion: "Kernel",
	catalog.LoadedModule: "Kernel", catalog.Sysctl: "Sysctls", catalog.Mount: "Mounts",
}

// Document lays the explanation out, with needs that are alike in one row.
// detailed adds a column for what each is used for, and all functions in full.
func (e *Explanation) Document(detailed bool) render.Document {
	d := render.Document{Title: strings.TrimSpace(e.Component + " " + e.Version), Remarks: slices.Clone(e.Remarks)}
	if e.Mode != "" {
		d.Title += " in " + e.Mode + " mode"
	}
	header := []string{"Name", "When", "If missing"}
	if detailed {
		header = append(header, "Used for")
	}
	functions := render.Table{Caption: "Found in the binary", Header: []string{"Program", "Started by"}}
	for _, need := range e.Needs {
		if len(need.Functions) > 0 && !slices.ContainsFunc(functions.Rows, func(row []string) bool { return row[0] == need.Name }) {
			functions.Rows = append(functions.Rows, []string{need.Name, describeFunctions(need.Functions, detailed)})
		}
		if need.Source == "catalog" {
			row := []string{need.label(), need.When, strings.TrimSuffix(fmt.Sprintf("%s: %s", need.Severity, need.Without), ": "), need.Why}
			where := map[catalog.Place]string{catalog.Image: ", in its image", catalog.Host: ", on the host"}[need.Where]
			addRow(&d, captions[need.Kind]+where, header, row[:len(header)])
		}
	}
	if len(functions.Rows) > 0 {
		d.Tables = append(d.Tables, functions)
	}
	if len(d.Tables) == 0 {
		d.Remarks = append(d.Remarks, "It is not known to start any program.")
	}
	if b := e.Binary; b != nil {
		d.Remarks = append(d.Remarks, fmt.Sprintf("Read from %s (%s, %s).", cmp.Or(b.Main, "a Go program"), b.GoVersion, b.Architecture))
		if n := len(b.Unresolved); n > 0 && detailed {
			sites := strings.Join(slices.Compact(slices.Clone(b.Unresolved)), ", ")
			d.Remarks = append(d.Remarks, render.Count(n, "call site")+" unresolved, where the name is chosen at run time: "+sites+".")
		} else if n > 0 {
			d.Remarks = append(d.Remarks, render.Count(n, "call site")+" unresolved, where the name is chosen at run time; -v lists them.")
		}
	}
	return d
}

func (n Need) label() string {
	switch label := strings.Join(append([]string{n.Name}, n.Alternatives...), " or "); n.Kind {
	case catalog.KernelVersion:
		return "version " + label + " or later"
	case catalog.LoadedModule:
		return label + " (loaded)"
	case catalog.Sysctl:
		return label + " = " + n.Value
	default:
		return label
	}
}

func addRow(d *render.Document, caption string, header, row []string) {
	i := slices.IndexFunc(d.Tables, func(t render.Table) bool { return t.Caption == caption })
	if i < 0 {
		i = len(d.Tables)
		d.Tables = append(d.Tables, render.Table{Caption: caption, Header: header})
	}
	rows := &d.Tables[i].Rows
	if alike := slices.IndexFunc(*rows, func(other []string) bool { return slices.Equal(other[1:], row[1:]) }); alike >= 0 {
		(*rows)[alike][0] += ", " + row[0]
	} else {
		*rows = append(*rows, row)
	}
}

func describeFunctions(functions []string, detailed bool) string {
	const fitsALine = 60
	if detailed {
		return strings.Join(functions, ", ")
	}
	first := functions[0]
	if len(first) > fitsALine {
		first = ".../" + path.Base(first)
	}
	if len(functions) > 1 {
		return fmt.Sprintf("%s and %d more", first, len(functions)-1)
	}
	return first
}

// Listing is the components of a catalog.
type Listing struct {
	SchemaVersion int      `json:"schemaVersion"`
	Components    []Listed `json:"components"`
}

// Listed is one component of a listing.
type Listed struct {
	Name     string        `json:"name"`
	Summary  string        `json:"summary"`
	Where    catalog.Place `json:"where"`
	Modes    []string      `json:"modes,omitempty"`
	Features []string      `json:"features,omitempty"`
}

// List returns the components of a catalog.
func List(known *catalog.Catalog) Listing {
	listing := Listing{SchemaVersion: SchemaVersion}
	for _, c := range known.Components {
		listed := Listed{Name: c.Name, Summary: c.Summary, Where: c.Place, Modes: c.ModeNames()}
		for _, feature := range c.Features {
			listed.Features = append(listed.Features, feature.Name)
		}
		listing.Components = append(listing.Components, listed)
	}
	return listing
}

// Document lays the listing out.
func (l Listing) Document() render.Document {
	table := render.Table{Header: []string{"Component", "Runs in", "What it is"}}
	for _, c := range l.Components {
		table.Rows = append(table.Rows, []string{c.Name, string(c.Where), c.Summary})
	}
	return render.Document{Tables: []render.Table{table}}
}
