package image_test

import (
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/image"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func check(t *testing.T, subject Image, options image.Options) *finding.Report {
	t.Helper()
	report, err := image.Check(t.Context(), []string{"oci:" + Layout(subject).TempDir(t)}, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func checkTree(t *testing.T, files Tree, config v1.Config, options image.Options) *finding.Report {
	t.Helper()
	subject := NewImage(Base().With(files))
	subject.Config = config
	return check(t, subject, options)
}

// brief returns the findings that are more than notes.
func brief(t *testing.T, files Tree, config v1.Config, options image.Options) []string {
	t.Helper()
	return Brief(checkTree(t, files, config, options).Findings, finding.Unknown)
}

func edit(e ELF, change func(*ELF)) File {
	change(&e)
	return e.File()
}

// TestFaults checks each broken image, then its healthy twin.
func TestFaults(t *testing.T) {
	const tool = "/usr/bin/tool"
	const permitsNetRaw, inheritsNetRaw = "\x00\x00\x00\x02\x00\x20\x00\x00", "\x00\x00\x00\x02\x00\x00\x00\x00\x00\x20\x00\x00"
	run := v1.Config{Entrypoint: []string{tool}}
	nobody := v1.Config{Entrypoint: []string{tool}, User: "65534"}
	needsA, libA := Program("liba.so.1").File(), Library("liba.so.1").File()
	exporting := func(symbols ...string) File { return ELF{Soname: "liba.so.1", Exports: symbols}.File() }
	script := func(text string) Tree { return Tree{tool: Exec(text)} }
	cases := []struct {
		name          string
		config        v1.Config
		broken, mends Tree
		want          string
		says          []string
	}{
		{
			name:   "library of a library",
			broken: Tree{tool: needsA, "/lib64/liba.so.1": Library("liba.so.1", "libb.so.0").File()}, mends: Tree{"/usr/lib64/libb.so.0": Library("libb.so.0").File()},
			want: "error missing-library /usr/bin/tool libb.so.0", says: []string{"tool -> liba.so.1 -> libb.so.0", "/lib64, /usr/lib64", "kubeneeds bundle tool"},
		},
		{
			name: "library of a library lacks a version",
			broken: Tree{
				tool: needsA, "/lib64/libb.so.0": ELF{Soname: "libb.so.0", Exports: []string{"f@V1"}}.File(),
				"/lib64/liba.so.1": edit(Library("liba.so.1", "libb.so.0"), func(e *ELF) { e.Calls = []string{"f@V2@libb.so.0"} }),
			},
			mends: Tree{"/lib64/libb.so.0": ELF{Soname: "libb.so.0", Exports: []string{"f@V1", "f@V2"}}.File()},
			want:  "error missing-symbol-version /usr/bin/tool V2", says: []string{"tool -> liba.so.1 -> libb.so.0", "goes up to V1"},
		},
		{
			name:   "versions of a library that is not needed",
			broken: Tree{tool: edit(Program(), func(e *ELF) { e.Calls = []string{"f@V1@liba.so.1"} }), "/lib64/liba.so.1": exporting("f@V1")},
			mends:  Tree{tool: edit(Program("liba.so.1"), func(e *ELF) { e.Calls = []string{"f@V1@liba.so.1"} })},
			want:   "error missing-library /usr/bin/tool liba.so.1", says: []string{"patchelf --add-needed"},
		},
		{
			name: "one ORIGIN name for two files",
			broken: Tree{
				tool: Program("$ORIGIN/x.so", "liba.so.1").File(), "/usr/bin/x.so": Library("x.so").File(), "/lib64/liba.so.1": Library("liba.so.1", "$ORIGIN/x.so").File(),
			},
			mends: Tree{"/lib64/x.so": Link("/usr/bin/x.so")}, want: "error missing-library /usr/bin/tool $ORIGIN/x.so",
		},
		{
			name: "library that only root may read", config: nobody,
			broken: Tree{tool: needsA, "/lib64/liba.so.1": libA.WithMode(0o600)}, mends: Tree{tool: needsA.WithMode(0o4755)},
			want: "error missing-library /usr/bin/tool liba.so.1", says: []string{"user 65534 may not read"},
		},
		{
			name:   "builder's loader",
			broken: Tree{tool: edit(Program(), func(e *ELF) { e.Interpreter = "/build/ld.so" })}, mends: Tree{tool: Program().File()},
			want: "error missing-interpreter /usr/bin/tool /build/ld.so", says: []string{"though the program is there"},
		},
		{
			name:   "ld.so.conf without a cache",
			broken: Tree{tool: needsA, "/usr/local/lib/liba.so.1": libA, "/etc/ld.so.conf": Text("/usr/local/lib\n")},
			mends:  Tree{"/etc/ld.so.cache": LibraryCache("liba.so.1", "/usr/local/lib/liba.so.1")},
			want:   "error missing-library /usr/bin/tool liba.so.1", says: []string{"it is in /usr/local/lib, but ld.so.cache does not list it", "run ldconfig"},
		},
		{
			name:   "cache behind a link, in a file that the layer reader does not keep",
			broken: Tree{tool: needsA, "/opt/liba.so.1": libA, "/etc/ld.so.cache": Link("/var/libs")}, mends: Tree{"/var/libs": LibraryCache("liba.so.1", "/opt/liba.so.1")},
			want: "error missing-library /usr/bin/tool liba.so.1",
		},
		{
			name:   "another distribution's directory",
			broken: Tree{tool: needsA, "/usr/lib/x86_64-linux-gnu/liba.so.1": libA}, mends: Tree{"/usr/lib64/liba.so.1": libA},
			want: "error missing-library /usr/bin/tool liba.so.1",
		},
		{
			name:   "no soname link",
			broken: Tree{tool: needsA, "/lib64/liba.so.1.2": libA}, mends: Tree{"/lib64/liba.so.1": Link("liba.so.1.2")},
			want: "error missing-library /usr/bin/tool liba.so.1", says: []string{"ln -sf liba.so.1.2 /lib64/liba.so.1"},
		},
		{
			name:   "library link that loops through a merged directory",
			broken: Tree{tool: needsA, "/lib": Link("lib64"), "/lib64/liba.so.1": Link("/lib/liba.so.1")}, mends: Tree{"/lib64/liba.so.1": libA},
			want: "error missing-library /usr/bin/tool liba.so.1", says: []string{"circle"},
		},
		{
			name: "RUNPATH does not reach grandchildren",
			broken: Tree{
				tool:             edit(Program("liba.so.1"), func(e *ELF) { e.RunPath = "/opt" }),
				"/opt/liba.so.1": Library("liba.so.1", "libb.so.0").File(), "/opt/libb.so.0": Library("libb.so.0").File(),
			},
			mends: Tree{tool: edit(Program("liba.so.1"), func(e *ELF) { e.RPath = "$ORIGIN/../../opt" })},
			want:  "error missing-library /usr/bin/tool libb.so.0", says: []string{"RUNPATH does not reach"},
		},
		{
			name: "file capabilities disable LD_LIBRARY_PATH", config: v1.Config{User: "1", Env: []string{"LD_LIBRARY_PATH=/opt"}},
			broken: Tree{tool: {Mode: 0o755, Content: needsA.Content, Capabilities: permitsNetRaw}, "/opt/liba.so.1": libA},
			mends:  Tree{tool: {Mode: 0o755, Content: needsA.Content, Capabilities: inheritsNetRaw}},
			want:   "error missing-library /usr/bin/tool liba.so.1", says: []string{"file capabilities"},
		},
		{
			name:   "cut library",
			broken: Tree{tool: needsA, "/lib64/liba.so.1": Text(libA.Content[:320]), "/usr/lib64/liba.so.1": libA}, mends: Tree{"/lib64/liba.so.1": ELF{Architecture: "arm64", Soname: "liba.so.1"}.File()},
			want: "error invalid-library /usr/bin/tool liba.so.1", says: []string{"cut short"},
		},
		{
			name:   "only for newer CPUs",
			broken: Tree{tool: needsA, "/lib64/glibc-hwcaps/x86-64-v3/liba.so.1": libA}, mends: Tree{"/lib64/liba.so.1": libA},
			want: "warning missing-library /usr/bin/tool liba.so.1", says: []string{"x86-64-v3"},
		},
		{
			name:   "old libc",
			broken: Tree{tool: edit(Program(), func(e *ELF) { e.Calls = []string{"newest@GLIBC_2.38@libc.so.6"} })}, mends: Glibc("", "2.38"),
			want: "error missing-symbol-version /usr/bin/tool GLIBC_2.38", says: []string{"goes up to GLIBC_2.36"},
		},
		{
			name:   "symbol bound at start",
			broken: Tree{tool: edit(Program("liba.so.1"), func(e *ELF) { e.Calls, e.BindNow = []string{"f"}, true }), "/lib64/liba.so.1": libA},
			mends:  Tree{"/lib64/liba.so.1": exporting("f")}, want: "error undefined-symbol /usr/bin/tool f",
		},
		{
			name:   "symbol bound lazily",
			broken: Tree{tool: edit(Program("liba.so.1"), func(e *ELF) { e.Calls = []string{"f"} }), "/lib64/liba.so.1": libA},
			mends:  Tree{"/lib64/liba.so.1": exporting("f@V1")}, want: "warning undefined-symbol /usr/bin/tool f",
		},
		{
			name:   "two builds of one library",
			broken: Tree{tool: needsA, "/lib64/liba.so.1": Link("liba.so.1.3"), "/lib64/liba.so.1.3": libA, "/lib64/liba.so.1.6": exporting("f")},
			mends:  Tree{"/lib64/liba.so.1.6": Link("liba.so.1.3")}, want: "warning duplicate-soname /usr/bin/tool liba.so.1",
		},
		{
			name:   "libc from another release",
			broken: Tree{tool: edit(Program(), func(e *ELF) { e.RunPath = "/host" }), "/host/libc.so.6": Glibc("", "2.39")["/lib64/libc.so.6"]},
			mends:  Tree{tool: Program().File()}, want: "error loader-mismatch /usr/bin/tool libc.so.6",
		},
		{
			name:   "musl program without musl",
			broken: Tree{tool: ELF{Interpreter: MuslLoader, Needed: []string{"libc.so"}, Calls: []string{"puts", "open64"}}.File()}, mends: Musl(),
			want: "error missing-interpreter /usr/bin/tool " + MuslLoader, says: []string{"built for musl"},
		},
		{
			name:   "musl's path file replaces its defaults",
			broken: Musl().With(Tree{tool: ELF{Interpreter: MuslLoader, Needed: []string{"liba.so.1"}}.File(), "/usr/lib/liba.so.1": libA, "/etc/ld-musl-x86_64.path": Text("/opt\n")}),
			mends:  Tree{"/opt/liba.so.1": libA}, want: "error missing-library /usr/bin/tool liba.so.1",
		},
		{
			name:   "loader of an unknown kind",
			broken: Tree{tool: ELF{Interpreter: "/linker"}.File(), "/linker": Library("linker").File()}, mends: Tree{"/linker": Link(GlibcLoader)},
			want: "unknown not-inspected /usr/bin/tool",
		},
		{
			name:   "other machine",
			broken: Tree{tool: ELF{Architecture: "arm64"}.File()}, mends: Tree{tool: ELF{Architecture: "386"}.File()},
			want: "error wrong-architecture /usr/bin/tool", says: []string{"arm64, not amd64"},
		},
		{name: "cut program", broken: Tree{tool: Exec(needsA.Content[:100])}, mends: Tree{tool: ELF{}.File()}, want: "error invalid-program /usr/bin/tool"},
		{name: "no execute bit", broken: Tree{tool: ELF{}.File().WithMode(0o644)}, mends: Tree{tool: ELF{}.File()}, want: "error not-executable /usr/bin/tool", says: []string{"chmod"}},
		{name: "root's own command", config: nobody, broken: Tree{tool: ELF{}.File().WithMode(0o744)}, mends: Tree{tool: ELF{}.File()}, want: "error not-executable /usr/bin/tool"},
		{
			name: "closed directory", config: nobody, broken: Tree{tool: Link("/opt/tool"), "/opt": Dir(0o700), "/opt/tool": ELF{}.File()}, mends: Tree{"/opt": Dir(0o711)},
			want: "error not-executable /usr/bin/tool", says: []string{"may not enter /opt"},
		},
		{
			name: "command off PATH", config: v1.Config{Cmd: []string{"tool"}, Env: []string{"PATH=/bin"}}, broken: Tree{tool: ELF{}.File()}, mends: Tree{"/bin/tool": Link(tool)},
			want: "error missing-program tool", says: []string{"add /usr/bin to PATH"},
		},
		{
			name: "dangling command", config: run, broken: Tree{tool: Link("/etc/alternatives/tool")}, mends: Tree{"/etc/alternatives/tool": Link("../../../../bin/sh")},
			want: "error broken-link /usr/bin/tool /etc/alternatives/tool",
		},
		{name: "unneeded looping link", broken: Tree{tool: Link("tool")}, mends: Tree{tool: Link("env")}, want: "warning broken-link /usr/bin/tool"},
		{name: "unneeded script", broken: script("#!/usr/bin/perl -w\r\n"), mends: Tree{"/usr/bin/perl": ELF{}.File()}, want: "warning missing-interpreter /usr/bin/tool /usr/bin/perl"},
		{name: "CRLF", config: run, broken: script("#!/bin/sh\r\n"), mends: script("#!/bin/sh\n"), want: "error invalid-shebang /usr/bin/tool", says: []string{"Windows line ends"}},
		{name: "BOM", config: run, broken: script("\ufeff#!/bin/sh\n"), mends: script("#! /bin/sh"), want: "error invalid-shebang /usr/bin/tool"},
		{name: "env without -S", config: run, broken: script("#!/usr/bin/env sh -e\n"), mends: script("#!/usr/bin/env -S A=1 sh -e\n"), want: "error invalid-shebang /usr/bin/tool"},
		{name: "env's program", config: run, broken: script("#!/usr/bin/env python3\n"), mends: Tree{"/bin/python3": ELF{}.File()}, want: "error missing-interpreter /usr/bin/tool python3"},
		{name: "script that starts itself", config: run, broken: script("#!/usr/bin/env tool\n"), mends: script("#!/usr/bin/env sh\n"), want: "error invalid-shebang /usr/bin/tool"},
		{
			name: "broken interpreter", config: run, broken: script("#!/opt/lua\n").With(Tree{"/opt/lua": needsA}), mends: Tree{"/lib64/liba.so.1": libA},
			want: "error missing-library /usr/bin/tool liba.so.1", says: []string{"tool -> /opt/lua -> liba.so.1"},
		},
		{
			name: "unknown user", config: v1.Config{User: "app", Cmd: []string{tool}}, broken: Tree{tool: {Mode: 0o750, GID: 7, Content: ELF{}.File().Content}},
			mends: Tree{"/etc/passwd": Text("app:x:5:5::/:/bin/sh\n"), "/etc/group": Text("lp:x:7:other,app\n")}, want: "error missing-user app",
		},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			report := checkTree(t, c.broken, c.config, image.Options{})
			Equal(t, Brief(report.Findings, finding.Unknown), []string{c.want})
			Contains(t, Prose(report.Findings), c.says...)
			Equal(t, Brief(checkTree(t, c.broken.With(c.mends), c.config, image.Options{}).Findings, finding.Note), nil)
		})
	}
}

func TestSonameLinkToTheOlderBuild(t *testing.T) {
	files := Tree{
		"/bin/tool":           edit(Program("libx.so.12"), func(e *ELF) { e.Imports = []string{"f"} }),
		"/lib64/libx.so.12":   Link("libx.so.12.3"),
		"/lib64/libx.so.12.3": Library("libx.so.12").File(),
		"/lib64/libx.so.12.6": ELF{Soname: "libx.so.12", Exports: []string{"f"}}.File(),
	}
	report := checkTree(t, files, v1.Config{}, image.Options{})
	Equal(t, Brief(report.Findings, finding.Note), []string{"error undefined-symbol /bin/tool f", "warning duplicate-soname /bin/tool libx.so.12"})
	Contains(t, Prose(report.Findings), "ln -sf /lib64/libx.so.12.6 /lib64/libx.so.12")
	Equal(t, brief(t, files.Without("/lib64/libx.so.12.3").With(Tree{"/lib64/libx.so.12": Link("libx.so.12.6")}), v1.Config{}, image.Options{}), nil)
}

func TestCachePrefersAnotherLibc(t *testing.T) {
	files := Tree{"/host/libc.so.6": Glibc("", "2.39")["/lib64/libc.so.6"]}
	Equal(t, brief(t, files.With(Tree{"/etc/ld.so.cache": LibraryCache("libc.so.6", "/host/libc.so.6")}), v1.Config{}, image.Options{}),
		[]string{"error loader-mismatch /bin/sh libc.so.6", "error loader-mismatch /usr/bin/env libc.so.6"})
	Equal(t, brief(t, files.With(Tree{"/etc/ld.so.cache": LibraryCache("libc.so.6", "/lib64/libc.so.6")}), v1.Config{}, image.Options{}), nil)
}

func TestProgramsForAnotherPlatform(t *testing.T) {
	inIndex := func(architecture string) []string {
		amd64 := NewImage(Tree{"/driver": ELF{}.File()})
		arm64 := NewImage(Tree{"/driver": ELF{Architecture: architecture}.File()})
		amd64.Config.Cmd = []string{"/driver"}
		arm64.Config.Cmd = []string{"/driver"}
		arm64.Platform = "linux/arm64"
		return Brief(Must(image.Check(t.Context(), []string{"oci:" + Layout(amd64, arm64).TempDir(t)}, image.Options{})).Findings, finding.Note)
	}
	Equal(t, inIndex("amd64"), []string{"error wrong-architecture /driver"})
	Equal(t, inIndex("arm64"), nil)
}

func TestOffPathIsANoteUnlessRequired(t *testing.T) {
	files := Tree{"/opt/tool": Program("liba.so.1", "libb.so.1").File()}
	Equal(t, Brief(checkTree(t, files, v1.Config{}, image.Options{}).Findings, finding.Note),
		[]string{"note missing-library /opt/tool liba.so.1", "note missing-library /opt/tool libb.so.1"})
	Equal(t, Brief(checkTree(t, files, v1.Config{}, image.Options{Require: []string{"/opt/tool", "ipset"}}).Findings, finding.Note),
		[]string{"error missing-library /opt/tool liba.so.1", "error missing-library /opt/tool libb.so.1", "error missing-program ipset"})
}

func TestEveryArchitecture(t *testing.T) {
	for _, architecture := range []string{"amd64", "arm64", "arm", "ppc64le", "s390x", "riscv64", "386"} {
		t.Run(architecture, func(t *testing.T) {
			tool := Program()
			tool.Architecture = architecture
			tool.Imports = []string{"variable"}
			tool.Calls = append(tool.Calls, "function")
			subject := NewImage(Glibc(architecture, "2.36").With(Tree{"/bin/tool": tool.File()}))
			subject.Platform = "linux/" + architecture
			Equal(t, Brief(check(t, subject, image.Options{}).Findings, finding.Note),
				[]string{"error undefined-symbol /bin/tool variable", "warning undefined-symbol /bin/tool function"})
		})
	}
}
