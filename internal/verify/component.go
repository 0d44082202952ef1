package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/gobin"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Choices are what the user says of how components will run.
type Choices struct {
	// Mode, if "", is the one in the command, or else each component's default.
	Mode string
	// Version, if zero, is read from each binary.
	Version  kubever.Version
	Features []string
}

// ParseChoices validates the flags that choose a mode, a version and features.
func ParseChoices(known *catalog.Catalog, mode, version string, features []string) (Choices, error) {
	v, err := kubever.ParseKubernetes(version)
	return Choices{Mode: strings.ToLower(mode), Version: v, Features: features}, cmp.Or(err, known.CheckChoices(mode, features))
}

// checkNeed judges a need for a program or a plugin. d carries its reasons;
// pluginHost, if set, is the program to judge a plugin in.
func (c *Checker) checkNeed(l *loader.Loader, need catalog.Need, d Demand, pluginHost string) {
	d.Names, d.Severity = need.Choice(), need.Severity.Level()
	switch need.Kind {
	case catalog.Program:
		c.Require(l, d)
	case catalog.Plugin:
		c.checkPlugin(l, cmp.Or(pluginHost, need.Of), d)
	default:
	}
}

// CheckNeeds judges the programs and plugins of a component that runs here.
func (c *Checker) CheckNeeds(l *loader.Loader, instance catalog.Instance, mode string, enabled map[string]bool) {
	if err := instance.CheckMode(mode); err != nil {
		c.Add(finding.Finding{
			Rule:     finding.UnavailableMode,
			Severity: finding.Error,
			Subject:  instance.Name,
			Message:  err.Error(),
			Fix:      "choose another mode or version",
		})
		return
	}
	for _, need := range instance.NeedsIn(mode) {
		d := Demand{Why: need.Reasons(instance.Title()), Optional: !enabled[need.Feature]}
		if d.Optional && c.isHost {
			continue // a host has many tools that it never uses
		}
		if need.Where == instance.Place || instance.Place == catalog.Host {
			c.checkNeed(l, need, d, "")
		} else if c.Host != nil {
			c.Host.checkNeed(c.Host.Loader, need, d, "")
		}
	}
}

// CheckComponents finds the components behind the commands that were required,
// and, with everywhere set, anywhere else in the root. It judges their needs.
func (c *Checker) CheckComponents(choices Choices, everywhere bool) {
	seen := map[*rootfs.File]bool{}
	for _, s := range slices.Clone(c.started) {
		if !seen[s.entry.File] {
			seen[s.entry.File] = true
			c.checkProgram(s, choices, true)
		}
	}
	if !everywhere {
		return
	}
	visit := func(entry rootfs.Entry) {
		if entry.Mode.IsRegular() && entry.Mode&0o111 != 0 && !seen[entry.File] && entry.ELF() != nil && entry.ELF().Target == c.Loader.Env.Target {
			seen[entry.File] = true
			c.checkProgram(started{loader: c.Loader, entry: entry}, choices, false)
		}
	}
	if c.Loader.Root.Live() {
		PathPrograms(c.Loader, func(_ string, entry rootfs.Entry, _ bool) { visit(entry) })
	} else {
		c.Loader.Root.Walk("/", visit)
	}
}

// Components returns the components that a file holds.
func Components(known *catalog.Catalog, root *rootfs.Root, entry rootfs.Entry) []*catalog.Component {
	if info, err := entry.Program(); err == nil && info.Shebang != nil && info.Shebang.RunsShell() {
		text, _ := root.ReadFile(entry.Path)
		return slices.DeleteFunc(slices.Clone(known.Components), func(c *catalog.Component) bool { return !c.Detect.MatchesScript(string(text)) })
	}
	return known.Identify(entry.GoIdentity())
}

func (c *Checker) checkProgram(s started, choices Choices, isCommand bool) {
	who, explained := path.Base(s.entry.Path), map[string]bool{}
	runsHere := isCommand
	for _, component := range Components(c.Catalog, c.Loader.Root, s.entry) {
		// A host's component in an image is only being carried, unless the image starts it.
		if component.Payload || component.Place == catalog.Host && !isCommand {
			continue
		}
		instance := c.Catalog.Instance(component, choices.Version, s.entry.GoIdentity())
		c.checkInstance(s, instance, choices)
		who, runsHere = instance.Title(), true
		for _, need := range instance.NeedsIn("") {
			for _, name := range need.Choice() {
				explained[path.Base(name)] = true
			}
		}
	}
	if !runsHere {
		return
	}
	if binary, _ := s.entry.Go(); binary != nil {
		for _, start := range c.Catalog.Starts(binary) {
			if !explained[path.Base(start.Program)] {
				why := fmt.Sprintf("%s can start %s (%s)", who, start.Program, gobin.PackageOf(start.By[0]))
				c.Require(s.loader, Demand{Names: catalog.Choice{start.Program}, Why: []string{why}, Severity: finding.Note})
			}
		}
	}
}

func (c *Checker) checkInstance(s started, instance catalog.Instance, choices Choices) {
	mode, source := chooseMode(instance, choices.Mode, s)
	c.Running = append(c.Running, Running{instance, mode})
	description := instance.Title() + " at " + s.entry.Path
	if mode != "" {
		description += ", in " + mode + " mode"
	}
	c.Fact("component", description, source)
	if instance.Remark != "" {
		c.Fact("catalog", instance.Remark, "")
	}
	enabled := instance.Enabled(choices.Features, func(program string) bool {
		_, ok := s.loader.LookPath(program)
		return ok
	})
	c.CheckNeeds(s.loader, instance, mode, enabled)

	for _, other := range instance.AvailableModes() {
		if other != mode {
			c.checkOption(s.loader, instance, other+" mode", func(need catalog.Need) bool { return enabled[need.Feature] }, other)
		}
	}
	for _, feature := range instance.Features {
		if !enabled[feature.Name] {
			c.checkOption(s.loader, instance, "with "+feature.Name, func(need catalog.Need) bool { return need.Feature == feature.Name }, mode)
		}
	}
}

// checkOption says in one line whether a mode or feature that is not chosen
// would work, and explains any broken tool of it.
func (c *Checker) checkOption(l *loader.Loader, instance catalog.Instance, option string, applies func(catalog.Need) bool, mode string) {
	trial := New(c.target.Name, l, c.Catalog, c.Mend)
	trial.packages = c.packages
	for _, need := range instance.NeedsIn(mode) {
		if !applies(need) || need.Severity.Level() == finding.Note || need.Where != instance.Place {
			continue
		}
		c.checkNeed(l, need, Demand{Why: need.Reasons(instance.Title()), Optional: true}, "")
		if len(need.Modes) > 0 || need.Feature != "" {
			trial.checkNeed(l, need, Demand{}, "")
		}
	}
	var gaps []string
	for _, f := range trial.findings {
		gap := "no " + f.Missing
		if f.Rule != finding.MissingProgram && f.Rule != finding.MissingPlugin {
			gap = path.Base(f.Subject) + " does not work"
		}
		if f.Severity == finding.Error && !slices.Contains(gaps, gap) {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) > 0 {
		line := fmt.Sprintf("cannot run %s: %s", option, strings.Join(gaps, ", "))
		c.Fact("", line, "")
		c.Add(finding.Finding{
			Rule:     finding.UnavailableMode,
			Severity: finding.Note,
			Subject:  instance.Name,
			Message:  instance.Name + " " + line,
		})
	}
}

// Running is a component that was found, in the mode that it will run in.
type Running struct {
	catalog.Instance
	Mode string
}
