package gobin_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/gobin"
	"github.com/kubeneeds/kubeneeds/internal/program"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

func read(content []byte) (*gobin.Binary, error) {
	r := bytes.NewReader(content)
	info := Must(program.Read(r, r.Size()))
	if info.ELF == nil {
		return nil, nil
	}
	return gobin.Read(info.ELF, r, r.Size())
}

var sampleRuns = []string{
	"/bin/replaces main.direct", "/sbin/with-context main.direct", "and-a-third-one main.branches", "direct main.direct",
	"first main.branches", "function-variable main.variables", "interface-command main.viaInterface",
	"interface-context main.viaInterface", "interface-lookpath main.viaInterface", "looked-up-in-init main.init.0",
	"looked-up-in-init main.variables", "returned main.results", "returned6 main.results", "static-variable main.variables",
	"the-second main.branches", "through-wrappers main.wrapped",
}

func TestSample(t *testing.T) {
	for name, build := range map[string]struct{ env, flags []string }{
		"amd64":     {},
		"amd64 PIE": {flags: []string{"-buildmode=pie"}},
		"arm64":     {env: []string{"GOARCH=arm64"}},
	} {
		t.Run(name, func(t *testing.T) {
			content := Must(os.ReadFile(BuildSample(t, build.env, build.flags...)))
			binary.LittleEndian.PutUint64(content[40:], 1<<40) // the section headers are lost
			b := Must(read(content))
			var runs []string
			for _, run := range b.Runs {
				runs = append(runs, run.Program+" "+run.Function)
			}
			Equal(t, runs, sampleRuns)
			Equal(t, b.Unresolved, []string{"main.dynamic"})
			Equal(t, []string{b.Main, b.Version()}, []string{SamplePackage, "v1.31.4"})
			Equal(t, []bool{b.Has("main.inner"), b.Has("k8s.io/utils/exec"), b.Has("net/http")}, []bool{true, true, false})
		})
	}
}

func TestOtherArchitecturesGiveNamesAlone(t *testing.T) {
	b := Must(read(Must(os.ReadFile(BuildSample(t, []string{"GOARCH=s390x"})))))
	Equal(t, b.Runs, nil)
	Equal(t, b.Has("os/exec.Command"), true)
	Equal(t, b.Version(), "v1.31.4")
	Contains(t, b.Unread, "amd64 and arm64")
}

// FuzzDamage overwrites a piece of a real program: its tables, data or code.
func FuzzDamage(f *testing.F) {
	samples := [][]byte{Must(os.ReadFile(BuildSample(f, nil))), Must(os.ReadFile(BuildSample(f, []string{"GOARCH=arm64"})))}
	for i, sample := range samples {
		for _, mark := range []string{"\xf1\xff\xff\xff\x00\x00", "\xff Go buildinf:", "main.direct"} {
			f.Add(i == 1, uint32(bytes.Index(sample, []byte(mark))+8), []byte("\xff\xff\xff\x7f"))
		}
	}
	f.Fuzz(func(t *testing.T, arm bool, at uint32, patch []byte) {
		content := slices.Clone(samples[0])
		if arm {
			content = slices.Clone(samples[1])
		}
		copy(content[int(at)%len(content):], patch)
		if b, err := read(content); err == nil && b != nil && slices.ContainsFunc(b.Runs, func(r gobin.Run) bool { return r.Program == "" }) {
			t.Error("a program has no name")
		}
	})
}
