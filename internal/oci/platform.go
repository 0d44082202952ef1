package oci

import (
	"cmp"
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/internal/program"
)

// ParsePlatforms reads values such as "linux/arm/v7", "arm64" and "x86_64".
// "all" gives none, which selects every platform.
func ParsePlatforms(values []string) ([]v1.Platform, error) {
	var platforms []v1.Platform
	for _, value := range values {
		text := strings.ToLower(strings.TrimSpace(value))
		if text == "all" {
			return nil, nil
		}
		architecture, variant, _ := strings.Cut(strings.TrimPrefix(text, "linux/"), "/")
		platform := normalize(v1.Platform{Architecture: architecture, Variant: variant})
		if _, known := program.TargetOf(platform.Architecture); !known {
			return nil, fmt.Errorf("unknown platform %q (valid: linux/ and one of amd64, arm64, arm, ppc64le, s390x, riscv64, 386, loong64, mips64le, ppc64)", value)
		}
		platforms = append(platforms, platform)
	}
	return platforms, nil
}

var architectureAliases = map[string]string{
	"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "armhf": "arm", "armel": "arm", "i386": "386", "ppc64el": "ppc64le",
}

func normalize(p v1.Platform) v1.Platform {
	p.OS = cmp.Or(strings.ToLower(p.OS), "linux")
	p.Architecture = strings.ToLower(p.Architecture)
	p.Architecture = cmp.Or(architectureAliases[p.Architecture], p.Architecture)
	if p.Architecture == "arm64" && p.Variant == "v8" || p.Architecture == "amd64" && p.Variant == "v1" {
		p.Variant = ""
	}
	return p
}

func matches(have, want v1.Platform) bool {
	if have.Architecture == "arm" && have.Variant == "" {
		have.Variant = "v7"
	}
	return have.Architecture == want.Architecture && (want.Variant == "" || want.Variant == have.Variant)
}

// ForMachine returns the image for an architecture, or else the first.
func ForMachine(images []*Image, architecture string) *Image {
	for _, image := range images {
		if image.Platform.Architecture == architecture {
			return image
		}
	}
	return images[0]
}
