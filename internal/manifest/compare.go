package manifest

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/finding"
)

func (c *checker) compare(o *Object, p *pod, stored []byte) error {
	var answer yaml.Node
	if err := yaml.Unmarshal(stored, &answer); err != nil || len(answer.Content) == 0 {
		return fmt.Errorf("%s: the server's answer is not an object", o)
	}
	var lost []lostField
	for pair := range slices.Chunk(o.Node.Content, 2) {
		if key := pair[0].Value; !slices.Contains([]string{"metadata", "status", "stringData", "<<"}, key) {
			lost = findLost(lost, key, pair[1], child(answer.Content[0], key))
		}
	}
	for _, use := range c.disabledUses(o, p) {
		kept := len(use.Uses(specAt(answer.Content[0], p), child)) > 0
		if !kept {
			c.addGated(o, use, false)
			// A dropped volume takes its mounts along, and a dropped action its hook.
			lost = slices.DeleteFunc(lost, func(l lostField) bool {
				return isWithin(use.Path, l.path) || isWithin(l.path, use.Path) || use.Gate == "ImageVolume" && strings.Contains(l.path, "volumeMounts")
			})
		}
	}
	for _, l := range lost {
		c.add(o, l.node, finding.Finding{
			Rule:     finding.DroppedField,
			Severity: finding.Error,
			Missing:  l.path,
			Message:  "the server silently drops " + l.path,
			Evidence: []string{"no known feature gate explains it: it may be misspelt, newer than the server or its CRD, or removed by a webhook"},
			Fix:      "correct the field, or upgrade the CRD or the webhook",
		})
	}
	return nil
}

func specAt(object *yaml.Node, p *pod) *yaml.Node {
	route := "spec"
	if p != nil {
		route = p.path
	}
	for key := range strings.SplitSeq(route, ".") {
		object = child(object, key)
	}
	return object
}

type lostField struct {
	path string
	node *yaml.Node
}

// findLost appends what was sent and did not come back. Changed values are
// normalisation, and zero values are left out of answers.
func findLost(lost []lostField, at string, sent, stored *yaml.Node) []lostField {
	if sent.Alias != nil {
		sent = sent.Alias
	}
	switch {
	case stored == nil && !isZero(sent):
		return append(lost, lostField{at, sent})
	case stored == nil || stored.Kind != sent.Kind:
	case sent.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(sent.Content, 2) {
			if pair[0].Value != "<<" {
				lost = findLost(lost, at+"."+pair[0].Value, pair[1], exactChild(stored, pair[0].Value))
			}
		}
	case sent.Kind == yaml.SequenceNode:
		for i, item := range sent.Content {
			// Admission adds items, so the one that lost least is taken for its counterpart.
			path := fmt.Sprintf("%s[%d]", at, i)
			best := findLost(nil, path, item, nil)
			found := false
			for _, candidate := range stored.Content {
				if text(candidate, "name") == text(item, "name") {
					if missing := findLost(nil, path, item, candidate); !found || len(missing) < len(best) {
						best, found = missing, true
					}
				}
				if found && len(best) == 0 {
					break
				}
			}
			lost = append(lost, best...)
		}
	}
	return lost
}

// exactChild minds letter case, as the server does.
func exactChild(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func isZero(node *yaml.Node) bool {
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if !isZero(pair[1]) {
				return false
			}
		}
		return true
	case yaml.SequenceNode:
		return len(node.Content) == 0
	default:
		return node.Tag == "!!null" || slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(node.Value))
	}
}
