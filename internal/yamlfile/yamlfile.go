// Package yamlfile decodes YAML and JSON with errors that name the line.
package yamlfile

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// Documents returns the top node of each document in text that is not empty.
func Documents(text []byte) ([]*yaml.Node, error) {
	if documents, ok := jsonDocuments(text); ok {
		return documents, nil
	}
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%w%s", tidy(err), hint(text))
		}
		if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
			documents = append(documents, document.Content[0])
		}
	}
}

// Decode fills the value that into points to, passing over keys that it lacks.
func Decode(node *yaml.Node, into any) error { return tidy(node.Decode(into)) }

// DecodeStrict is for kubeneeds' own formats: keys match in any letter case,
// and an unknown key is an error that lists the valid ones.
func DecodeStrict(node *yaml.Node, into any) error {
	if err := (keyChecker{}).check(node, reflect.TypeOf(into)); err != nil {
		return err
	}
	return Decode(node, into)
}

// Errorf returns an error about node's line.
func Errorf(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}

// Field returns the value of a mapping's key, in any letter case, or nil.
func Field(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if strings.EqualFold(pair[0].Value, key) {
			return pair[1]
		}
	}
	return nil
}

// CheckSchemaVersion refuses a document whose schemaVersion is not supported.
func CheckSchemaVersion(document *yaml.Node, supported int) error {
	version := Field(document, "schemaVersion")
	if version == nil {
		return Errorf(document, "schemaVersion is missing: start the file with \"schemaVersion: %d\"", supported)
	}
	if strings.TrimSpace(version.Value) != fmt.Sprint(supported) {
		return Errorf(version, "schemaVersion %q is not supported: this kubeneeds reads version %d", version.Value, supported)
	}
	version.Tag, version.Style, version.Value = "!!int", 0, fmt.Sprint(supported)
	return nil
}

var jsonComment = regexp.MustCompile(`\n\s*/[/*]`)

// hint names what pasting and editors put into a file that does not parse.
func hint(text []byte) string {
	switch lines := "\n" + string(text); {
	case jsonComment.MatchString(lines):
		return " (JSON has no comments)"
	case strings.Contains(lines, "\n\t") || strings.Contains(lines, " \t"):
		return " (YAML is indented with spaces, not tabs)"
	case strings.Contains(lines, "\u00a0"):
		return " (the file holds non-breaking spaces)"
	case strings.Contains(lines, "\n```"):
		return " (remove the Markdown fence)"
	}
	return ""
}

func tidy(err error) error {
	if err == nil {
		return nil
	}
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(typeErr.Errors[0])
	}
	return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
}

// keyChecker remembers the nodes that it saw, so aliases cost nothing.
type keyChecker map[*yaml.Node]bool

func (seen keyChecker) check(node *yaml.Node, t reflect.Type) error {
	if node.Alias != nil {
		node = node.Alias
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if seen[node] || node.Tag == "!!null" {
		return nil
	}
	seen[node] = true
	if parser, ok := reflect.New(t).Interface().(encoding.TextUnmarshaler); ok && node.Kind == yaml.ScalarNode {
		// The decoder's own error would not name the line.
		if err := parser.UnmarshalText([]byte(node.Value)); err != nil {
			return Errorf(node, "%v", err)
		}
		node.Tag = "!!str"
		return nil
	}
	switch {
	case t.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			if err := seen.check(item, t.Elem()); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Struct && node.Kind == yaml.MappingNode:
		return seen.checkMapping(node, t)
	case reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()):
	case t.Kind() == reflect.Struct:
		return Errorf(node, "expected \"key: value\" pairs")
	case t.Kind() == reflect.Slice:
		return Errorf(node, "expected a list")
	}
	return nil
}

func (seen keyChecker) checkMapping(node *yaml.Node, t reflect.Type) error {
	var names []string
	var types []reflect.Type
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			names = append(names, name)
			types = append(types, field.Type)
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, valueType := pair[0], t
		if key.Tag != "!!merge" {
			i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key.Value) })
			if i < 0 {
				return Errorf(key, "unknown key %q (valid: %s)", key.Value, strings.Join(names, ", "))
			}
			key.Value, valueType = names[i], types[i]
		}
		if err := seen.check(pair[1], valueType); err != nil {
			return err
		}
	}
	return nil
}

// JSON returns a node as JSON, reading scalars as Kubernetes does.
func JSON(node *yaml.Node) ([]byte, error) {
	text, err := yaml.Marshal(expand(node))
	if err != nil {
		return nil, err
	}
	return kubeyaml.YAMLToJSON(text)
}

// expand copies a node with its aliases replaced, since their anchors may lie outside it.
func expand(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return expand(node.Alias)
	}
	plain := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	if plain.Tag == "!!merge" {
		plain.Tag = ""
	}
	for _, child := range node.Content {
		plain.Content = append(plain.Content, expand(child))
	}
	return plain
}
