package nodeplan

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/textfile"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// word is a YAML scalar that remembers its line.
type word struct {
	text string
	line int
}

func (w *word) UnmarshalYAML(node *yaml.Node) error {
	w.line = node.Line
	return node.Decode(&w.text)
}

// files reads configuration: a root's, or this machine's own.
type files interface {
	ReadFile(name string) ([]byte, error)
	Glob(pattern string) []string
}

// localFiles are those that the user names, which are not under --root. It
// holds those that were read already, since a pipe can be read only once.
type localFiles map[string][]byte

func (read localFiles) ReadFile(name string) ([]byte, error) {
	if text, ok := read[name]; ok {
		return text, nil
	}
	return textfile.Read(name)
}

func (localFiles) Glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern)
	return matches
}

func kindOf(document *yaml.Node) string {
	if kind := yamlfile.Field(document, "kind"); kind != nil {
		return kind.Value
	}
	return ""
}

func groupOf(document *yaml.Node) string {
	if version := yamlfile.Field(document, "apiVersion"); version != nil {
		group, _, _ := strings.Cut(version.Value, "/")
		return group
	}
	return ""
}

// eachDocument calls apply for each document of a file. A file that is absent is
// passed over, and one that is out of sight is noted.
func (p *Plan) eachDocument(from files, name string, apply func(*yaml.Node) error) error {
	raw, err := from.ReadFile(name)
	switch {
	case rootfs.IsAbsent(err):
		return nil
	case errors.Is(err, fs.ErrPermission):
		p.Unreadable = append(p.Unreadable, name)
		return nil
	case err != nil:
		return err
	}
	return eachDocumentIn(raw, name, apply)
}

func eachDocumentIn(raw []byte, name string, apply func(*yaml.Node) error) error {
	text, err := textfile.Decode(raw)
	var documents []*yaml.Node
	if err == nil {
		documents, err = yamlfile.Documents(text)
	}
	for i := 0; err == nil && i < len(documents); i++ {
		if documents[i].Kind != yaml.MappingNode {
			err = yamlfile.Errorf(documents[i], "expected \"key: value\" pairs")
		} else {
			err = apply(documents[i])
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func plainText(root *rootfs.Root, name string) string {
	raw, _ := root.ReadFile(name)
	text, _ := textfile.Decode(raw)
	return string(text)
}

// decodeField decodes a mapping's value, if it has the key in any letter case.
func decodeField(mapping *yaml.Node, key string, into any) error {
	if node := yamlfile.Field(mapping, key); node != nil {
		return yamlfile.Decode(node, into)
	}
	return nil
}

// filesIn returns the regular files that match a pattern.
func filesIn(root *rootfs.Root, pattern string) []string {
	return slices.DeleteFunc(root.Glob(pattern), func(name string) bool {
		entry, err := root.Stat(name)
		return err == nil && !entry.Mode.IsRegular()
	})
}

// noteIfUnreadable notes a directory that is there, but out of sight.
func (p *Plan) noteIfUnreadable(root *rootfs.Root, dir string) {
	if _, err := root.ReadDir(dir); errors.Is(err, fs.ErrPermission) {
		p.Unreadable = append(p.Unreadable, dir)
	}
}
