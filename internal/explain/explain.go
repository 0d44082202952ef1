// Package explain lists what a component or a Go binary needs.
package explain

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/gobin"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// SchemaVersion is the version of the JSON form.
const SchemaVersion = 1

// Explanation is what one component or binary needs.
type Explanation struct {
	SchemaVersion int    `json:"schemaVersion"`
	Component     string `json:"component"`
	Version       string `json:"version"`
	Mode          string `json:"mode,omitempty"`
	Needs         []Need `json:"needs"`
	// Binary is set if one was read.
	Binary *Binary `json:"binary,omitempty"`
	// Remarks says what was assumed, and what could not be read.
	Remarks []string `json:"remarks,omitempty"`
}

// Binary describes the file that was read.
type Binary struct {
	Main         string `json:"main"`
	GoVersion    string `json:"goVersion"`
	Architecture string `json:"architecture"`
	// Unresolved names the function of each call whose program is chosen at run time.
	Unresolved []string `json:"unresolved"`
}

// Need is one row.
type Need struct {
	Kind         catalog.Kind     `json:"kind"`
	Name         string           `json:"name"`
	Alternatives []string         `json:"alternatives,omitempty"`
	Value        string           `json:"value,omitempty"`
	Where        catalog.Place    `json:"where"`
	When         string           `json:"when"`
	Severity     finding.Severity `json:"severity"`
	Why          string           `json:"why"`
	Without      string           `json:"without,omitempty"`
	// Source is "catalog" or "binary".
	Source    string `json:"source"`
	Reference string `json:"reference,omitempty"`
	// Functions are those that start the program, where a binary was read.
	Functions []string `json:"functions,omitempty"`
}

// Of explains a component by its name, or else the Go binary at that path.
func Of(known *catalog.Catalog, subject string, choices verify.Choices) (*Explanation, error) {
	e := &Explanation{SchemaVersion: SchemaVersion, Mode: choices.Mode, Needs: []Need{}}
	if component := known.Component(subject); component != nil {
		instance := known.Instance(component, choices.Version, nil)
		if choices.Version.IsZero() && component.FollowsKubernetes {
			instance = known.Instance(component, known.Kubernetes.To, nil)
			instance.Remark = "This is the newest version in the catalog; choose another with --kube-version."
		}
		return e, e.addInstance(instance)
	}
	if _, err := os.Stat(subject); err != nil && !strings.ContainsAny(subject, `/\`) {
		var names []string
		for _, component := range known.Components {
			names = append(names, component.Name)
		}
		return nil, fmt.Errorf("%q is neither a file nor a component (known: %s)", subject, strings.Join(names, ", "))
	}
	return e, e.addBinary(known, subject, choices.Version)
}

func (e *Explanation) addInstance(instance catalog.Instance) error {
	if err := instance.CheckMode(e.Mode); err != nil {
		return err
	}
	if len(instance.Modes) == 0 && e.Binary == nil {
		e.Mode = ""
	}
	e.Component = strings.TrimPrefix(e.Component+", "+instance.Name, ", ")
	if !instance.Version.IsZero() && e.Version == "" {
		e.Version = "v" + instance.Version.String()
	}
	if instance.Remark != "" {
		e.Remarks = append(e.Remarks, instance.Remark)
	}
	enabled := instance.Enabled(nil, nil)
	for _, need := range instance.NeedsIn(e.Mode) {
		if e.Mode != "" {
			need.Modes = nil
		}
		if enabled[need.Feature] && need.Severity.Level() == finding.Note {
			need.Feature = ""
		}
		e.Needs = append(e.Needs, Need{
			Kind: need.Kind, Name: need.Name(), Alternatives: need.Choice()[1:], Value: need.Value, Where: need.Where,
			When: cmp.Or(need.When(), "always"), Severity: need.Severity.Level(), Why: need.Why, Without: need.Without,
			Source: "catalog", Reference: need.Source,
		})
	}
	return nil
}

func readBinary(name string) (*gobin.Binary, program.Target, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, program.Target{}, err
	}
	if !info.Mode().IsRegular() {
		return nil, program.Target{}, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, program.Target{}, err
	}
	defer file.Close()
	summary, err := program.Read(file, info.Size())
	switch {
	case err != nil:
		return nil, program.Target{}, fmt.Errorf("%s: %w", name, err)
	case summary.ELF == nil:
		return nil, program.Target{}, fmt.Errorf("%s is not a Linux binary", name)
	case summary.ELF.Damage != "":
		return nil, program.Target{}, fmt.Errorf("%s is damaged: %s", name, summary.ELF.Damage)
	}
	binary, err := gobin.Read(summary.ELF, file, info.Size())
	if err == nil && binary == nil {
		err = fmt.Errorf("%s is not a Go program; to check that it can start, use \"kubeneeds image\"", name)
	} else if err == nil && !binary.Has("runtime") {
		err = fmt.Errorf("%s cannot be read: %s", name, binary.Unread)
	}
	return binary, summary.ELF.Target, err
}

func (e *Explanation) addBinary(known *catalog.Catalog, name string, version kubever.Version) error {
	binary, target, err := readBinary(name)
	if err != nil {
		return err
	}
	e.Binary = &Binary{
		Main:         binary.Main,
		GoVersion:    binary.GoVersion,
		Architecture: target.String(),
		Unresolved:   append([]string{}, binary.Unresolved...),
	}
	place, described := catalog.Image, map[string]bool{}
	components := known.Identify(binary)
	for _, component := range components {
		place = component.Place
		if len(component.Needs) == 0 && len(components) > 1 {
			continue
		}
		instance := known.Instance(component, version, binary)
		if err := e.addInstance(instance); err != nil {
			return err
		}
		for _, need := range instance.NeedsIn("") {
			for _, name := range need.Choice() {
				described[name] = true
			}
		}
	}
	e.Component = cmp.Or(e.Component, path.Base(cmp.Or(strings.TrimPrefix(binary.Main, "command-line-arguments"), filepath.Base(name))))
	e.Version = cmp.Or(e.Version, binary.Version())
	for _, start := range known.Starts(binary) {
		for i, need := range e.Needs {
			if need.Kind == catalog.Program && (need.Name == start.Program || slices.Contains(need.Alternatives, start.Program)) {
				e.Needs[i].Functions = slices.Concat(need.Functions, start.By)
			}
		}
		if !described[start.Program] {
			e.Needs = append(e.Needs, Need{
				Kind: catalog.Program, Name: start.Program, Where: place, When: "if that code runs", Severity: finding.Note,
				Why: "started by " + start.By[0], Source: "binary", Functions: start.By,
			})
		}
	}
	if binary.Unread != "" {
		e.Remarks = append(e.Remarks, "Only the names and signatures of its functions were used: "+binary.Unread+".")
	}
	return nil
}
