package finding

import (
	"maps"
	"slices"
)

// Rule is the stable ID of a kind of finding.
type Rule string

// Rules about whether a program can start.
const (
	MissingProgram       Rule = "missing-program"
	BrokenLink           Rule = "broken-link"
	NotExecutable        Rule = "not-executable"
	WrongArchitecture    Rule = "wrong-architecture"
	InvalidProgram       Rule = "invalid-program"
	MissingInterpreter   Rule = "missing-interpreter"
	InvalidShebang       Rule = "invalid-shebang"
	MissingLibrary       Rule = "missing-library"
	InvalidLibrary       Rule = "invalid-library"
	MissingSymbolVersion Rule = "missing-symbol-version"
	UndefinedSymbol      Rule = "undefined-symbol"
	LoaderMismatch       Rule = "loader-mismatch"
	DuplicateSoname      Rule = "duplicate-soname"
	MissingUser          Rule = "missing-user"
	NotInspected         Rule = "not-inspected"
)

// Rules about what a component or a tool needs.
const (
	MissingPlugin   Rule = "missing-plugin"
	UnsuitableTool  Rule = "unsuitable-tool"
	ToolVersion     Rule = "tool-version"
	UnavailableMode Rule = "unavailable-mode"
	HostRequirement Rule = "host-requirement"
	CPULevel        Rule = "cpu-level"
)

var descriptions = map[Rule]string{
	MissingPlugin:   "A tool lacks a plugin that it loads for the component's work, such as an iptables extension.",
	UnsuitableTool:  "A tool is there but cannot do the job, such as a BusyBox applet in place of the full program.",
	ToolVersion:     "A tool's version is too old or known to be faulty, alone or beside another copy on the node.",
	UnavailableMode: "A component cannot run in one of its modes here. It is an error only for the chosen mode.",
	HostRequirement: "A program that an image installs on the node needs this glibc or CPU level there.",
	CPULevel:        "A program is built for a newer x86-64 level than the node's CPU reaches.",

	MissingProgram:       "A command or a needed tool is not there.",
	BrokenLink:           "A symbolic link on the way to a program leads nowhere, or in a circle.",
	NotExecutable:        "The user may not execute a program or its interpreter, or may not enter a directory above it.",
	WrongArchitecture:    "A program or its loader is built for another machine than the platform's.",
	InvalidProgram:       "A program or its loader is cut short, damaged, or in no format that the kernel runs.",
	MissingInterpreter:   "The ELF loader or the script interpreter that a program names is not there.",
	InvalidShebang:       "A script's #! line cannot work as written: Windows line ends, a byte order mark, words that env takes for one name, or too many levels.",
	MissingLibrary:       "The loader does not find a shared library that a program needs.",
	InvalidLibrary:       "The file that the loader picks for a library is cut short, damaged or not a library.",
	MissingSymbolVersion: "A library is older than the one that its user was built against: it lacks a symbol version.",
	UndefinedSymbol:      "No loaded library defines a symbol. A lazily bound function is a warning: the program starts, and dies if it calls it.",
	LoaderMismatch:       "The glibc loader and the libc that it finds come from different releases.",
	DuplicateSoname:      "One directory holds two builds of a library, so the next ldconfig may switch between them.",
	MissingUser:          "The image's user or group is not in its /etc/passwd or /etc/group, so no container starts.",
	NotInspected:         "Something could not be read or is of a kind that kubeneeds does not model, so there is no verdict on it.",
}

// Rules returns every rule, sorted by ID.
func Rules() []Rule { return slices.Sorted(maps.Keys(descriptions)) }

// Description says what the rule reports. It is empty for an unknown rule.
func (r Rule) Description() string { return descriptions[r] }
