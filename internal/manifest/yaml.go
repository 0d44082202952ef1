package manifest

import (
	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// checkShape refuses keys that are no scalars, as {{ x }} parses to, and aliases
// that expand without bound.
func checkShape(document *yaml.Node) error {
	const maxAliasedNodes, maxDepth = 1_000_000, 200
	aliased := 0
	var walk func(node *yaml.Node, depth int, inAlias bool) error
	walk = func(node *yaml.Node, depth int, inAlias bool) error {
		if inAlias {
			aliased++
		}
		if aliased > maxAliasedNodes || depth > maxDepth {
			return yamlfile.Errorf(document, "aliases or nesting go beyond the limit of %d nodes and %d levels", maxAliasedNodes, maxDepth)
		}
		if node.Alias != nil {
			return walk(node.Alias, depth+1, true)
		}
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.MappingNode {
				return yamlfile.Errorf(child, "a key is not plain text")
			}
			if err := walk(child, depth+1, inAlias); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(document, 0, false)
}

// child returns the value of a key, through aliases and merges, or nil.
func child(mapping *yaml.Node, key string) *yaml.Node {
	if mapping != nil && mapping.Alias != nil {
		mapping = mapping.Alias
	}
	value := yamlfile.Field(mapping, key)
	if merged := yamlfile.Field(mapping, "<<"); value == nil && merged != nil {
		for _, base := range append([]*yaml.Node{merged}, merged.Content...) {
			value = child(base, key)
			if value != nil {
				break
			}
		}
	}
	if value != nil && value.Alias != nil {
		value = value.Alias
	}
	if value != nil && value.Tag == "!!null" {
		return nil
	}
	return value
}

func text(mapping *yaml.Node, key string) string {
	if value := child(mapping, key); value != nil {
		return value.Value
	}
	return ""
}

// items returns the elements of a key's list.
func items(mapping *yaml.Node, key string) []*yaml.Node {
	if list := child(mapping, key); list != nil && list.Kind == yaml.SequenceNode {
		return list.Content
	}
	return nil
}

func texts(mapping *yaml.Node, key string) []string {
	var values []string
	for _, item := range items(mapping, key) {
		values = append(values, item.Value)
	}
	return values
}
