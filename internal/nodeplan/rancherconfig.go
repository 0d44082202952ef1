package nodeplan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// rancherConfig is the merged configuration of RKE2 or k3s.
type rancherConfig map[string][]rancherValue

type rancherValue struct {
	word
	file string
}

func (c rancherConfig) last(key string) rancherValue {
	if values := c[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return rancherValue{}
}

// isTrue takes YAML 1.1's words too, as RKE2 and k3s do.
func (c rancherConfig) isTrue(key string) bool {
	return slices.Contains([]string{"true", "yes", "y", "on", "1"}, strings.ToLower(c.last(key).text))
}

func (c rancherConfig) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return len(c[key]) > 0 })
}

// flag returns an entry of a list such as kubelet-arg, whose dashes are optional.
func (v rancherValue) flag() string { return "--" + strings.TrimLeft(v.text, "-") }

// addFlags lays a command line over the files: a value wins, and a list grows.
func (c rancherConfig) addFlags(from command) {
	for i, arg := range from.args {
		key, value, hasValue := strings.Cut(arg, "=")
		if !hasValue && i+1 < len(from.args) && (!strings.HasPrefix(from.args[i+1], "-") || strings.HasSuffix(key, "-arg")) {
			value = from.args[i+1]
		}
		if key == "-d" {
			key = "--data-dir"
		}
		if key, isFlag := strings.CutPrefix(key, "--"); isFlag {
			c[key] = append(c[key], rancherValue{word{text: cmp.Or(value, "true")}, from.source})
		}
	}
}

// readRancherConfig merges a file and its .d directory: the last value of a key
// wins, whole lists included, and "key+" appends.
func (p *Plan) readRancherConfig(from files, name string) (rancherConfig, error) {
	config := rancherConfig{}
	dropIns := slices.DeleteFunc(from.Glob(name+".d/*"), func(file string) bool {
		extension := strings.ToLower(path.Ext(file))
		return extension != ".yaml" && extension != ".yml"
	})
	for _, file := range append([]string{name}, dropIns...) {
		err := p.eachDocument(from, file, func(document *yaml.Node) error {
			for pair := range slices.Chunk(document.Content, 2) {
				key, appends := strings.CutSuffix(pair[0].Value, "+")
				if !appends {
					config[key] = nil
				}
				items := []*yaml.Node{pair[1]}
				if value := cmp.Or(pair[1].Alias, pair[1]); value.Kind == yaml.SequenceNode {
					items = value.Content
				}
				for _, item := range items {
					config[key] = append(config[key], rancherValue{word{cmp.Or(item.Alias, item).Value, item.Line}, file})
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return config, nil
}
