// Command mkimage packs kubeneeds binaries into a multi-platform image.
//
//	mkimage DESTINATION ARCH=BINARY...
package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"log"
	"os"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/internal/oci"
)

const authorities = "/etc/ssl/certs/ca-certificates.crt"

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: mkimage DESTINATION ARCH=BINARY...")
	}
	to, err := oci.ParseReference(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var images []*oci.Built
	for _, arg := range os.Args[2:] {
		architecture, binary, _ := strings.Cut(arg, "=")
		image, err := build(architecture, binary)
		if err != nil {
			log.Fatal(err)
		}
		images = append(images, image)
	}
	digest, err := new(oci.Client).Write(context.Background(), to, images)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("wrote %s, %s", to.Text, digest)
}

func build(architecture, binary string) (*oci.Built, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	add := func(name, from string, mode int64) error {
		content, err := os.ReadFile(from)
		if err = cmp.Or(err, archive.WriteHeader(&tar.Header{Name: name[1:], Mode: mode, Size: int64(len(content))})); err == nil {
			_, err = archive.Write(content)
		}
		return err
	}
	base, err := oci.Scratch(v1.Platform{Architecture: architecture}, v1.Config{Entrypoint: []string{"/kubeneeds"}, User: "65532"})
	err = cmp.Or(err, add("/kubeneeds", binary, 0o755), add(authorities, authorities, 0o644), add("/LICENSE", "LICENSE", 0o644),
		archive.WriteHeader(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}), archive.Close())
	if err != nil {
		return nil, err
	}
	return base.Extend(context.Background(), layer.Bytes(), "make image", time.Unix(0, 0).UTC())
}
