package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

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
			isEmptyList := node.Kind == yaml.SequenceNode && len(node.Content) == 0
			if !isEmptyList && (f.Values == nil || slices.Contains(f.Values, node.Value)) {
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
