package bundle

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/render"
)

const schemaVersion = 1

// Result says what was written, and why.
type Result struct {
	SchemaVersion int    `json:"schemaVersion"`
	To            string `json:"to"`
	// Digest is set for an image.
	Digest    string     `json:"digest,omitempty"`
	Platforms []Platform `json:"platforms"`
}

// Platform is the part of a result that is for one machine.
type Platform struct {
	Name    string   `json:"name"`
	Files   []File   `json:"files"`
	Remarks []string `json:"remarks,omitempty"`
}

// File is one added file or link.
type File struct {
	Path string `json:"path"`
	Link string `json:"link,omitempty"`
	Size int64  `json:"size"`
	Why  string `json:"why"`
}

func (p *plan) files() []File {
	files := []File{}
	for _, name := range slices.Sorted(maps.Keys(p.added)) {
		switch a := p.added[name]; {
		case a.file.Mode.IsRegular():
			files = append(files, File{Path: name, Size: a.file.Size, Why: a.why})
		case a.file.Link != "" && a.why == "":
			files = append(files, File{Path: name, Link: a.file.Link, Why: "directory link, as in the source"})
		case a.file.Link != "":
			files = append(files, File{Path: name, Link: a.file.Link, Why: a.why})
		}
	}
	return files
}

// Document lays the result out. Unless all is set, a run of many files that are
// there for one reason takes one row.
func (r *Result) Document(all bool) render.Document {
	const many = 10
	var d render.Document
	var count int
	var size int64
	for _, platform := range r.Platforms {
		table := render.Table{Caption: platform.Name, Header: []string{"File", "Why"}}
		for rest := platform.Files; len(rest) > 0; {
			f := rest[0]
			run := slices.IndexFunc(rest, func(g File) bool { return g.Why != f.Why || path.Dir(g.Path) != path.Dir(f.Path) })
			if run < 0 {
				run = len(rest)
			}
			name := strings.TrimSuffix(f.Path+" -> "+f.Link, " -> ")
			if all || run < many {
				run = 1
			} else {
				name = fmt.Sprintf("%s/ (%d files)", path.Dir(f.Path), run)
			}
			for _, f := range rest[:run] {
				count, size = count+1, size+f.Size
			}
			table.Rows = append(table.Rows, []string{name, f.Why})
			rest = rest[run:]
		}
		if len(table.Rows) > 0 {
			d.Tables = append(d.Tables, table)
		}
		d.Remarks = append(d.Remarks, platform.Remarks...)
	}
	summary := fmt.Sprintf("Added %s (%.1f MB) to %s, and checked the result.", render.Count(count, "file"), float64(size)/1e6, r.To)
	if count == 0 {
		summary = fmt.Sprintf("Nothing was lacking, so %s has no new files.", r.To)
	}
	d.Remarks = append(slices.Compact(d.Remarks), summary)
	if r.Digest != "" {
		d.Remarks = append(d.Remarks, "Digest: "+r.Digest)
	}
	return d
}
