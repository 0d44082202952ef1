package verify

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/loader"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Image is a root together with how a container is started in it.
type Image struct {
	Root *rootfs.Root
	// Architecture is an OCI name; "" means whatever most programs are built for.
	Architecture string
	// User is USER[:GROUP], by name or number.
	User string
	Env  []string
	Dir  string
	// Command is the entrypoint followed by its arguments.
	Command []string
	// EntrypointLength counts the words of Command that a pod's args leave in place.
	EntrypointLength int
}

// ErrEmpty says that there was nothing to judge, which must not count as a pass.
var ErrEmpty = errors.New("it is empty: it holds no program")

// Loader returns the loader of a container's first process, and a finding if
// the image's user does not exist.
func (image Image) Loader() (*loader.Loader, *finding.Finding) {
	user, noUser := LookUpUser(image.Root, image.User)
	l := loader.New(image.Root, loader.Env{User: user, Vars: image.Env, Dir: image.Dir, Where: "in the image"})
	if image.Root.Live() {
		l.Env.Where = "on this system"
	}
	var known bool
	l.Env.Target, known = program.TargetOf(image.Architecture)
	if !known {
		l.Env.Target = GuessTarget(l)
	}
	return l, noUser
}

// Checker returns the image's checker. host may be nil, and is left out if it
// is another kind of machine.
func (image Image) Checker(name string, known *catalog.Catalog, mend func(program string) string, host *Checker) *Checker {
	l, noUser := image.Loader()
	if image.Root.Live() {
		mend = func(program string) string { return mendHost(image.Root, known, program) }
	}
	c := New(name, l, known, mend)
	c.isHost = image.Root.Live()
	if noUser != nil {
		c.Add(*noUser)
	}
	if host != nil && (host.Loader.Env.Target == l.Env.Target || host.Loader.Env.Target == program.Target{}) {
		c.Host, c.Kernel, c.cpuLevel = host, host.Kernel, CPULevel(host.Loader.Root)
	} else if host != nil {
		c.Fact("host", "not compared, as it is "+host.Loader.Env.Target.String(), "")
	}
	return c
}

// CheckImage judges the image's command, the required programs, and all else
// that the image holds.
func (c *Checker) CheckImage(image Image, required []string, choices Choices) error {
	if len(image.Command) > 0 && image.Command[0] != "" {
		c.Fact("command", abridge(strings.Join(image.Command, " ")), "")
		c.Require(c.Loader, Command(image.Command, "the image's command needs it"))
	}
	if image.User != "" {
		c.Fact("user", image.User, "")
	}
	for _, name := range required {
		c.Require(c.Loader, Demand{Names: []string{name}, Why: []string{"--require names " + name}})
	}
	demanded := len(c.counted)
	c.CheckComponents(choices, true)
	if len(c.Running) == 0 && (choices.Mode != "" || len(choices.Features) > 0 || !choices.Version.IsZero()) {
		c.Fact("component", "none that the catalog knows, so no mode, version or feature applies", "")
	}
	c.CheckPayloads()
	c.SurveyPath()
	c.SurveyRest()
	if len(c.counted) == 0 || len(c.counted) == demanded && !holdsFiles(image.Root) {
		return ErrEmpty
	}
	return nil
}

func holdsFiles(root *rootfs.Root) bool {
	found := root.Live()
	if !found {
		root.Walk("/", func(entry rootfs.Entry) { found = found || !entry.Mode.IsDir() })
	}
	return found
}

// abridge shortens a command to its start; its arguments can hold secrets.
func abridge(command string) string {
	words := strings.Fields(command)
	end := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word, "=:@") || strings.HasPrefix(word, "-") })
	end = min(cmp.Or(max(end, 0), len(words)), 2)
	if end < len(words) {
		return fmt.Sprintf("%s ...", strings.Join(words[:end], " "))
	}
	return strings.Join(words, " ")
}
