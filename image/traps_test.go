package image_test

import (
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/image"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

// TestTraps checks healthy images that look broken, and then the nearest real fault.
func TestTraps(t *testing.T) {
	const tool = "/usr/bin/tool"
	needsA, libA := Program("liba.so.1").File(), Library("liba.so.1").File()
	withRunPath := func(runPath string, needs ...string) File {
		return edit(Program(needs...), func(e *ELF) { e.RunPath = runPath })
	}
	optional := ELF{Interpreter: GlibcLoader, Needed: []string{"libc.so.6"}, Imports: []string{"hook"}, Calls: []string{"probe"}, BindNow: true}
	// The type and machine of a BPF object follow the ELF header's 16 bytes of identity.
	bpf := Exec(libA.Content[:16] + "\x01\x00\xf7\x00" + libA.Content[20:])
	for name, c := range map[string]struct {
		healthy, breaks Tree
		want            string
	}{
		"module that takes symbols from its host": {
			Tree{"/usr/lib/python/module.so": ELF{Soname: "module.so", Imports: []string{"PyList_New"}}.File()},
			Tree{tool: Program("/usr/lib/python/module.so").File()}, "error undefined-symbol /usr/bin/tool PyList_New",
		},
		"library whose need the launcher opens": {
			Tree{
				tool: withRunPath("/jdk", "libjli.so"), "/jdk/libjli.so": Library("libjli.so").File(),
				"/jdk/libjava.so": Library("libjava.so", "libjvm.so").File(), "/jdk/server/libjvm.so": Library("libjvm.so").File(),
			},
			Tree{tool: withRunPath("/jdk", "libjava.so")}, "error missing-library /usr/bin/tool libjvm.so",
		},
		"private library that is loaded already": {
			Tree{
				tool:                       withRunPath("/usr/lib/sd", "libcore.so", "libshared.so"),
				"/usr/lib/sd/libshared.so": Library("libshared.so", "libcore.so").File(), "/usr/lib/sd/libcore.so": Library("libcore.so").File(),
			},
			Tree{tool: withRunPath("/usr/lib/sd", "libshared.so")}, "error missing-library /usr/bin/tool libcore.so",
		},
		"library on PATH": {
			Tree{"/usr/bin/libplugin.so": Library("libplugin.so", "libhost.so").File()},
			Tree{tool: withRunPath("$ORIGIN", "libplugin.so")}, "error missing-library /usr/bin/tool libhost.so",
		},
		"weak symbols": {
			Tree{tool: edit(optional, func(e *ELF) { e.Weak = []string{"hook", "probe"} })},
			Tree{tool: edit(optional, func(e *ELF) { e.Weak = []string{"hook"} })}, "error undefined-symbol /usr/bin/tool probe",
		},
		"firmware and test data": {
			Tree{"/usr/lib/firmware/blob": ELF{Architecture: "riscv64", Interpreter: "/none"}.File(), "/usr/bin/filter.o": bpf},
			Tree{tool: Link("/usr/lib/firmware/blob")}, "error wrong-architecture /usr/bin/tool",
		},
		"dangling manual": {
			Tree{"/usr/share/man/man1/awk.1.gz": Link("/etc/alternatives/awk.1.gz")},
			Tree{tool: Link("/etc/alternatives/awk")}, "warning broken-link /usr/bin/tool /etc/alternatives/awk",
		},
		"script that is only sourced": {
			Tree{tool: Text("#!/bin/absent\n")}, Tree{tool: Exec("#!/bin/absent\n")}, "warning missing-interpreter /usr/bin/tool /bin/absent",
		},
		"program that is kept from the user": {
			Tree{tool: Program().File().WithMode(0o700)}, Tree{tool: needsA.WithMode(0o700)}, "error missing-library /usr/bin/tool liba.so.1",
		},
		"optimised copy": {
			Tree{tool: needsA, "/lib64/glibc-hwcaps/x86-64-v3/liba.so.1": libA, "/lib64/liba.so.1": libA},
			Tree{"/lib64/liba.so.1": Link("gone")}, "warning missing-library /usr/bin/tool liba.so.1",
		},
		"musl's own directories": {
			Musl().With(Tree{tool: ELF{Interpreter: MuslLoader, Needed: []string{"liba.so.1", "libm.so.6"}}.File(), "/usr/local/lib/liba.so.1": libA}),
			Tree{tool: needsA}, "error missing-library /usr/bin/tool liba.so.1",
		},
		"name that is only opened at run time": {
			Tree{tool: edit(Program(), func(e *ELF) { e.Data = "\x00liba.so.1" })}, Tree{tool: needsA}, "error missing-library /usr/bin/tool liba.so.1",
		},
		"wrapper on PATH that sets the library path": {
			Tree{tool: Exec("#!/bin/sh\nexport LD_LIBRARY_PATH=/opt\nexec $0.real \"$@\"\n"), tool + ".real": needsA, "/opt/liba.so.1": libA},
			Tree{"/usr/bin/other": needsA}, "error missing-library /usr/bin/other liba.so.1",
		},
		"wrapper whose library path is known only at run time": {
			Tree{tool: Exec("#!/bin/sh\nexec env LD_LIBRARY_PATH=$HOME/lib $HOME/real\n"), "/usr/bin/real": needsA, "/opt/liba.so.1": libA},
			Tree{"/usr/bin/real": Program("libgone.so.1").File()}, "error missing-library /usr/bin/real libgone.so.1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := v1.Config{User: "1000"}
			Equal(t, brief(t, c.healthy, config, image.Options{}), nil)
			Equal(t, brief(t, c.healthy.With(c.breaks), config, image.Options{}), []string{c.want})
		})
	}
}

func TestInjectedLibraryIsANote(t *testing.T) {
	needing := func(library string) []string {
		files := Tree{"/bin/gpu": edit(Program(library), func(e *ELF) { e.Imports = []string{"cuInit"} })}
		return Brief(checkTree(t, files, v1.Config{Cmd: []string{"gpu"}}, image.Options{}).Findings, finding.Note)
	}
	Equal(t, needing("libcuda.so.1"), []string{"note missing-library /bin/gpu libcuda.so.1"})
	Equal(t, needing("libcudart.so.12"), []string{"error missing-library /bin/gpu libcudart.so.12"})
}
