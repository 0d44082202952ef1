// Package history knows Kubernetes' feature gates, the fields behind them, and
// the API versions that each release serves.
package history

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

var (
	//go:embed gates.yaml
	gatesFile []byte
	//go:embed apis.yaml
	apisFile []byte
	//go:embed fields.yaml
	fieldsFile []byte
)

// Span is a gate's state over some versions.
type Span struct {
	Versions kubever.Range
	// Stage is "alpha", "beta", "ga" or "deprecated".
	Stage           string
	Default, Locked bool
	// Needs are the gates without which a component does not start while this one is on.
	Needs []string
}

type data struct {
	Versions kubever.Range
	OnBefore []string `yaml:"onBefore"`
	Gates    map[string][]Span
	APIs     map[string]kubever.Range
	Fields   []Field
}

var load = sync.OnceValue(func() *data {
	d := &data{}
	for _, file := range [][]byte{gatesFile, apisFile, fieldsFile} {
		if err := yaml.Unmarshal(file, d); err != nil {
			panic(err) // the files are built in, and tests read them
		}
	}
	return d
})

// Nearest returns the known minor that stands in for v, and a remark if that is another.
func Nearest(v kubever.Version) (kubever.Version, string) {
	known := load().Versions
	nearest := kubever.Minor(min(max(v.Minor, known.From.Minor), known.To.Minor))
	if nearest.Minor != v.Minor {
		return nearest, fmt.Sprintf("%s is outside the known history, so the gates of %s are used", v.Series(), nearest)
	}
	return nearest, ""
}

// Newest returns the newest version that is known.
func Newest() kubever.Version { return load().Versions.To }

// Gates returns the names of all gates of all versions, sorted.
func Gates() []string { return slices.Sorted(maps.Keys(load().Gates)) }

// Spelling returns a known gate's name for one in any letter case, or else name.
func Spelling(name string) string {
	if _, exact := load().Gates[name]; !exact {
		for known := range load().Gates {
			if strings.EqualFold(known, name) {
				return known
			}
		}
	}
	return name
}

// Status is a gate in one version.
type Status struct {
	Span
	// Exists is set if the version knows the gate.
	Exists bool
	// Known is false for a gate that no version has had. Otherwise Default
	// holds for versions without the gate too: as it last was after it went, and
	// off before it came, unless it stands for what Kubernetes always did.
	Known bool
}

// IsImplied reports whether the version does what the gate stands for, before the gate came.
func (s Status) IsImplied() bool { return s.Default && s.Stage == "" }

// At returns a gate's status in a version.
func At(gate string, v kubever.Version) Status {
	v, _ = Nearest(v)
	spans := load().Gates[gate]
	status := Status{Known: len(spans) > 0}
	status.Default = slices.Contains(load().OnBefore, gate)
	for _, span := range spans {
		if span.Versions.Contains(v) {
			return Status{span, true, true}
		} else if span.Versions.From.Compare(v) < 0 {
			status.Span, status.Stage = span, "removed"
		}
	}
	return status
}

// OnFrom returns the first version that has a gate on by default, or zero.
func OnFrom(gate string) kubever.Version {
	for _, span := range load().Gates[gate] {
		if span.Default {
			return span.Versions.From
		}
	}
	return kubever.Version{}
}

// Fields returns the gated fields that are known.
func Fields() []Field { return load().Fields }

// FieldsOf words the fields behind a gate.
func FieldsOf(gate string) []string {
	var names []string
	for _, field := range Fields() {
		if field.Gate == gate {
			at := strings.ReplaceAll(field.Paths[0], "*", "containers[]")
			names = append(names, strings.TrimSuffix(at+": "+strings.Join(field.Values, ", "), ": "))
		}
	}
	return slices.Compact(names)
}

// Served returns the versions that serve a kind by default, if it is built in.
func Served(apiVersion, kind string) (kubever.Range, bool) {
	versions, ok := load().APIs[apiVersion+" "+kind]
	return versions, ok
}

// Successor returns an apiVersion under which v serves a kind, or "".
func Successor(kind string, v kubever.Version) string {
	best := ""
	for _, key := range slices.Sorted(maps.Keys(load().APIs)) {
		apiVersion, other, _ := strings.Cut(key, " ")
		if other == kind && load().APIs[key].Contains(v) && (best == "" || !strings.Contains(apiVersion, "beta")) {
			best = apiVersion
		}
	}
	return best
}
