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

// Rules about a node.
const (
	MissingKernelFeature Rule = "missing-kernel-feature"
	KernelVersion        Rule = "kernel-version"
	Sysctl               Rule = "sysctl"
	Cgroups              Rule = "cgroups"
	Swap                 Rule = "swap"
	ContainerRuntime     Rule = "container-runtime"
	IptablesBackend      Rule = "iptables-backend"
	ModuleCompression    Rule = "module-compression"
	Resources            Rule = "resources"
	NodeName             Rule = "node-name"
	PortInUse            Rule = "port-in-use"
	LeftoverFile         Rule = "leftover-file"
	VersionSkew          Rule = "version-skew"
)

// Rules about mounts and the credentials in them.
const (
	StaleMount        Rule = "stale-mount"
	StaleCredentials  Rule = "stale-credentials"
	CertificateExpiry Rule = "certificate-expiry"
	SingleFileMount   Rule = "single-file-mount"
	SubPathMount      Rule = "subpath-mount"
	MissingMount      Rule = "missing-mount"
	MountType         Rule = "mount-type"
	MountPropagation  Rule = "mount-propagation"
)

// Rules about what an API server accepts.
const (
	RejectedField  Rule = "rejected-field"
	DroppedField   Rule = "dropped-field"
	UnservedAPI    Rule = "unserved-api"
	InvalidGate    Rule = "invalid-gate"
	RejectedObject Rule = "rejected-object"
	ChangedNeeds   Rule = "changed-needs"
)

var descriptions = map[Rule]string{
	RejectedField:        "The API server refuses an object because of a field or value whose feature gate is off, or that it does not know yet.",
	DroppedField:         "The API server accepts an object, and removes a field without a word: a gate is off, a CRD is old, or a webhook did it.",
	UnservedAPI:          "The API server does not serve an object's apiVersion and kind, or an API that a container's program is known to call.",
	InvalidGate:          "A component is given a feature gate that its version does not know, or has locked the other way. It will not start.",
	RejectedObject:       "A server-side dry run refused an object, for a reason other than a known feature gate.",
	ChangedNeeds:         "After an upgrade, a component needs something that it does not need now, or stops needing something.",
	StaleMount:           "What a container sees is no longer what the declared host path leads to. It is an error if the content differs or the socket is dead.",
	StaleCredentials:     "A kubeconfig with an embedded certificate changed after the process started; client-go never reloads those.",
	CertificateExpiry:    "A certificate that a container mounts has expired, or will within 30 days, and the host has no newer one.",
	SingleFileMount:      "A hostPath volume names one file or socket. The mount holds the inode, so it goes stale when the file is replaced.",
	SubPathMount:         "A subPath of a Secret, ConfigMap or projected volume never receives updates.",
	MissingMount:         "A container lacks a host mount that its tools need, such as the iptables lock or the kernel's modules.",
	MountType:            "A path that must be a file is a directory, or may be created as one.",
	MountPropagation:     "Mounts made below a volume will not pass between the container and the host, though they must.",
	MissingKernelFeature: "The kernel lacks something that a component uses: it is not loaded, built in or loadable.",
	KernelVersion:        "The kernel is older than a component supports.",
	Sysctl:               "A kernel setting that no component sets for itself has the wrong value.",
	Cgroups:              "The cgroup version or controllers do not suit the kubelet's version and configuration.",
	Swap:                 "Swap is on, and the kubelet is configured to refuse that.",
	ContainerRuntime:     "The container runtime's socket is missing, or nothing answers on it.",
	IptablesBackend:      "Rules are split between the legacy and nft backends of iptables, or an image uses the one that the node does not.",
	ModuleCompression:    "An image's modprobe cannot unpack the node's compressed kernel modules.",
	Resources:            "The machine has too few CPUs or too little memory for a control plane.",
	NodeName:             "The host name cannot be a Node's name.",
	PortInUse:            "Before installation, a port that a component will listen on is taken.",
	LeftoverFile:         "Before installation, files of an earlier installation are in the way.",
	VersionSkew:          "A component's version is outside what Kubernetes' skew policy allows beside another's.",
	MissingPlugin:        "A tool lacks a plugin that it loads for the component's work, such as an iptables extension.",
	UnsuitableTool:       "A tool is there but cannot do the job, such as a BusyBox applet in place of the full program.",
	ToolVersion:          "A tool's version is too old or known to be faulty, alone or beside another copy on the node.",
	UnavailableMode:      "A component cannot run in one of its modes here. It is an error only for the chosen mode.",
	HostRequirement:      "A program that an image installs on the node needs this glibc or CPU level there.",
	CPULevel:             "A program is built for a newer x86-64 level than the node's CPU reaches.",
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
