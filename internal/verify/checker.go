// Package verify decides whether a root meets a need, and words the findings.
// Images, hosts and containers are all judged here.
package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// Checker gathers the findings of one place. A fault that is met more than once
// is reported once, with the gravest severity and all the reasons.
type Checker struct {
	Loader *loader.Loader
	// Mend returns the fix that brings in a program with all that it needs.
	Mend func(program string) string

	target   finding.Target
	findings []*finding.Finding
	known    map[findingKey]*finding.Finding
	counted  map[string]bool
}

type findingKey struct {
	rule                      finding.Rule
	subject, missing, message string
}

// New returns a checker for the place that findings will call name.
func New(name string, l *loader.Loader, mend func(program string) string) *Checker {
	return &Checker{
		Loader: l, Mend: mend, target: finding.Target{Name: name},
		known: map[findingKey]*finding.Finding{}, counted: map[string]bool{},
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
		c.known[key], c.findings = &f, append(c.findings, &f)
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

// Demand is a program that must be able to start.
type Demand struct {
	// Name is a path, or a name to look up on PATH.
	Name string
	// Why says who needs it.
	Why []string
	// IfAbsent is the severity when there is no such program; "" means error.
	IfAbsent finding.Severity
	// IfBroken is the severity when it cannot start; "" means error.
	IfBroken finding.Severity
}

// Require judges a program that is known to be used. The result is nil if there
// is no such program.
func (c *Checker) Require(l *loader.Loader, d Demand) *loader.Result {
	found, ok := l.LookPath(d.Name)
	if !ok {
		c.Count(d.Name)
		c.Add(c.absent(l, d))
		return nil
	}
	result := l.Start(found)
	c.report(found, result, d.Why, func(loader.Fault) finding.Severity { return cmp.Or(d.IfBroken, finding.Error) })
	return result
}

func (c *Checker) absent(l *loader.Loader, d Demand) finding.Finding {
	f := finding.Finding{
		Rule: finding.MissingProgram, Severity: cmp.Or(d.IfAbsent, finding.Error), Subject: d.Name, Missing: d.Name,
		Message: fmt.Sprintf("%s is not %s", d.Name, l.Env.Where), Evidence: slices.Clone(d.Why), Fix: c.Mend(d.Name),
	}
	isPath := strings.Contains(d.Name, "/")
	if !isPath {
		f.Evidence = append(f.Evidence, "searched: "+strings.Join(l.Env.Path(), ", "))
	}
	usual := l.In(l.Env.With("PATH=" + strings.Join(l.Env.Path(), ":") + ":" + loader.DefaultPath + ":/opt/bin:/usr/libexec:/:."))
	switch other, ok := usual.LookPath(path.Base(d.Name)); {
	case isPath && strings.Contains(d.Name, " "), !isPath && strings.ContainsAny(d.Name, " \t"):
		f.Fix = "give the program and each of its arguments as separate words"
	case ok && isPath:
		f.Evidence = append(f.Evidence, "there is a "+other)
		f.Fix = fmt.Sprintf("name %s instead, or: %s", other, shellword.Join("ln", "-s", other, d.Name))
	case ok:
		f.Message = fmt.Sprintf("%s is not on PATH", d.Name)
		f.Evidence = append(f.Evidence, "there is a "+path.Clean(other))
		f.Fix = fmt.Sprintf("add %s to PATH", path.Dir(other))
	}
	return f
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
		if severity.AtLeast(verdict.atMost) {
			severity = verdict.atMost
		}
		f := finding.Finding{
			Rule: fault.Rule, Severity: severity, Subject: subject, Missing: fault.Missing,
			Message:  fmt.Sprintf("%s %s: %s", name, verdict.words, fault.Problem),
			Evidence: slices.Concat(why, fault.Evidence), Fix: fault.Fix,
		}
		if len(fault.Chain) > 0 {
			f.Chain = append([]string{name}, fault.Chain...)
		}
		if f.Fix == "" && fault.Effect != loader.Unseen {
			f.Fix = c.Mend(c.shortName(subject))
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
