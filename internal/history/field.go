package history

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// Field is a part of the API behind a gate.
type Field struct {
	Gate string
	// Kind is "Pod" for any pod template's spec, or the object's kind.
	Kind string
	// Paths lead to it; "[]" stands for each item, and "*" for all containers.
	Paths []string
	// Values and Pattern, if set, limit it to the values that they list or match.
	Values  []string
	Pattern *regexp.Regexp
	// Beside limits it to places where these keys beside it have these values.
	Beside map[string]string
	// Within is a gate without which the server never gets to judge this field.
	Within string
	// Rejected is set if the server refuses it while the gate is off.
	Rejected bool
	// RejectedIn holds the versions that refuse it, where the others drop it.
	RejectedIn *kubever.Range `yaml:"rejectedIn"`
	// RejectedWith are keys beside it whose presence turns a drop into a refusal.
	RejectedWith []string `yaml:"rejectedWith"`
	// Versions limits the entry, for a field whose gate was renamed.
	Versions kubever.Range
	// Downgrade is a value that older servers accept, and Loses what it costs.
	Downgrade, Loses string
	// Example is the part of a spec that uses it.
	Example yaml.Node
}

// Use is one place where a spec uses a field.
type Use struct {
	// Path is below the spec, with indexes.
	Path          string
	Value, Parent *yaml.Node
}

// Uses returns where a spec uses the field. child looks a key up.
func (f Field) Uses(spec *yaml.Node, child func(*yaml.Node, string) *yaml.Node) []Use {
	var uses []Use
	var walk func(node, parent *yaml.Node, at string, steps []string)
	walk = func(node, parent *yaml.Node, at string, steps []string) {
		switch {
		case node == nil:
		case len(steps) == 0:
			if f.matches(node, parent, child) {
				uses = append(uses, Use{strings.TrimPrefix(at, "."), node, parent})
			}
		case steps[0] == "*":
			for _, list := range []string{"containers[]", "initContainers[]"} {
				walk(node, parent, at, append([]string{list}, steps[1:]...))
			}
		case !strings.HasSuffix(steps[0], "[]"):
			walk(child(node, steps[0]), node, at+"."+steps[0], steps[1:])
		default:
			key := strings.TrimSuffix(steps[0], "[]")
			if list := child(node, key); list != nil {
				for i, item := range list.Content {
					walk(item, list, fmt.Sprintf("%s.%s[%d]", at, key, i), steps[1:])
				}
			}
		}
	}
	for _, path := range f.Paths {
		walk(spec, nil, "", strings.Split(path, "."))
	}
	return uses
}

// IsValue reports whether only some values of the field are behind the gate.
func (f Field) IsValue() bool { return f.Values != nil || f.Pattern != nil }

func (f Field) matches(node, parent *yaml.Node, child func(*yaml.Node, string) *yaml.Node) bool {
	for key, value := range f.Beside {
		if other := child(parent, key); other == nil || scalar(other) != value {
			return false
		}
	}
	switch {
	case f.Values != nil:
		return slices.Contains(f.Values, scalar(node))
	case f.Pattern != nil:
		return f.Pattern.MatchString(node.Value)
	}
	return node.Kind != yaml.SequenceNode || len(node.Content) > 0
}

// scalar returns a node's text, with each spelling of a boolean as true or false.
func scalar(node *yaml.Node) string {
	var truth bool
	if node.Style == 0 && node.Decode(&truth) == nil {
		return strconv.FormatBool(truth)
	}
	return node.Value
}

// Object returns a minimal object that uses the field, as JSON. A pod is wrapped
// in a DaemonSet, since admission has much to say about pods.
func (f Field) Object() []byte {
	example, _ := yamlfile.JSON(&f.Example) // the examples are built in, and tests read them
	var spec, container map[string]json.RawMessage
	_ = json.Unmarshal(example, &spec)
	format := `{"apiVersion":"v1","kind":"Service","metadata":{"name":"kubeneeds-probe"},"spec":%s}`
	spec["ports"] = []byte(`[{"port":1}]`)
	if f.Kind == "Pod" {
		format = `{"apiVersion":"apps/v1","kind":"DaemonSet","metadata":{"name":"kubeneeds-probe"},` +
			`"spec":{"selector":{"matchLabels":{"p":"p"}},"template":{"metadata":{"labels":{"p":"p"}},"spec":%s}}}`
		container = map[string]json.RawMessage{"name": []byte(`"c"`), "image": []byte(`"i"`)}
		_ = json.Unmarshal(spec["container"], &container)
		spec["containers"], _ = json.Marshal([]map[string]json.RawMessage{container})
		delete(spec, "container")
		delete(spec, "ports")
	}
	encoded, _ := json.Marshal(spec)
	return fmt.Appendf(nil, format, encoded)
}
