package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// jsonReader builds nodes from JSON, since the YAML parser refuses some of it:
// "\/", surrogate pairs, and one value after another.
type jsonReader struct {
	*json.Decoder
	text []byte
	// line and column are those of offset.
	offset, line, column int
}

// jsonDocuments reports false if text is not a series of JSON objects or arrays.
func jsonDocuments(text []byte) ([]*yaml.Node, bool) {
	if start := bytes.TrimSpace(text); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return nil, false
	}
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1, column: 1}
	r.UseNumber()
	var documents []*yaml.Node
	for r.More() {
		document, err := r.node(0)
		if err != nil {
			return nil, false
		}
		documents = append(documents, document)
	}
	_, err := r.Token()
	return documents, errors.Is(err, io.EOF)
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	const maxDepth = 10_000 // as in the YAML parser
	if depth > maxDepth {
		return nil, errors.New("nested too deeply")
	}
	r.advanceToToken()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Column: r.column}
	token, err := r.Token()
	switch value := token.(type) {
	case nil:
		node.Tag, node.Value = "!!null", "null"
	case string:
		node.Tag, node.Value, node.Style = "!!str", value, yaml.DoubleQuotedStyle
	case json.Delim:
		node.Kind, node.Tag, node.Style = yaml.MappingNode, "!!map", yaml.FlowStyle
		if value == '[' {
			node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
		}
		for r.More() {
			child, err := r.node(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = r.Token()
	default:
		node.Value = fmt.Sprint(value)
		node.Tag = node.ShortTag()
	}
	return node, err
}

func (r *jsonReader) advanceToToken() {
	end := int(r.InputOffset())
	for end < len(r.text) && strings.IndexByte(" \t\r\n,:", r.text[end]) >= 0 {
		end++
	}
	passed := r.text[r.offset:end]
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		r.line, r.column, passed = r.line+bytes.Count(passed, []byte("\n")), 1, passed[last+1:]
	}
	r.offset, r.column = end, r.column+utf8.RuneCount(passed)
}
