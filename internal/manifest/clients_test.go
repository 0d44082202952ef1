package manifest_test

import (
	"context"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kube"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/manifest"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

func running(image, args string) string {
	return strings.Replace(pod("args: ["+args+"]", ""), "image: i", `image: "`+image+`"`, 1)
}

func TestAPIsThatProgramsCall(t *testing.T) {
	const attributes = "--feature-gates=VolumeAttributesClass=true"
	known := Must(catalog.Load())
	for _, c := range []struct {
		text  string
		minor int
		want  string
	}{
		{running("mirror.example:5000/calico/typha:v3.21.6@sha256:1", ""), 25, "error unserved-api"},
		{running("calico/node:v3.22.5", ""), 25, "error unserved-api"},
		{running("calico/node:v3.22.5", ""), 24, ""},
		{running("calico/node:v3.23.0", ""), 25, ""},
		{running("calico/node:latest", ""), 25, ""},
		{running("other/node:v3.21.0", ""), 25, ""},
		{running("k/csi-provisioner:v6.0.0", attributes), 33, "warning unserved-api"},
		{running("k/csi-provisioner:v6.0.0", attributes), 34, ""},
		{running("k/csi-provisioner:v6.0.0", ""), 33, ""},
		{running("k/csi-provisioner:v5.3.0", attributes), 33, ""},
	} {
		findings, _ := check(t, c.text, manifest.Options{Catalog: known, Server: &manifest.Server{Version: kubever.Minor(c.minor)}})
		if rules(findings) != c.want {
			t.Errorf("1.%d, %s: got %q, want %q", c.minor, c.text, rules(findings), c.want)
		}
	}

	// A real server's word counts for more than its version.
	for kind, want := range map[string]string{"StorageClass": "warning unserved-api", "VolumeAttributesClass": ""} {
		server := APIServer(t, map[string]string{"/apis/storage.k8s.io/v1": `{"resources": [{"name": "x", "kind": "` + kind + `"}]}`})
		findings, _ := check(t, running("csi-provisioner:v6.1.0", attributes), manifest.Options{
			Catalog: known, Server: &manifest.Server{Version: kubever.Minor(34), Client: Must(kube.New(&rest.Config{Host: server.URL}))},
		})
		Equal(t, rules(findings), want)
	}
}

func TestToolsForTheVolumesInUse(t *testing.T) {
	known := Must(catalog.Load(TempFile(t, "catalog.yaml", "schemaVersion: 1\ncomponents: [{name: csi-driver, detect: {script: driver}}]")))
	image := Base().With(Programs("mount", "umount", "blkid", "fsck", "mkfs.ext4", "fsck.ext4", "resize2fs", "blockdev", "dumpe2fs"), Tree{"/driver": Exec("#!/bin/sh\n# driver\n")})
	class := func(provisioner, fsType string) string {
		return "\n---\n{kind: StorageClass, provisioner: " + provisioner + ", parameters: {csi.storage.k8s.io/fstype: " + fsType + "}}"
	}
	driver := pod("command: [/driver]", "")
	const nfs = "{kind: PersistentVolume, spec: {nfs: {server: s}}}"
	for _, c := range []struct {
		text string
		host Tree
		want string
	}{
		{driver + class("a", "ext4"), Base(), ""},
		{driver + class("a", "ext4") + class("a", "XFS"), Base(), "mkfs.xfs xfs_growfs xfs_io"},
		{driver + class("a", "ext4") + class("b", "xfs"), Base(), ""},
		{nfs, Base(), "/sbin/mount.nfs"},
		{nfs, Base().With(Programs("mount.nfs")), ""},
		{pod("command: [sh]", "volumes: [{name: v, iscsi: {lun: 1}}]"), Base().With(Programs("blkid")), "iscsiadm"},
	} {
		host := verify.NewHost("host", Root(c.host), known)
		findings, _ := check(t, c.text, manifest.Options{
			Catalog: known, Host: host, Images: func(context.Context, string) (verify.Image, error) { return verify.Image{Root: Root(image)}, nil },
		})
		_, onHost := host.Result()
		var missing []string
		for _, f := range append(findings, onHost...) {
			if f.Severity == finding.Error {
				missing = append(missing, f.Missing)
			}
		}
		Equal(t, strings.Join(missing, " "), c.want)
	}
}
