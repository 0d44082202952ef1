package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// page is the front matter of the website's page on one gate.
type page struct {
	Title  string
	Stages []struct {
		Stage string
		On    bool  `yaml:"defaultValue"`
		From  minor `yaml:"fromVersion"`
	}
}

func (m *minor) UnmarshalYAML(node *yaml.Node) (err error) {
	*m, err = parseMinor(node.Value)
	return err
}

type website []page

func readPages(dir string) (website, error) {
	files, _ := filepath.Glob(filepath.Join(dir, "*.md"))
	if len(files) == 0 {
		return nil, fmt.Errorf("no pages in %s", dir)
	}
	pages := make(website, len(files))
	for i, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		front, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(string(text)), "---"), "\n---")
		if err := yaml.Unmarshal([]byte(front), &pages[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return pages, nil
}

// at returns the last stage that each gate had entered by m. Removed gates stay in:
// the website's end dates are unreliable, and a binary can be asked.
func (w website) at(m minor) gates {
	found := gates{}
	for _, p := range w {
		for _, s := range p.Stages {
			if s.From <= m {
				found.set(p.Title, state{stage: s.Stage, on: s.On})
			}
		}
	}
	return found
}
