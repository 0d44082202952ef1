// Package kubever reads versions as people and vendors write them, and ranges
// of them. Suffixes such as "+rke2r1" and "-eks-a737599" take no part in
// comparisons.
package kubever

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Version is a dotted version of two or three numbers. The zero value means
// that the version is not known.
type Version struct {
	Major, Minor, Patch int
	// HasPatch is false for a version such as 1.28.
	HasPatch bool
}

var versionPattern = regexp.MustCompile(`^[vV]?(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}|[xX*]))?(?:$|[-+~_.][-+~_.\w]*$)`)

// Parse reads "1.28", "v1.28.15+rke2r1", "1.29.4-gke.200" and the like.
func Parse(text string) (Version, error) {
	match := versionPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Version{}, fmt.Errorf("%q is not a version such as 1.32 or v1.32.3", text)
	}
	var v Version
	v.Major, _ = strconv.Atoi(match[1])
	v.Minor, _ = strconv.Atoi(match[2])
	patch, err := strconv.Atoi(match[3])
	v.Patch, v.HasPatch = patch, err == nil
	return v, nil
}

// ParseKubernetes is like Parse, but takes only 1.x, and "" for the zero Version.
func ParseKubernetes(text string) (Version, error) {
	if text == "" {
		return Version{}, nil
	}
	v, err := Parse(text)
	if err == nil && v.Major != 1 {
		return Version{}, fmt.Errorf("%q is not a Kubernetes version such as 1.32 or v1.32.3", text)
	}
	return v, err
}

// Minor returns Kubernetes 1.minor.
func Minor(minor int) Version { return Version{Major: 1, Minor: minor} }

// IsZero reports whether the version is not known.
func (v Version) IsZero() bool { return v == Version{} }

func (v Version) String() string {
	if v.HasPatch {
		return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
	}
	return v.Series()
}

// Series returns the version without its patch number.
func (v Version) Series() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// Compare orders versions. Patch numbers count only if both have one, so 1.31
// equals 1.31.4.
func (v Version) Compare(other Version) int {
	order := cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor))
	if v.HasPatch && other.HasPatch {
		return cmp.Or(order, cmp.Compare(v.Patch, other.Patch))
	}
	return order
}

// UnmarshalText reads a version in a YAML or JSON file.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = Parse(string(text))
	return err
}

// Range is the versions from From to To, both included. A zero end is open.
type Range struct{ From, To Version }

// ParseRange reads "1.29..1.31", "1.29..", "..1.31" and "1.8.10".
func ParseRange(text string) (r Range, err error) {
	from, to, isSpan := strings.Cut(text, "..")
	if !isSpan {
		to = from
	}
	if strings.TrimSpace(from) != "" {
		r.From, err = Parse(from)
	}
	if strings.TrimSpace(to) != "" && err == nil {
		r.To, err = Parse(to)
	}
	if err != nil || !r.To.IsZero() && r.From.Compare(r.To) > 0 {
		return r, fmt.Errorf("%q is not a range such as 1.29..1.31, 1.29.., ..1.31 or 1.30", text)
	}
	return r, nil
}

// UnmarshalText reads a range in a YAML or JSON file.
func (r *Range) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRange(string(text))
	return err
}

// Contains reports whether v is in the range.
func (r Range) Contains(v Version) bool {
	return (r.From.IsZero() || v.Compare(r.From) >= 0) && (r.To.IsZero() || v.Compare(r.To) <= 0)
}

// String words the range; it is empty for all versions.
func (r Range) String() string {
	switch {
	case r == Range{}:
		return ""
	case r.From.IsZero():
		return "up to " + r.To.String()
	case r.To.IsZero():
		return "from " + r.From.String()
	case r.From == r.To:
		return r.From.String()
	}
	return r.From.String() + " to " + r.To.String()
}
