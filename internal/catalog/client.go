package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

// Client says what a program asks of the API server, which no manifest shows.
type Client struct {
	Name string `yaml:"name"`
	// Images holds patterns for the last elements of its image's repository.
	// Module, in their place, is a Go module that it is built with.
	Images List   `yaml:"images"`
	Module string `yaml:"module"`
	// Versions are those of the image's tag, or of the module.
	Versions kubever.Range `yaml:"versions"`
	// Argument, if set, must be part of the container's command line.
	Argument string `yaml:"argument"`

	// API is "APIVERSION KIND". Gate, in its place, must be on in the server.
	API  string `yaml:"api"`
	Gate string `yaml:"gate"`

	Severity Severity `yaml:"severity"`
	Without  string   `yaml:"without"`
	Source   string   `yaml:"source"`
}

// MatchesImage reports whether an image's name and tag are the client's.
func (c *Client) MatchesImage(image string) bool {
	repository, tag := splitImage(image)
	return matchesRepository(c.Images, repository) && c.MatchesVersion(tag)
}

// MatchesVersion reports whether text is one of the client's versions.
func (c *Client) MatchesVersion(text string) bool {
	version, err := kubever.Parse(text)
	return err == nil && c.Versions.Contains(version)
}

// KnowsImage reports whether an image is that of any client.
func (c *Catalog) KnowsImage(image string) bool {
	return slices.ContainsFunc(c.Clients, func(client *Client) bool { return client.MatchesImage(image) })
}

func (c *Client) validate() error {
	switch {
	case (len(c.Images) == 0) == (c.Module == ""):
		return fmt.Errorf("%s: give either images or module", c.Name)
	case (c.API == "") == (c.Gate == ""):
		return fmt.Errorf("%s: give either api or gate", c.Name)
	case c.API != "" && len(strings.Split(c.API, " ")) != 2:
		return fmt.Errorf("%s: api must be an apiVersion and a kind, such as \"apps/v1 Deployment\"", c.Name)
	}
	return nil
}
