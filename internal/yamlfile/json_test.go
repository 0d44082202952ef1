package yamlfile_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"go.yaml.in/yaml/v3"

	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

func flatten(node *yaml.Node) []string {
	lines := []string{fmt.Sprint(node.Line, ":", node.Column, " ", node.Kind, node.Style, node.Tag, " ", node.Value)}
	for _, child := range node.Content {
		lines = append(lines, flatten(child)...)
	}
	return lines
}

const sample = "{\"ü\": [1, 2.5, true, null, \"a\\n\"],\n  \"b\": {\"c\": []}}"

func TestJSONGivesTheNodesOfYAML(t *testing.T) {
	var want yaml.Node
	Check(yaml.Unmarshal([]byte(sample), &want))
	Equal(t, flatten(Must(yamlfile.Documents([]byte(sample)))[0]), flatten(want.Content[0]))
}

func TestJSONThatIsNoYAML(t *testing.T) {
	var values []string
	for _, document := range Must(yamlfile.Documents([]byte("{\"a\":\t\"x\\/y\"}\n{\"a\": \"\\ud83d\\ude00\"}"))) {
		values = append(values, yamlfile.Field(document, "a").Value)
	}
	Equal(t, values, []string{"x/y", "😀"})
	for text, cause := range map[string]string{"{\"a\": 1}\n{\"b\": ": "line", "// note\n{\"a\": 1}": "JSON has no comments"} {
		_, err := yamlfile.Documents([]byte(text))
		ErrorContains(t, err, cause)
	}
}

func FuzzDocuments(f *testing.F) {
	f.Add(sample)
	f.Add("a: &a [b]\nc: *a\n---\n{}")
	f.Fuzz(func(t *testing.T, text string) {
		documents, err := yamlfile.Documents([]byte(text))
		if json.Valid([]byte(text)) && text[0] == '{' && len(documents) != 1 {
			t.Errorf("valid JSON gave %d documents: %v", len(documents), err)
		}
	})
}
