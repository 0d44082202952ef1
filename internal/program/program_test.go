package program_test

import (
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/program"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func read(content string) (*program.Info, error) {
	return program.Read(strings.NewReader(content), int64(len(content)))
}

func TestShebang(t *testing.T) {
	long := strings.Repeat("a", 300)
	for text, want := range map[string]program.Shebang{
		"#!/bin/sh":                {Interpreter: "/bin/sh"},
		"#! \t/bin/sh  -e -u \nx":  {Interpreter: "/bin/sh", Argument: "-e -u"},
		"#!/bin/sh\r\n":            {Interpreter: "/bin/sh\r"},
		"#!/bin/sh\x00junk more\n": {Interpreter: "/bin/sh"},
		"#!\n/bin/sh":              {},
		"#!/" + long + "\n":        {},
		"#!/sh " + long:            {Interpreter: "/sh", Argument: long[:249]},
	} {
		Equal(t, *Must(read(text)).Shebang, want)
	}
}

func TestLoaderSettings(t *testing.T) {
	Equal(t, *Must(read(Glibc("s390x", "2.41")[GlibcLoader].Content)).ELF.Libc,
		program.Libc{Kind: program.GlibcLoader, Release: "2.41", DefaultDirs: []string{"/lib64", "/usr/lib64"}, ConfigFile: "/etc/ld.so.cache"})
	Equal(t, Must(read(ELF{CPULevel: 3}.File().Content)).ELF.CPULevel, 3)
}

func TestEveryCutIsDamage(t *testing.T) {
	whole := Program("liba.so.1").File().Content
	for size := 4; size <= len(whole); size++ {
		if damaged := Must(read(whole[:size])).ELF.Damage != ""; damaged != (size < len(whole)) {
			t.Errorf("%d of %d bytes: damaged is %v", size, len(whole), damaged)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, tree := range []Tree{Base(), Musl(), Glibc("arm", "2.31"), Glibc("s390x", "2.31"), {"": ELF{CPULevel: 2}.File()}, {"": Exec("#!/usr/bin/env -S sh\n")}} {
		for _, file := range tree {
			f.Add(file.Content)
		}
	}
	f.Fuzz(func(t *testing.T, content string) {
		info, err := read(content)
		if err != nil {
			t.Fatalf("a small file in memory must be readable: %v", err)
		}
		if (info.ELF != nil) != strings.HasPrefix(content, "\x7fELF") || (info.Shebang != nil) != strings.HasPrefix(content, "#!") {
			t.Errorf("wrong format %v", info.Format)
		}
	})
}
