package bundle

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/oci"
)

// destination is where the result goes.
type destination struct {
	oci.Reference
	// isImage is false for a directory or a tar archive of plain files.
	isImage bool
}

func (d destination) isDir() bool { return d.Transport == oci.Directory }

// parseDestination reads --to. A bare name is a path, unless it has a registry's
// host and a port or tag; what a path gets depends on whether an image is extended.
func parseDestination(text string, ontoImage bool) (destination, error) {
	if text == "" || text == "-" {
		return destination{}, errors.New("--to must name a directory, a .tar file or an image")
	}
	for _, prefix := range []string{"docker://", "registry:", "docker-daemon:", "docker-archive:", "oci-archive:", "oci:", "oci-dir:", "rootfs:"} {
		if strings.HasPrefix(text, prefix) {
			ref, err := oci.ParseReference(text)
			if ontoImage && ref.Transport == oci.Directory {
				err = errors.New("an extended image goes to a layout, an archive or a registry, not to a plain directory")
			}
			return destination{ref, ref.Transport != oci.Directory}, err
		}
	}
	d := destination{oci.Reference{Transport: oci.Directory, Location: text, Text: text}, ontoImage}
	host, _, hasSlash := strings.Cut(text, "/")
	_, hostErr := os.Stat(host)
	switch extension := strings.ToLower(filepath.Ext(text)); {
	case extension == ".tar":
		d.Transport = oci.DockerArchive
	case extension == ".tgz" || extension == ".gz" || extension == ".zst":
		return d, errors.New("--to writes plain .tar files; compress the result afterwards")
	case hasSlash && hostErr != nil && !filepath.IsAbs(text) && (strings.ContainsAny(host, ".:") || host == "localhost") && host[0] != '.':
		if !strings.ContainsAny(text, ":@") {
			return d, errors.New("--to could be a path or an image: write ./" + text + " or docker://" + text)
		}
		d.Transport, d.isImage = oci.Registry, true
	case ontoImage && strings.Contains(filepath.Base(text), ":"):
		return d, errors.New("write docker://" + text + " to push it, or oci:" + text + " for a layout")
	case ontoImage:
		d.Transport = oci.Layout
	}
	return d, nil
}

// isSameDir reports whether both paths are one existing directory.
func isSameDir(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}
