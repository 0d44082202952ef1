// Package catalog holds what is known about components and tools, as data.
// docs/catalog.md describes the file format, which these types mirror.
package catalog

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

// Catalog is the built-in files and the user's, merged.
type Catalog struct {
	SchemaVersion int `yaml:"schemaVersion"`
	// Kubernetes is the range of versions that the entries were written for.
	Kubernetes kubever.Range `yaml:"kubernetes"`
	Components []*Component  `yaml:"components"`
	Libraries  []*Library    `yaml:"libraries"`
	Tools      []*Tool       `yaml:"tools"`
	Launchers  []*Launcher   `yaml:"launchers"`
	Modules    []*Module     `yaml:"modules"`
	Clients    []*Client     `yaml:"clients"`
	TagSchemes []*TagScheme  `yaml:"tagSchemes"`
	// InjectedLibraries are patterns of sonames that a container runtime adds.
	InjectedLibraries List `yaml:"injectedLibraries"`
	// Interpreters are patterns of programs that cannot work without their modules.
	Interpreters List `yaml:"interpreters"`
	// PayloadDirs are patterns of directories whose programs an image installs on the node.
	PayloadDirs List `yaml:"payloadDirs"`
}

// Component is a program whose needs are known.
type Component struct {
	Name    string `yaml:"name"`
	Summary string `yaml:"summary"`
	// Place is where it usually runs, and so where its programs must be.
	Place Place `yaml:"place"`
	// FollowsKubernetes is set if its versions are those of Kubernetes.
	FollowsKubernetes bool `yaml:"followsKubernetes"`
	// Payload is set if images carry it to install it on the node.
	Payload bool   `yaml:"payload"`
	Detect  Detect `yaml:"detect"`
	// ModeFlag is the command-line flag that chooses the mode.
	ModeFlag string `yaml:"modeFlag"`
	// ModeFile is a flag that names a YAML file, whose key "mode" then overrides ModeFlag.
	ModeFile string `yaml:"modeFile"`
	// Modes lists the default first.
	Modes    []Mode    `yaml:"modes"`
	Features []Feature `yaml:"features"`
	Needs    []Need    `yaml:"needs"`
	// Replace, in a user's file, drops the built-in entry rather than extending it.
	Replace bool `yaml:"replace"`
}

// Detect recognises a file by its content. One field that matches is enough.
type Detect struct {
	// Main holds patterns for the import path of package main.
	Main List `yaml:"main"`
	// Go holds functions or packages, all of which a Go program must hold.
	Go Choices `yaml:"go"`
	// Script holds texts, all of which a shell script must hold.
	Script List `yaml:"script"`
}

// Mode is one of a component's exclusive ways of working.
type Mode struct {
	Name     string        `yaml:"name"`
	Versions kubever.Range `yaml:"versions"`
	// Caution, if set, is worth a warning within CautionVersions.
	Caution         string        `yaml:"caution"`
	CautionVersions kubever.Range `yaml:"cautionVersions"`
}

// Feature is something optional that brings needs of its own.
type Feature struct {
	Name    string `yaml:"name"`
	Default bool   `yaml:"default"`
	// ImpliedBy is a program whose presence shows that the feature is meant to work.
	ImpliedBy string `yaml:"impliedBy"`
}

// Need is one requirement; with several names it stands for one of each.
type Need struct {
	Kind  Kind    `yaml:"kind"`
	Names Choices `yaml:"name"`
	// Of is the tool that loads a plugin.
	Of string `yaml:"of"`
	// Value is what a sysctl must hold, or a mount's type.
	Value string `yaml:"value"`
	// LoadedBy is a program whose use by the kubelet loads a loaded-module anyway.
	LoadedBy string `yaml:"loadedBy"`
	// Where defaults to the component's place for programs, plugins and
	// mounts, and to the host for the rest.
	Where Place `yaml:"where"`

	Versions kubever.Range `yaml:"versions"`
	Modes    List          `yaml:"modes"`
	Feature  string        `yaml:"feature"`
	// Signature holds functions or packages. With a binary at hand the need
	// holds if one of them is in it, or one marked "!" is not, whatever
	// Versions says.
	Signature List `yaml:"signature"`

	// Severity is that of an unmet need; the default is error.
	Severity Severity `yaml:"severity"`
	Why      string   `yaml:"why"`
	Without  string   `yaml:"without"`
	Source   string   `yaml:"source"`
}

// Library is a Go package that builds programs' names at run time.
type Library struct {
	Name      string `yaml:"name"`
	Signature List   `yaml:"signature"`
	Programs  List   `yaml:"programs"`
	Source    string `yaml:"source"`
}

// Tool is a program that components start.
type Tool struct {
	Name string `yaml:"name"`
	// Programs holds patterns for its commands; the default is its name.
	Programs List `yaml:"programs"`
	// Files holds patterns for the names of the files that are read for
	// VersionPattern, Plugins and the like.
	Files List `yaml:"files"`
	// Packages holds its package's name by package manager, or by "default".
	Packages map[string]string `yaml:"packages"`
	// VersionPattern finds the version in the file, as its first group.
	VersionPattern string       `yaml:"versionPattern"`
	BadVersions    []BadVersion `yaml:"badVersions"`
	// NotBusyBox says why BusyBox's applet will not do.
	NotBusyBox string   `yaml:"notBusyBox"`
	Plugins    *Plugins `yaml:"plugins"`
	Wrapper    *Wrapper `yaml:"wrapper"`
	// Helpers holds patterns for the programs that it starts, where they exist.
	Helpers List `yaml:"helpers"`
	// Data holds patterns for the files that it reads, where they exist.
	Data List `yaml:"data"`
	// Needs holds what any use of it needs.
	Needs []Need `yaml:"needs"`
}

// BadVersion is a range of a tool's versions to avoid.
type BadVersion struct {
	Versions kubever.Range `yaml:"versions"`
	// Beside limits it to nodes whose own copy of the tool is in this range.
	Beside kubever.Range `yaml:"beside"`
	// Unless holds patterns for the file that the tool leads to, which is then sound.
	Unless List `yaml:"unless"`
	// Kernel limits it to these kernels.
	Kernel   kubever.Range `yaml:"kernel"`
	Severity Severity      `yaml:"severity"`
	Why      string        `yaml:"why"`
	Source   string        `yaml:"source"`
}

// Plugins says how a tool finds its plugins.
type Plugins struct {
	// Library is the soname, without its version, of the library that loads
	// them. A build that does not use it has its plugins built in.
	Library string `yaml:"library"`
	// Dir is the last element of the directory that is compiled into Library.
	Dir string `yaml:"dir"`
	// Variable names the environment variable that overrides the directory.
	Variable string `yaml:"variable"`
}

// Wrapper describes a stand-in that picks one of several backends at run time.
type Wrapper struct {
	Detect   Detect   `yaml:"detect"`
	Backends []Choice `yaml:"backends"`
}

// Launcher is a program that starts the command in its arguments.
type Launcher struct {
	Names  List   `yaml:"name"`
	Detect Detect `yaml:"detect"`
	// ValueFlags are the options whose value is the next argument.
	ValueFlags List `yaml:"valueFlags"`
	// Operands counts the arguments between the options and the command.
	Operands int `yaml:"operands"`
	// Host is set if the command always runs on the host; with HostFlags it
	// does if one of those is given.
	Host      bool `yaml:"host"`
	HostFlags List `yaml:"hostFlags"`
}

// Module says how to recognise a kernel feature.
type Module struct {
	Name string `yaml:"name"`
	// Config holds the options, without CONFIG_, any of which builds it.
	Config List `yaml:"config"`
	// Proof holds paths, any of which exists only when it is active.
	Proof List `yaml:"proof"`
}

// Kind is the kind of a need.
type Kind string

// The kinds.
const (
	Program       Kind = "program"
	Plugin        Kind = "plugin"
	Kernel        Kind = "kernel"
	LoadedModule  Kind = "loaded-module"
	KernelVersion Kind = "kernel-version"
	Sysctl        Kind = "sysctl"
	Mount         Kind = "mount"
)

// Place is where a need must be met.
type Place string

// The places.
const (
	Image Place = "image"
	Host  Place = "host"
)

// Severity is a [finding.Severity] in a catalog file.
type Severity finding.Severity

// Level returns the severity, which is error unless it is given.
func (s Severity) Level() finding.Severity {
	if s == "" {
		return finding.Error
	}
	return finding.Severity(s)
}

func parseWord[T ~string](into *T, text []byte, valid ...T) error {
	*into = T(strings.ToLower(strings.TrimSpace(string(text))))
	if slices.Contains(valid, *into) {
		return nil
	}
	return fmt.Errorf("%q is not one of %q", text, valid)
}

// UnmarshalText reads a kind in any letter case.
func (k *Kind) UnmarshalText(text []byte) error {
	return parseWord(k, text, Program, Plugin, Kernel, LoadedModule, KernelVersion, Sysctl, Mount)
}

// UnmarshalText reads a place in any letter case.
func (p *Place) UnmarshalText(text []byte) error { return parseWord(p, text, Image, Host) }

// UnmarshalText reads a severity in any letter case.
func (s *Severity) UnmarshalText(text []byte) error {
	return parseWord(s, text, "error", "warning", "note")
}

// Choice is names of which any one will do, written "a or b".
type Choice []string

// UnmarshalText reads "a or b".
func (c *Choice) UnmarshalText(text []byte) error {
	*c = nil
	for name := range strings.SplitSeq(string(text), " or ") {
		name = strings.TrimSpace(name)
		if name == "" {
			return fmt.Errorf("%q holds an empty name", text)
		}
		*c = append(*c, name)
	}
	return nil
}

func (c Choice) String() string { return strings.Join(c, " or ") }

// List is a list of strings; a single one needs no brackets.
type List = oneOrMany[string]

// Choices is a list of choices; a single one needs no brackets.
type Choices = oneOrMany[Choice]

type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
	}
	return node.Decode((*[]T)(l))
}
