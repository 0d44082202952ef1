package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

const module = "github.com/kubeneeds/kubeneeds/"

// tiers lists the packages from the bottom up. None imports from a later tier.
var tiers = []string{
	"finding textfile yamlfile shellword spool atomicfile kubever program gobin shell",
	"rootfs packages kernel history kube",
	"catalog loader verify mounts ignore render",
	"oci nodeplan preflight container manifest servergates cluster bundle explain fleet watch image node gates",
	"cli kubeneeds",
}

func TestImports(t *testing.T) {
	tier := func(name string) int {
		return slices.IndexFunc(tiers, func(names string) bool { return slices.Contains(strings.Fields(names), filepath.Base(name)) })
	}
	heavy := map[string][]string{
		"finding": {"."}, "node": {"k8s.io/client-go", "go-containerregistry", "grpc"}, "gates": {"go-containerregistry", "k8s.io/cri-api"}, "image": {"k8s.io/client-go"},
	}
	listing := Must(exec.Command("go", "list", "-deps", "-f", "{{.ImportPath}} {{join .Deps \" \"}}", ".", module+"node", module+"gates").Output())
	for line := range strings.Lines(string(listing)) {
		names := strings.Fields(line)
		name, own := strings.CutPrefix(names[0], module)
		if own && tier(name) < 0 {
			t.Errorf("%s is in no tier", name)
		}
		for _, dependency := range names[1:] {
			isHeavy := slices.ContainsFunc(heavy[name], func(part string) bool { return strings.Contains(dependency, part) })
			if own && (isHeavy || strings.HasPrefix(dependency, module) && tier(dependency) > tier(name)) {
				t.Errorf("%s imports %s", name, dependency)
			}
		}
	}
}

func readAll(suffix string, visit func(name, text string)) {
	Check(filepath.WalkDir("../..", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, suffix) {
			visit(name, string(Must(os.ReadFile(name))))
		}
		return err
	}))
}

func TestEveryRuleHasACase(t *testing.T) {
	var tests strings.Builder
	readAll("_test.go", func(_, text string) { tests.WriteString(text) })
	for _, rule := range finding.Rules() {
		if !regexp.MustCompile(`(error|warning|unknown|note) ` + string(rule) + `\b`).MatchString(tests.String()) {
			t.Errorf("no test expects a finding of rule %s", rule)
		}
	}
}

func TestLinksInTheDocs(t *testing.T) {
	readAll(".md", func(name, text string) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(name), link[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link[1])
			}
		}
	})
}
