package preflight

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/kernel"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// codecs gives, for each suffix of a module's file, how kmod shows that it can read it.
var codecs = map[string]struct{ name, library, feature string }{
	".zst": {"zstd", "libzstd.so", "+ZSTD"}, ".xz": {"xz", "liblzma.so", "+XZ"}, ".gz": {"gzip", "libz.so", "+ZLIB"},
}

func (n *Node) checkCompression(image *verify.Checker) {
	found, modprobe := verify.Find(image.Loader, []string{"modprobe"})
	if modprobe == nil || modprobe.Fatal() {
		return
	}
	for _, module := range slices.Sorted(maps.Keys(n.kernel.Loadable)) {
		file := n.kernel.Loadable[module]
		codec, compressed := codecs[path.Ext(file)]
		if state, _ := n.findModule(module); !compressed || state != kernel.Loadable {
			continue
		}
		// All modules of a kernel are packed alike, so the first one settles it.
		if n.canUnpack(image.Loader, modprobe, path.Ext(file)) {
			return
		}
		f := finding.Finding{
			Rule: finding.ModuleCompression, Severity: finding.Warning, Subject: found, Missing: codec.name,
			Message:  fmt.Sprintf("modprobe cannot unpack %s, the format of this node's kernel modules", codec.name),
			Evidence: []string{"for example " + file + ", which is not loaded"}, Fix: image.Mend("modprobe"),
		}
		if state, _ := n.findModule("ip_vs"); n.Plan.Mode.Value == "ipvs" && state == kernel.Loadable {
			f.Severity = finding.Error
			f.Evidence = []string{"ipvs mode needs ip_vs, which is not loaded"}
		}
		image.Add(f)
		return
	}
}

func (n *Node) canUnpack(l *loader.Loader, modprobe *loader.Result, suffix string) bool {
	codec := codecs[suffix]
	if verify.IsBusyBox(l, modprobe) {
		return suffix != ".zst"
	}
	return slices.ContainsFunc(modprobe.Objects, func(o *loader.Object) bool {
		if o.Parent != nil && !strings.HasPrefix(o.Name, "libkmod") {
			return strings.HasPrefix(o.Name, codec.library)
		}
		content, _ := o.Entry.Read()
		// From version 31, kmod leaves the work to a kernel that offers it.
		const offer = "/sys/module/compression"
		return bytes.Contains(content, []byte(codec.feature)) || bytes.Contains(content, []byte(offer)) && n.root.Text(offer) == codec.name
	})
}
