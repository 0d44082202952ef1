package catalog

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/textfile"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

const schemaVersion = 1

//go:embed data/*.yaml
var builtIn embed.FS

// Load returns the built-in catalog, extended by the files in order.
func Load(files ...string) (*Catalog, error) {
	c := &Catalog{SchemaVersion: schemaVersion}
	names, err := fs.Glob(builtIn, "data/*.yaml")
	if err != nil {
		return nil, err
	}
	for i, name := range slices.Concat(names, files) {
		read := textfile.Read
		if i < len(names) {
			read = builtIn.ReadFile
		}
		text, err := read(name)
		if err != nil {
			return nil, err
		}
		if err := c.add(text, i >= len(names)); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, component := range c.Components {
		for _, need := range component.Needs {
			if tool := c.Tool(need.Of); need.Kind == Plugin && (tool == nil || tool.Plugins == nil) {
				return nil, fmt.Errorf("catalog: %s needs a plugin of %q, which is no tool with plugins", component.Name, need.Of)
			}
		}
	}
	slices.SortStableFunc(c.Components, func(a, b *Component) int { return cmp.Compare(a.Name, b.Name) })
	return c, nil
}

func (c *Catalog) add(text []byte, overrides bool) error {
	documents, err := yamlfile.Documents(text)
	if err != nil {
		return err
	}
	for _, document := range documents {
		var file Catalog
		if err := yamlfile.CheckSchemaVersion(document, schemaVersion); err != nil {
			return err
		}
		if err := yamlfile.DecodeStrict(document, &file); err != nil {
			return err
		}
		if err := c.merge(&file, document, overrides); err != nil {
			return err
		}
	}
	return nil
}

// eachEntry calls visit for the entries of a list, and adds the line to its error.
func eachEntry[T any](document *yaml.Node, key string, entries []*T, visit func(*T) error) error {
	for i, entry := range entries {
		err := errors.New("the entry is empty")
		if entry != nil {
			err = visit(entry)
		}
		if list := yamlfile.Field(document, key); err != nil && list != nil && i < len(list.Content) {
			return yamlfile.Errorf(list.Content[i], "%v", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// put adds an entry in place of any other of its name.
func put[T any](list *[]*T, name func(*T) string) func(*T) error {
	return func(entry *T) error {
		if name(entry) == "" {
			return errors.New("the entry needs a name")
		}
		*list = append(slices.DeleteFunc(*list, func(old *T) bool { return name(old) == name(entry) }), entry)
		return nil
	}
}

func (c *Catalog) merge(file *Catalog, document *yaml.Node, overrides bool) error {
	c.Kubernetes = kubever.Range{From: cmp.Or(file.Kubernetes.From, c.Kubernetes.From), To: cmp.Or(file.Kubernetes.To, c.Kubernetes.To)}
	c.InjectedLibraries = append(c.InjectedLibraries, file.InjectedLibraries...)
	c.Interpreters = append(c.Interpreters, file.Interpreters...)
	c.PayloadDirs = append(c.PayloadDirs, file.PayloadDirs...)
	return cmp.Or(
		eachEntry(document, "components", file.Components, func(component *Component) error { return c.addComponent(component, overrides) }),
		eachEntry(document, "tools", file.Tools, (*Tool).validate),
		eachEntry(document, "tools", file.Tools, put(&c.Tools, func(t *Tool) string { return t.Name })),
		eachEntry(document, "clients", file.Clients, (*Client).validate),
		eachEntry(document, "clients", file.Clients, put(&c.Clients, func(client *Client) string { return client.Name })),
		eachEntry(document, "tagSchemes", file.TagSchemes, (*TagScheme).validate),
		eachEntry(document, "tagSchemes", file.TagSchemes, put(&c.TagSchemes, func(s *TagScheme) string { return s.Name })),
		eachEntry(document, "libraries", file.Libraries, put(&c.Libraries, func(l *Library) string { return l.Name })),
		eachEntry(document, "launchers", file.Launchers, put(&c.Launchers, func(l *Launcher) string { return strings.Join(l.Names, " ") })),
		eachEntry(document, "modules", file.Modules, put(&c.Modules, func(m *Module) string { return m.Name })),
	)
}

func (c *Catalog) addComponent(component *Component, overrides bool) error {
	component.Name = strings.ToLower(strings.TrimSpace(component.Name))
	needs, err := splitNeeds(component.Needs)
	if err != nil {
		return fmt.Errorf("%s: %w", component.Name, err)
	}
	component.Needs = needs
	if old := c.Component(component.Name); old != nil && overrides && !component.Replace {
		component = old.extendedBy(component)
	}
	component.Place = cmp.Or(component.Place, Image)
	if err := component.validate(); err != nil {
		return fmt.Errorf("%s: %w", component.Name, err)
	}
	return put(&c.Components, func(c *Component) string { return c.Name })(component)
}

// splitNeeds gives each name a need of its own.
func splitNeeds(needs []Need) ([]Need, error) {
	var split []Need
	for _, need := range needs {
		need.Kind = cmp.Or(need.Kind, Program)
		if len(need.Names) == 0 || slices.ContainsFunc(need.Names, func(c Choice) bool { return len(c) == 0 }) {
			return nil, errors.New("a need has no name")
		}
		if (need.Kind == Plugin) != (need.Of != "") {
			return nil, fmt.Errorf("need %s: \"of\" names the tool of a plugin, and goes with no other kind", need.Name())
		}
		if need.LoadedBy != "" && need.Kind != LoadedModule {
			return nil, fmt.Errorf("need %s: \"loadedBy\" goes only with the kind %s", need.Name(), LoadedModule)
		}
		if _, err := kubever.Parse(need.Name()); need.Kind == KernelVersion && err != nil {
			return nil, err
		}
		for i, mode := range need.Modes {
			need.Modes[i] = strings.ToLower(mode)
		}
		need.Feature = strings.ToLower(need.Feature)
		for _, choice := range need.Names {
			single := need
			single.Names = Choices{choice}
			split = append(split, single)
		}
	}
	return split, nil
}

// extendedBy lays a user's entry over c. A need replaces all those of its kind and name.
func (c *Component) extendedBy(more *Component) *Component {
	merged := *c
	merged.Summary = cmp.Or(more.Summary, c.Summary)
	merged.Place = cmp.Or(more.Place, c.Place)
	merged.ModeFlag = cmp.Or(more.ModeFlag, c.ModeFlag)
	merged.ModeFile = cmp.Or(more.ModeFile, c.ModeFile)
	merged.Payload = more.Payload || c.Payload
	merged.FollowsKubernetes = more.FollowsKubernetes || c.FollowsKubernetes
	if !more.Detect.isZero() {
		merged.Detect = more.Detect
	}
	merged.Modes = overlay(c.Modes, more.Modes, func(m Mode) string { return m.Name })
	merged.Features = overlay(c.Features, more.Features, func(f Feature) string { return f.Name })
	merged.Needs = overlay(c.Needs, more.Needs, func(n Need) string { return string(n.Kind) + " " + n.Name() })
	return &merged
}

// overlay puts each of more where the first of its key was, or else at the end.
func overlay[T any](base, more []T, key func(T) string) []T {
	var merged []T
	placed := map[string]bool{}
	for _, item := range slices.Concat(base, more) {
		k := key(item)
		replacements := slices.DeleteFunc(slices.Clone(more), func(other T) bool { return key(other) != k })
		if len(replacements) == 0 {
			merged = append(merged, item)
		} else if !placed[k] {
			merged = append(merged, replacements...)
			placed[k] = true
		}
	}
	return merged
}

func (c *Component) validate() error {
	for i := range c.Modes {
		c.Modes[i].Name = strings.ToLower(c.Modes[i].Name)
	}
	for i := range c.Features {
		c.Features[i].Name = strings.ToLower(c.Features[i].Name)
	}
	for _, pattern := range c.Detect.Main {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
	}
	for _, need := range c.Needs {
		for _, mode := range need.Modes {
			if c.Mode(mode) == nil {
				return fmt.Errorf("need %s names mode %q, which is not under \"modes\"", need.Name(), mode)
			}
		}
		if need.Feature != "" && !slices.ContainsFunc(c.Features, func(f Feature) bool { return f.Name == need.Feature }) {
			return fmt.Errorf("need %s names feature %q, which is not under \"features\"", need.Name(), need.Feature)
		}
	}
	return nil
}

func (t *Tool) validate() (err error) {
	if len(t.Programs) == 0 {
		t.Programs = List{t.Name}
	}
	if pattern, err := regexp.Compile(t.VersionPattern); err != nil || t.VersionPattern != "" && pattern.NumSubexp() == 0 {
		return fmt.Errorf("%s: versionPattern must be a regular expression with a group", t.Name)
	}
	t.Needs, err = splitNeeds(t.Needs)
	return err
}
