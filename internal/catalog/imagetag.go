package catalog

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

// TagScheme says how some images' tags relate to Kubernetes versions, where
// they are not simply the same.
type TagScheme struct {
	Name string `yaml:"name"`
	// Images holds patterns for the last elements of their repositories.
	Images List      `yaml:"images"`
	Scheme Numbering `yaml:"scheme"`
	Source string    `yaml:"source"`
}

// Numbering is a vendor's way of numbering releases.
type Numbering string

const (
	// ownScheme's tags are the vendor's own, even where they look like Kubernetes'.
	ownScheme Numbering = "own"
	// minorFirstScheme writes Kubernetes 1.35 as v35.
	minorFirstScheme Numbering = "minor-first"
)

// UnmarshalText accepts any letter case.
func (n *Numbering) UnmarshalText(text []byte) error {
	return parseWord(n, text, ownScheme, minorFirstScheme)
}

func (s *TagScheme) validate() error {
	if len(s.Images) == 0 || s.Scheme == "" {
		return fmt.Errorf("%s: give images and a scheme", s.Name)
	}
	return nil
}

// splitImage returns an image's repository and its tag, which may be "".
func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndexByte(image, ':'); colon > strings.LastIndexByte(image, '/') {
		return image[:colon], image[colon+1:]
	}
	return image, ""
}

// ImageName returns the last element of an image's repository.
func ImageName(image string) string {
	repository, _ := splitImage(image)
	return path.Base(repository)
}

// matchesRepository reports whether a pattern matches the last elements of a repository.
func matchesRepository(patterns List, repository string) bool {
	for more := true; more; _, repository, more = strings.Cut(repository, "/") {
		if Matches(patterns, repository) {
			return true
		}
	}
	return false
}

// A Go pseudo-version names the release before it.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-`)

// oldestPlausibleMinor keeps a vendor's own 1.x from being read as Kubernetes'.
const oldestPlausibleMinor = 16

// KubernetesVersion returns the Kubernetes version that an image's tag shows, or
// zero. c may be nil.
func (c *Catalog) KubernetesVersion(image string) kubever.Version {
	repository, tag := splitImage(image)
	version, _ := kubever.Parse(tag)
	switch c.tagScheme(repository) {
	case ownScheme:
		return kubever.Version{}
	case minorFirstScheme:
		if version.Major != 1 {
			version = kubever.Minor(version.Major)
		}
	}
	if version.Major != 1 || version.Minor < oldestPlausibleMinor || pseudoVersion.MatchString(tag) {
		return kubever.Version{}
	}
	return version
}

func (c *Catalog) tagScheme(repository string) Numbering {
	if c == nil {
		return ""
	}
	for _, s := range slices.Backward(c.TagSchemes) { // a user's entry comes last, and wins
		if matchesRepository(s.Images, repository) {
			return s.Scheme
		}
	}
	return ""
}
