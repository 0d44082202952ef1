package shell_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/shell"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// scripts maps each to its commands; ? marks one run sometimes, ?? a guarded one.
var scripts = map[string]string{
	"a | b; x=$(c); echo `d`; cd /; exec e":                                  "a b c d e",
	"a && b; c || d; [ -n \"$X\" ] && e":                                     "a b c? d? e?",
	"if a; then b; else c; fi; case $1 in x) d;; esac":                       "a? b? c? d?",
	"if command -v a >/dev/null; then a; fi; which b && b":                   "a?? which b??",
	"[ -x /bin/a ] && /bin/a":                                                "/bin/a??",
	"command -v a || { echo no; exit 1; }":                                   "a",
	"if ! type a; then exit 1; fi":                                           "a",
	"f() { a; f; }; unused() { b; }; f; trap 'c' EXIT":                       "a c?",
	"run() { \"$@\"; }; run a x":                                             "a",
	"T=/bin/a; $T; \"${T}b\"; $UNSET; if x; then T=c; fi; $T":                "/bin/a /bin/ab * x? *",
	"cp /x /tmp/a; /tmp/a":                                                   "cp /tmp/a?",
	". /lib.sh; helper; . /unknown.sh; a":                                    "inner a?",
	"cat <<E\nnot a command\nE\n# nor this\nexit 0\nb":                       "cat",
	"shift; exec \"$@\"":                                                     "second",
	"exec a; b":                                                              "a",
	"exec >/log; f() { return; a; }; f; b":                                   "b",
	"a\nexit\n\x1f\x8b(\"\xff":                                               "a",
	"\ufeff#!/bin/sh\n# caf\xe9\na":                                          "a",
	"trap - EXIT; trap 0; trap '' HUP; trap -- a TERM":                       "a?",
	`\a; ~/b; /opt/c-*/d; "e*"; [ x ]`:                                       "a */b /opt/c-*/d e*",
	`D=${DIR:-/}; . "${D}lib.sh"; helper; ${A-a}; ${LD_PRELOAD:-b}; ${3:-c}`: "inner a * *",
	`: "${A:=a}"; ${A:-b}; $A`:                                               "* a",
	"alias a=b; a; c":                                                        "c",
	"apk add a; a; b":                                                        "apk a? b?",
	`"$(dirname "$0")/a"; "$(basename -- $0)"; ${0##*/}; ${0%/*}/b`:          "dirname /opt/a basename wrapper wrapper /opt/b",
	"$(basename x | c); $(dirname $(a))/b":                                   "basename c * a dirname */b",
}

func commands(text string) ([]shell.Command, error) {
	return shell.Script{
		Text: text, Args: []string{"first", "second"}, Name: "/opt/wrapper",
		Getenv: func(name string) string { return map[string]string{"PATH": "/bin", "LD_PRELOAD": "x.so"}[name] },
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

func last(text string) shell.Command {
	found := Must(commands(text))
	return found[len(found)-1]
}

func TestOnlyExportedVariablesArePassedOn(t *testing.T) {
	for text, want := range map[string]string{
		"A=1; a":                  "",
		"A=1; export A; a":        "A=1",
		"declare -x A=1; A+=2; a": "A=12",
		`export "A=1"; a`:         "A=1",
		"set -ea; A=1; a":         "A=1",
		"PATH=/opt; a":            "PATH=/opt",
		"unset LD_PRELOAD; a":     "LD_PRELOAD=",
		"(export A=1); a":         "",
	} {
		Equal(t, text+": "+strings.Join(last(text).Vars, " "), text+": "+want)
	}
}

func TestPreparation(t *testing.T) {
	for text, want := range map[string]shell.Preparation{
		"chmod +x /a; /a":                      shell.MadeExecutable,
		"cd /srv; chmod 755 a; ./a":            shell.MadeExecutable,
		"ln -sf /x /bin/a; chmod +x /bin/a; a": shell.Created,
		"cp /x/a /x/b /bin/; a":                shell.Created,
		"echo x >/bin/a; a":                    shell.Created,
		"apt-get -y install a; a":              shell.Created,
		"cp /bin/a /host; a":                   shell.Untouched,
		"cat </bin/a; a":                       shell.Untouched,
		"cp /x /srv; /srv/a":                   shell.Untouched,
	} {
		if got := last(text).Preparation; got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	doubling := "f0() { :; }\n"
	for i := range 64 {
		doubling += fmt.Sprintf("f%d() { f%d; f%[2]d; }\n", i+1, i)
	}
	_, err := commands(doubling + "f64")
	ErrorContains(t, err, "too many steps")
	_, err = commands(strings.Repeat("$(", 1<<16))
	ErrorContains(t, err, "too deeply")
	_, err = commands(strings.Repeat("# comment\n", 1<<16))
	ErrorContains(t, err, "limit")
	Equal(t, len(Must(commands("a\nexit\n"+strings.Repeat("(", 1<<20)))), 1)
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
