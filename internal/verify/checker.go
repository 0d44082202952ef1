// Package verify decides whether a root meets a need, and words the findings.
// Images, hosts and containers are all judged here.
package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/packages"
)

// Checker gathers the findings of one place. A fault that is met more than once
// is reported once, with the gravest severity and all the reasons.
type Checker struct {
	Loader *loader.Loader
	// Mend returns the fix that brings in a program with all that it needs.
	Mend    func(program string) string
	Catalog *catalog.Catalog
	// Host judges the needs that a container passes on to its node. It is nil
	// if the node is not known, and on the node itself.
	Host *Checker
	// Kernel is the version of the node's kernel, if it is known.
	Kernel kubever.Version
	// Running lists the components that [Checker.CheckComponents] found.
	Running []Running

	target   finding.Target
	findings []*finding.Finding
	known    map[findingKey]*finding.Finding
	counted  map[string]bool

	// started holds the programs that commands lead to, with their arguments.
	started []started
	// followed holds the scripts and tools whose own needs were judged.
	followed    map[string]bool
	scriptsRead int
	// libraryPaths holds the values of LD_LIBRARY_PATH that commands set for
	// what they start, and wrapped those that scripts on PATH set, by program name.
	libraryPaths []string
	wrapped      map[string][]string
	// cpuLevel is the x86-64 level of the node, or 0.
	cpuLevel int
	// isHost is set for a node's own root.
	isHost   bool
	packages func() []packages.Package
}

type findingKey struct {
	rule                      finding.Rule
	subject, missing, message string
}

// New returns a checker for the place that findings will call name.
func New(name string, l *loader.Loader, known *catalog.Catalog, mend func(program string) string) *Checker {
	return &Checker{
		Loader: l, Mend: mend, Catalog: known, target: finding.Target{Name: name},
		known: map[findingKey]*finding.Finding{}, counted: map[string]bool{}, followed: map[string]bool{},
		packages: sync.OnceValue(func() []packages.Package { return packages.Read(l.Root) }),
	}
}

// Result returns what was checked and what was found.
func (c *Checker) Result() (finding.Target, []finding.Finding) {
	findings := make([]finding.Finding, len(c.findings))
	for i, f := range c.findings {
		findings[i] = *f
	}
	c.target.Checked = len(c.counted)
	return c.target, findings
}

// Fact records something about the place.
func (c *Checker) Fact(name, value, source string) {
	if fact := (finding.Fact{Name: name, Value: value, Source: source}); !slices.Contains(c.target.Facts, fact) {
		c.target.Facts = append(c.target.Facts, fact)
	}
}

// Count records that something was judged; each name counts once.
func (c *Checker) Count(name string) { c.counted[c.canonical(name)] = true }

// canonical gives /bin/sh and /usr/bin/sh one name where /bin is a link.
func (c *Checker) canonical(subject string) string {
	if path.IsAbs(subject) {
		if entry, err := c.Loader.Root.Lstat(subject); err == nil {
			return entry.Path
		}
	}
	return subject
}

// Add records a finding in this place.
func (c *Checker) Add(f finding.Finding) {
	f.Target = c.target.Name
	key := findingKey{rule: f.Rule, subject: c.canonical(f.Subject), missing: f.Missing}
	if f.Missing == "" {
		key.message = f.Message
	}
	first, seen := c.known[key]
	if !seen {
		c.known[key] = &f
		c.findings = append(c.findings, &f)
		return
	}
	if !first.Severity.AtLeast(f.Severity) {
		*first, f = f, *first
	}
	for _, line := range f.Evidence {
		if !slices.Contains(first.Evidence, line) {
			first.Evidence = append(slices.Clip(first.Evidence), line)
		}
	}
}

// report turns a result's faults into findings. ifFatal gives the severity of a
// fault that keeps the program from starting, and caps that of lesser ones.
func (c *Checker) report(subject string, result *loader.Result, why []string, ifFatal func(loader.Fault) finding.Severity) {
	c.Count(subject)
	name := path.Base(subject)
	for _, fault := range result.Faults {
		severity := ifFatal(fault)
		if severity == "" {
			continue
		}
		verdict := verdicts[fault.Effect]
		f := finding.Finding{
			Rule: fault.Rule, Severity: lesser(severity, verdict.atMost), Subject: subject, Missing: fault.Missing,
			Message:  fmt.Sprintf("%s %s: %s", name, verdict.words, fault.Problem),
			Evidence: slices.Concat(why, fault.Evidence), Fix: fault.Fix,
		}
		if fault.Rule == finding.MissingLibrary && catalog.Matches(c.Catalog.InjectedLibraries, fault.Missing) {
			f.Severity = finding.Note
			f.Fix = "run it on a node whose container runtime adds the driver's libraries"
		}
		if len(fault.Chain) > 0 {
			f.Chain = append([]string{name}, fault.Chain...)
		}
		if f.Fix == "" && fault.Effect != loader.Unseen {
			f.Fix = cmp.Or(c.supply(fault), c.Mend(c.shortName(subject)))
		}
		c.Add(f)
	}
}

var verdicts = map[loader.Effect]struct {
	words  string
	atMost finding.Severity
}{
	loader.Fatal:       {"cannot start", finding.Error},
	loader.Deferred:    {"may die while it runs", finding.Warning},
	loader.OnOlderCPUs: {"cannot start on some CPUs", finding.Warning},
	loader.Tolerated:   {"starts, with a flaw", finding.Warning},
	loader.Unseen:      {"was not judged", finding.Unknown},
}

// shortName returns a program's bare name, if PATH leads from that to it.
func (c *Checker) shortName(program string) string {
	if found, ok := c.Loader.LookPath(path.Base(program)); ok && c.canonical(found) == c.canonical(program) {
		return path.Base(program)
	}
	return program
}

func lesser(a, b finding.Severity) finding.Severity {
	if a.AtLeast(b) {
		return b
	}
	return a
}
