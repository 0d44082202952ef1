package shell_test

import (
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/shell"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// scripts maps each to its commands; ? marks one run sometimes, ?? a guarded one.
var scripts = map[string]string{
	"a | b; x=$(c); echo `d`; cd /; exec e":                   "a b c d e",
	"a && b; c || d; [ -n \"$X\" ] && e":                      "a b c? d? e?",
	"if a; then b; else c; fi; case $1 in x) d;; esac":        "a? b? c? d?",
	"if command -v a >/dev/null; then a; fi; which b && b":    "a?? which b??",
	"[ -x /bin/a ] && /bin/a":                                 "/bin/a??",
	"command -v a || { echo no; exit 1; }":                    "a",
	"if ! type a; then exit 1; fi":                            "a",
	"f() { a; f; }; unused() { b; }; f; trap 'c' EXIT":        "a c?",
	"run() { \"$@\"; }; run a x":                              "a",
	"T=/bin/a; $T; \"${T}b\"; $UNSET; if x; then T=c; fi; $T": "/bin/a /bin/ab * x? *",
	"cp /x /tmp/a; /tmp/a":                                    "cp /tmp/a?",
	". /lib.sh; helper; . /unknown.sh; a":                     "inner a?",
	"cat <<E\nnot a command\nE\n# nor this\nexit 0\nb":        "cat",
	"shift; exec \"$@\"":                                      "second",
}

func commands(text string) ([]shell.Command, error) {
	return shell.Script{
		Text: text, Args: []string{"first", "second"}, Getenv: func(string) string { return "/bin" },
		Source: func(name string) (string, bool) { return "helper() { inner; }", name == "/lib.sh" },
	}.Commands()
}

func TestCommands(t *testing.T) {
	for text, want := range scripts {
		var got []string
		for _, c := range Must(commands(text)) {
			got = append(got, strings.ReplaceAll(c.Words[0], shell.Opaque, "*")+strings.Repeat("?", int(c.Certainty)))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestEnvironment(t *testing.T) {
	c := Must(commands("export PATH=/opt:$PATH\ncd /srv\nLD_LIBRARY_PATH=/l a"))[0]
	Equal(t, c, shell.Command{Words: []string{"a"}, Line: 3, Dir: "/srv", Vars: []string{"PATH=/opt:/bin", "LD_LIBRARY_PATH=/l"}})
}

func FuzzCommands(f *testing.F) {
	for text := range scripts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found, _ := commands(text)
		for _, c := range found {
			if len(c.Words) == 0 {
				t.Error("a command has no name")
			}
		}
	})
}
