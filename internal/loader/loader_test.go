package loader_test

import (
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/loader"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func TestSearchOrder(t *testing.T) {
	tool := Program("liba.so.1")
	tree := Base().With(Tree{"/etc/ld.so.cache": LibraryCache("liba.so.1", "/cached/liba.so.1")})
	for _, dir := range []string{"/rpath", "/env", "/runpath", "/cached", "/usr/lib64"} {
		tree[dir+"/liba.so.1"] = Library("liba.so.1").File()
	}
	found := func(vars ...string) string {
		library := loader.New(Root(tree.With(Tree{"/tool": tool.File()})), loader.Env{Vars: vars}).Start("/tool").Objects[2]
		return library.Path + " " + library.FoundBy
	}
	tool.RPath = "/rpath"
	Equal(t, found("LD_LIBRARY_PATH=/env"), "/rpath/liba.so.1 RPATH of tool")
	tool.RunPath = "/runpath"
	Equal(t, found("LD_LIBRARY_PATH=/env"), "/env/liba.so.1 LD_LIBRARY_PATH")
	Equal(t, found(), "/runpath/liba.so.1 RUNPATH of tool")
	tool.RunPath = "/nowhere"
	Equal(t, found(), "/cached/liba.so.1 ld.so.cache")
	delete(tree, "/cached/liba.so.1")
	Equal(t, found(), "/usr/lib64/liba.so.1 default directory")

	lost := Base().With(Tree{"/tool": tool.File(), "/etc/ld.so.cache": tree["/etc/ld.so.cache"]})
	fault := loader.New(Root(lost), loader.Env{Where: "here"}).Start("/tool").Faults[0]
	Equal(t, []string{fault.Problem, fault.Evidence[0]}, []string{"liba.so.1 is not here", "ld.so.cache still lists it as /cached/liba.so.1"})
}

func TestEnvLine(t *testing.T) {
	tree := Base().With(Tree{"/app/tool": Program().File(), "/first/tool": Exec("#!/gone\n"), "/app/plain": Exec("tool\n")})
	for line, want := range map[string]string{
		"tool":                          "/app/tool",
		"plain":                         "/bin/sh",
		`-S -i PATH=${PATH} 'to'ol # "`: "/app/tool",
		`-vS--chdir=${APP}\_./tool`:     "/app/tool",
		"--split=-u PATH sh":            "/bin/sh",
		"-S -uPATH tool":                "missing-interpreter",
		"-S A=1 -i sh":                  "missing-interpreter",
		"-S ${UNSET}/tool":              "not-inspected",
		"":                              "invalid-shebang",
		"A=1 sh":                        "invalid-shebang",
		"-i sh":                         "invalid-shebang",
		"-S A=1":                        "invalid-shebang",
		"-S -u":                         "invalid-shebang",
		"-S -P/app tool":                "invalid-shebang",
		"-S --i sh":                     "invalid-shebang",
		"-S sh $A":                      "invalid-shebang",
		`-S sh "`:                       "invalid-shebang",
		`-S sh \`:                       "invalid-shebang",
		"-S ${AGAIN}":                   "invalid-shebang",
	} {
		env := loader.Env{Vars: []string{"PATH=/first:/app", "APP=/app", "AGAIN=-S${AGAIN}"}}
		result := loader.New(Root(tree.With(Tree{"/script": Exec("#!/usr/bin/env " + line + "\n")})), env).Start("/script")
		got := result.Steps[len(result.Steps)-1].Entry.Path
		if len(result.Faults) > 0 {
			got = string(result.Faults[0].Rule)
		}
		Equal(t, line+": "+got, line+": "+want)
	}
}

// FuzzConfiguration feeds the loader its cache, its preload list and a #! line.
// None of them can break a program that needs only the default directories.
func FuzzConfiguration(f *testing.F) {
	f.Add(LibraryCache("libc.so.6", "/gone/libc.so.6").Content, "/absent.so # comment", "/usr/bin/env -iS A='b c' sh")
	f.Add("ld.so-1.7.0\x00\x01\x00\x00\x00\x03\x03\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00a\x00b\x00", "$ORIGIN/${LIB}/x", "/bin/sh\r")
	f.Fuzz(func(t *testing.T, cache, preload, shebang string) {
		tool := Program()
		tool.RPath = "/lib64"
		l := loader.New(Root(Base().With(Tree{
			"/etc/ld.so.cache": Text(cache), "/etc/ld.so.preload": Text(preload), "/script": Exec("#!" + shebang), "/tool": tool.File(),
		})), loader.Env{})
		if steps := l.Start("/script").Steps; len(steps) == 0 {
			t.Error("the script was not opened")
		}
		if result := l.Start("/tool"); result.Fatal() {
			t.Errorf("faults: %+v", result.Faults)
		}
	})
}
