//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/finding"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

type loaderCase struct {
	libc, fate, name, commands string
	config                     v1.Config
}

func loaderCases() []loaderCase {
	var cases []loaderCase
	for line := range strings.Lines(string(Must(os.ReadFile("testdata/loader-cases.txt")))) {
		fields := strings.SplitN(line, "|", 5)
		if len(fields) < 5 || strings.HasPrefix(line, "#") {
			continue
		}
		c := loaderCase{fate: strings.TrimSpace(fields[1]), name: strings.TrimSpace(fields[2]), commands: fields[4]}
		c.config.Cmd = []string{"/app/prog"}
		for setting := range strings.FieldsSeq(fields[3]) {
			switch name, value, _ := strings.Cut(setting, "="); name {
			case "user":
				c.config.User = value
			case "dir":
				c.config.WorkingDir = value
			default:
				c.config.Env = append(c.config.Env, setting)
			}
		}
		for libc := range strings.FieldsSeq(strings.Replace(fields[0], "both", "glibc musl", 1)) {
			c.libc = libc
			cases = append(cases, c)
		}
	}
	return cases
}

// compare builds the root, starts the program in it, and returns its fate. The
// test fails unless kubeneeds predicts that fate.
func (c loaderCase) compare(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	shell(t, root, `source "$PROJECT/e2e/testdata/roots.sh"; base; `+c.commands, "LIBC="+c.libc, "LINK="+t.TempDir())
	report := check(t, "image", imageOf(t, root, c.config))
	predicted := "runs"
	for _, f := range report.Findings {
		switch {
		case f.Subject != "/app/prog":
		case f.Severity == finding.Error:
			predicted = "fails"
		case f.Severity == finding.Unknown:
			t.Errorf("no verdict: %s", f.Message)
		case predicted == "runs" && strings.Contains(f.Message, "may die"):
			predicted = "dies"
		}
	}
	ran, fate := startInRoot(t, root, c.config), "fails"
	if strings.Contains(ran.stdout, "finished") {
		fate = "runs"
	} else if strings.Contains(ran.stdout, "started") {
		fate = "dies"
	}
	if predicted != fate {
		t.Errorf("kubeneeds says it %s, but it %s\ncommands: %s\nreal: %s\nkubeneeds: %s", predicted, fate, c.commands, ran, Prose(report.Findings))
	}
	return fate
}

func TestLoaderAgreesWithTheRealOne(t *testing.T) {
	for _, c := range loaderCases() {
		// The name becomes part of paths in -Wl options, where a comma separates.
		t.Run(c.libc+"/"+strings.ReplaceAll(c.name, ",", ""), func(t *testing.T) {
			t.Parallel()
			Equal(t, c.compare(t), c.fate)
		})
	}
}

// mutations change the file $F; $TO is another directory that loaders may search.
var mutations = []string{
	`rm "$F"`,
	`move "$F" $TO`,
	`mkdir -p $TO; cp "$F" $TO`,
	`move "$F" $TO; ln -s "/$TO/${F##*/}" "$F"`,
	`move "$F" $TO; cache /$TO`,
	`mkdir -p $TO; ln -s "${F##*/}" "$TO/${F##*/}"`,
	`mkdir -p $TO; ln -s gone "$TO/${F##*/}"`,
	`echo junk | put "$TO/${F##*/}"`,
	`mkdir -p $TO; foreign arm64 "$TO/${F##*/}"`,
	`truncate -s $((N % 4000)) "$F"`,
	`poke "$F" 40 '\xff\xff\xff'`,
	`chmod $((N % 2 + 6))$((N / 2 % 8))$((N / 16 % 8)) "$F"`,
	`chmod 700 "$(dirname "$F")"`,
	`libb $TO -DNO_FUNCTION`,
	`patchelf --set-rpath /$TO "$F"`,
	`patchelf --force-rpath --set-rpath "\$ORIGIN:/$TO" "$F"`,
}

func TestLoaderAgreesOnMutations(t *testing.T) {
	random, cases := rand.New(rand.NewPCG(1, 2)), loaderCases()
	dirs := []string{"opt", "lib", "usr/lib", "usr/local/lib", "app", "lib/x86_64-linux-gnu"}
	for n := 0; n < 300; {
		c := cases[random.IntN(len(cases))]
		// Starting the program is the oracle, so it must be able to say that it started.
		if c.fate != "runs" || strings.Contains(c.commands, "patchelf") {
			continue
		}
		for range 1 + random.IntN(3) {
			c.commands += fmt.Sprintf("N=%d TO=%s; F=$(find . -type f '(' -name 'lib[ab].so.1' -o -name prog -o -name 'ld-*' ')' ! -name '*.path' | sort | awk -v n=$N '{f[NR]=$0} END {if (NR) print f[n%%NR+1]}')\n",
				random.IntN(1<<20), dirs[random.IntN(len(dirs))])
			mutation := mutations[random.IntN(len(mutations))]
			if strings.Contains(mutation, "patchelf") {
				mutation = `[[ $F == */ld-* ]] || ! grep -q liba.so.1 "$F" || ` + mutation
			}
			c.commands += "[[ -z $F ]] || (" + mutation + ") 2>/dev/null || true\n"
		}
		n++
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			c.compare(t)
		})
	}
}
