// Package manifest finds faults in Kubernetes manifests before they ship, and
// mends those that can be mended safely.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/textfile"
	"github.com/kubeneeds/kubeneeds/internal/yamlfile"
)

// Stdin is the name of a file that was read from standard input.
const Stdin = "stdin"

// File is one manifest file.
type File struct {
	Name    string
	Raw     []byte
	Objects []*Object
}

// Object is one Kubernetes object.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	Node                              *yaml.Node
	File                              *File
}

func (o *Object) String() string {
	return strings.TrimSpace(o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/"))
}

// Load reads files, directories and, for "-", stdin, which may be nil.
func Load(paths []string, stdin io.Reader) ([]*File, error) {
	var files []*File
	objects := 0
	for _, path := range paths {
		names, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if slices.ContainsFunc(files, func(f *File) bool { return f.Name == name }) {
				continue
			}
			raw, err := read(name, stdin)
			if err != nil {
				return nil, err
			}
			if name == "-" {
				name = Stdin
			} else if name != path && !mentionsKind(raw) {
				continue // a directory holds other files too, which need not even parse
			}
			file, err := Parse(name, raw)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
			objects += len(file.Objects)
		}
	}
	if objects == 0 {
		return nil, fmt.Errorf("%s: no Kubernetes object is there", strings.Join(paths, ", "))
	}
	return files, nil
}

func expand(path string) ([]string, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	var names []string
	err := filepath.WalkDir(path+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".") && filepath.Clean(name) != filepath.Clean(path)
		if hidden && entry.IsDir() {
			return filepath.SkipDir
		}
		info, statErr := os.Stat(name)
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json", ".manifest"}, strings.ToLower(filepath.Ext(name)))
		if !hidden && statErr == nil && info.Mode().IsRegular() && isManifest {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func mentionsKind(raw []byte) bool {
	text, err := textfile.Decode(raw)
	return err != nil || bytes.Contains(bytes.ToLower(text), []byte("kind"))
}

func read(name string, stdin io.Reader) ([]byte, error) {
	source := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	} else if name = Stdin; stdin == nil {
		return nil, errors.New("there is nothing on standard input")
	}
	raw, err := io.ReadAll(io.LimitReader(source, textfile.MaxSize+1))
	if len(raw) > textfile.MaxSize {
		err = fmt.Errorf("it is larger than the limit of %d MiB", textfile.MaxSize>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return raw, nil
}

var templateAction = regexp.MustCompile(`(?m)^[^#\n"']*\{\{`)

// Parse reads the objects of one file. Documents without a kind are passed over.
func Parse(name string, raw []byte) (*File, error) {
	file := &File{Name: name, Raw: raw}
	text, err := textfile.Decode(raw)
	var documents []*yaml.Node
	if err == nil {
		documents, err = yamlfile.Documents(text)
	}
	for i := 0; err == nil && i < len(documents); i++ {
		if err = checkShape(documents[i]); err == nil {
			err = file.add(documents[i], Object{})
		}
	}
	if at := templateAction.FindIndex(text); err != nil && at != nil {
		line := 1 + strings.Count(string(text[:at[1]]), "\n")
		err = fmt.Errorf("line %d: this is a template that was not rendered; pipe it through \"helm template\" or the like", line)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

// add takes an object, or those of a list. The items of a PodList, as a server
// sends it, have their kind and version from the list.
func (f *File) add(node *yaml.Node, implied Object) error {
	metadata := child(node, "metadata")
	o := &Object{
		APIVersion: cmp.Or(text(node, "apiVersion"), implied.APIVersion), Kind: cmp.Or(strings.TrimSpace(text(node, "kind")), implied.Kind),
		Namespace: text(metadata, "namespace"), Name: text(metadata, "name"), Node: node, File: f,
	}
	members, itemKind := items(node, "items"), listKind.FindStringSubmatch(o.Kind)
	switch {
	case node.Kind == yaml.SequenceNode:
		members = node.Content
	case itemKind != nil && child(node, "items") != nil:
		implied = Object{APIVersion: o.APIVersion, Kind: itemKind[1]}
	case o.Kind == "":
		return nil
	default:
		f.Objects = append(f.Objects, o)
		_, err := o.pod()
		return err
	}
	for _, member := range members {
		if err := f.add(member, implied); err != nil {
			return err
		}
	}
	return nil
}

var listKind = regexp.MustCompile(`(?i)^(.*)list$`)
