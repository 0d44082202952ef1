package cli_test

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubeneeds/kubeneeds/internal/cli"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the expected output in the transcripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kubeneeds": func() { os.Exit(cli.Main()) }})
}

// TestTranscripts runs testdata/*.txtar. Beside testscript's own commands:
//
//	status N ARG...           run kubeneeds, which must exit with N
//	base DIR                  write glibc, sh and env below DIR
//	program FILE [SONAME...]  write a program that needs the libraries
//	library FILE [SONAME...]  write a library that needs others
//	node DIR                  write a healthy machine below DIR
//	server [PATH FILE]...     start a stand-in API server, and point KUBECONFIG at it
func TestTranscripts(t *testing.T) {
	write := func(ts *testscript.TestScript, name string, e ELF) { Tree{name: e.File()}.Write(ts.MkAbs(".")) }
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update, RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":  status,
			"node":    func(ts *testscript.TestScript, _ bool, args []string) { Node().Write(ts.MkAbs(args[0])) },
			"server":  func(ts *testscript.TestScript, _ bool, args []string) { startServer(t, ts, args) },
			"base":    func(ts *testscript.TestScript, _ bool, args []string) { Base().Write(ts.MkAbs(args[0])) },
			"program": func(ts *testscript.TestScript, _ bool, args []string) { write(ts, args[0], Program(args[1:]...)) },
			"library": func(ts *testscript.TestScript, _ bool, args []string) {
				write(ts, args[0], Library(args[0][strings.LastIndex(args[0], "/")+1:], args[1:]...))
			},
		},
	})
}

func startServer(t *testing.T, ts *testscript.TestScript, args []string) {
	answers := map[string]string{}
	for pair := range slices.Chunk(args, 2) {
		answers[pair[0]] = ts.ReadFile(pair[1])
	}
	ts.Setenv("KUBECONFIG", Kubeconfig(t, APIServer(t, answers).URL))
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if exited, ok := ts.Exec("kubeneeds", args[1:]...).(interface{ ExitCode() int }); ok {
		got = exited.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
