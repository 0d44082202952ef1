package verify

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
)

func chooseMode(instance catalog.Instance, chosen string, s started) (mode, source string) {
	if len(instance.Modes) == 0 {
		return "", ""
	}
	if instance.Mode(chosen) != nil {
		return chosen, ""
	}
	if file, ok := FlagValue(s.args, instance.ModeFile); ok {
		var config struct{ Mode string }
		text, err := s.loader.Root.ReadFile(s.loader.Env.Abs(file))
		if err != nil || yaml.Unmarshal(text, &config) != nil {
			return instance.Modes[0].Name, "assumed, as " + file + " cannot be read; choose with --mode"
		}
		return cmp.Or(strings.ToLower(config.Mode), instance.Modes[0].Name), "from " + file
	}
	if given, ok := FlagValue(s.args, instance.ModeFlag); ok && given != "" && !strings.ContainsAny(given, "$\x00") {
		return strings.ToLower(given), "from its command"
	}
	return instance.Modes[0].Name, "the default"
}

// FlagValue returns the last value that args give a flag, as "--flag=value" or
// "--flag value".
func FlagValue(args []string, flag string) (value string, ok bool) {
	for i, arg := range args {
		if rest, found := strings.CutPrefix(arg, flag+"="); found && flag != "" {
			value, ok = rest, true
		} else if arg == flag && flag != "" && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			value, ok = args[i+1], true
		}
	}
	return value, ok
}

// EmulatedVersion returns the Kubernetes version that a command line tells its
// component to behave as, or zero.
func EmulatedVersion(args []string) kubever.Version {
	value, _ := FlagValue(args, "--emulated-version")
	for part := range strings.SplitSeq(strings.Trim(value, `"'`), ",") {
		if v, err := kubever.ParseKubernetes(strings.TrimPrefix(part, "kube=")); err == nil {
			return v
		}
	}
	return kubever.Version{}
}
