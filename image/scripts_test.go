package image_test

import (
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/image"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func entry(text string) Tree { return Tree{"/entry": Exec("#!/bin/sh\n" + text)} }

// TestScripts checks each broken image, then its healthy twin.
func TestScripts(t *testing.T) {
	private := Programs("ldconfig").With(Tree{"/bin/tool": Program("liba.so.1").File(), "/opt/liba.so.1": Library("liba.so.1").File()})
	const noLibrary = "error missing-library /bin/tool liba.so.1"
	for name, c := range map[string]struct {
		broken, mends Tree
		want          string
	}{
		"command on the main line":          {entry("ipset list"), Programs("ipset"), "error missing-program ipset"},
		"command in a branch":               {entry(`if [ -n "$X" ]; then ipset list; fi`), entry("if command -v ipset; then ipset list; fi"), "warning missing-program ipset"},
		"the image's own command":           {entry(`exec "$@"`), Programs("server"), "error missing-program server"},
		"script behind a launcher":          {entry("tini -g -- sh -ec 'A=1 env B=2 ipset'").With(Programs("tini")), Programs("ipset"), "error missing-program ipset"},
		"need on the host":                  {entry("nsenter -t 1 -m -- iscsiadm").With(Programs("nsenter")), entry("nsenter -t 1 -n sh"), "unknown not-inspected iscsiadm"},
		"script that does not parse":        {entry("if"), entry(":"), "unknown not-inspected /entry"},
		"library path":                      {private.With(entry("tool")), entry("export LD_LIBRARY_PATH=/opt\ntool"), noLibrary},
		"library path that is not exported": {private.With(entry("LD_LIBRARY_PATH=/opt\ntool")), entry("LD_LIBRARY_PATH=/opt tool"), noLibrary},
		"library path through env":          {private.With(entry("env A=/opt tool")), entry("env LD_LIBRARY_PATH=$LIBS LD_PRELOAD=$EXTRA tool"), noLibrary},
		"cache that the script rebuilds": {
			private.With(entry("tool; ldconfig"), Tree{"/etc/ld.so.conf.d/a.conf": Text("/opt/ # private\n")}), entry("ldconfig; tool"), noLibrary,
		},
		"program that the script links":    {entry("tool").With(Programs("ln")), entry("ln -s /bin/sh /usr/local/bin/tool; tool"), "error missing-program tool"},
		"program that the script installs": {entry("tool").With(Programs("apk")), entry("apk add tool; tool"), "error missing-program tool"},
		"mode that the script sets": {
			entry("/opt/tool").With(Programs("chmod"), Tree{"/opt/tool": Program().File().WithMode(0o644)}), entry("chmod +x /opt/tool; /opt/tool"), "error not-executable /opt/tool",
		},
		"program beside the script": {
			entry(`cd "$(dirname "$0")"; ./tool`).With(Programs("dirname")), Tree{"/tool": Program().File()}, "error missing-program ./tool",
		},
		"directory that is known only at run time": {entry("cd $HOME; ./tool; ipset"), Programs("ipset"), "error missing-program ipset"},
		"login shell":                           {entry("sh -lc ipset"), Programs("ipset"), "warning missing-program ipset"},
		"helper without a #! line":              {entry("helper; env helper").With(Tree{"/bin/helper": Exec("ipset list\n")}), Programs("ipset"), "error missing-program ipset"},
		"archive after the script":              {entry("ipset\nexit\n\x1f\x8b(("), Programs("ipset"), "error missing-program ipset"},
		"script that starts itself without end": {entry("/entry a$1; /entry b$1; /entry c$1"), entry("/entry $1"), "unknown not-inspected /entry"},
	} {
		t.Run(name, func(t *testing.T) {
			config := v1.Config{Entrypoint: []string{"/entry"}, Cmd: []string{"server"}}
			Equal(t, brief(t, c.broken, config, image.Options{}), []string{c.want})
			Equal(t, brief(t, c.broken.With(c.mends), config, image.Options{}), nil)
		})
	}
}
