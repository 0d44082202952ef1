// Package oci fetches images from registries, daemons, archives and layouts,
// verifies them, and turns their layers into roots.
package oci

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Transport is the kind of place that an image is kept in.
type Transport uint8

// The transports.
const (
	Registry Transport = iota
	Daemon
	PodmanDaemon
	// DockerArchive and OCIArchive are read alike, by their content.
	DockerArchive
	OCIArchive
	Layout
	// Directory is an unpacked root file system.
	Directory
)

// Reference says where an image is.
type Reference struct {
	Transport Transport
	// Location is a path, "-" for standard input, or an image's name.
	Location string
	// Selector picks one image of an archive or layout: a name, or @INDEX.
	Selector string
	// Text is the reference as the user wrote it.
	Text string
}

var prefixes = []struct {
	text      string
	transport Transport
}{
	{"docker://", Registry}, {"registry:", Registry}, {"docker-daemon:", Daemon}, {"podman:", PodmanDaemon},
	{"docker-archive:", DockerArchive}, {"oci-archive:", OCIArchive}, {"oci:", Layout}, {"oci-dir:", Layout}, {"rootfs:", Directory},
}

// ParseReference reads an IMAGE argument. It looks at the file system to tell
// a bare path from a registry reference.
func ParseReference(text string) (Reference, error) {
	ref := Reference{Transport: Registry, Location: text, Text: text}
	for _, prefix := range prefixes {
		rest, ok := strings.CutPrefix(text, prefix.text)
		// registry:2 and podman:5.1 are images on Docker Hub.
		if !ok || (prefix.text == "registry:" || prefix.text == "podman:") && !strings.ContainsAny(rest, "/:") {
			continue
		}
		if rest == "" {
			return ref, fmt.Errorf("nothing follows %q", prefix.text)
		}
		ref.Transport, ref.Location = prefix.transport, rest
		if slices.Contains([]Transport{DockerArchive, OCIArchive, Layout}, ref.Transport) {
			ref.Location, ref.Selector = cutSelector(rest)
		}
		return ref, nil
	}
	info, err := os.Stat(text)
	switch {
	case text == "":
		return ref, errors.New("the image's name is empty")
	case text == "-" || err == nil && !info.IsDir():
		ref.Transport = DockerArchive
	case err == nil && IsLayout(text):
		ref.Transport = Layout
	case err == nil:
		ref.Transport = Directory
	case strings.HasPrefix(text, "dir:"):
		return ref, errors.New("dir: means different things to different tools; write rootfs:DIR for unpacked files, or oci:DIR for an OCI layout")
	case looksLikePath(text):
		return ref, errors.Unwrap(err)
	}
	return ref, nil
}

// cutSelector ends the path at its first colon, unless a longer one exists.
func cutSelector(text string) (location, selector string) {
	volume := filepath.VolumeName(text)
	for end := len(text); end > len(volume); end = strings.LastIndexByte(text[:end], ':') {
		if _, err := os.Stat(text[:end]); err == nil {
			return text[:end], strings.TrimPrefix(text[end:], ":")
		}
	}
	location, selector, _ = strings.Cut(text[len(volume):], ":")
	return volume + location, selector
}

// IsLayout reports whether dir holds an image and not plain files.
func IsLayout(dir string) bool {
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	}
	return exists("oci-layout") || exists("index.json") && exists("blobs") || exists("manifest.json") && exists("repositories")
}

// looksLikePath keeps a mistyped file name from being sent to a registry.
func looksLikePath(text string) bool {
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(strings.ToLower(text), suffix) }
	return filepath.IsAbs(text) || strings.ContainsAny(text[:1], "./~") ||
		slices.ContainsFunc([]string{".tar", ".tgz", ".gz", ".zst", ".xz", ".bz2", "/"}, hasSuffix)
}
