package loader

import (
	"slices"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// Result is what happens when a program is executed.
type Result struct {
	// Steps are the files that the kernel executes, in order: a script, its
	// interpreter, and what env starts in turn.
	Steps []Step
	// Objects are the last step's program, its loader and its libraries, in
	// the order of loading.
	Objects []*Object
	Faults  []Fault
	// Baseline is the result on the oldest CPU, if that loads other files.
	Baseline *Result

	// hwcaps is the newest glibc-hwcaps level that a library came from.
	hwcaps string
}

// Step is one executed file.
type Step struct {
	// Name is the path by which it was executed.
	Name  string
	Entry rootfs.Entry
	Info  *program.Info
}

// Object is an ELF file in a process.
type Object struct {
	// Name is what it was asked for by, and Path is where that led.
	Name, Path string
	Entry      rootfs.Entry
	ELF        *program.ELF
	// Parent is the object that first needed it; nil for the program.
	Parent *Object
	// FoundBy names the rule that found it, such as "ld.so.cache".
	FoundBy string
	// IsLoader marks the dynamic loader.
	IsLoader bool

	aliases []string
}

// Effect is what a fault does to the process.
type Effect uint8

// The effects.
const (
	// Fatal faults keep the program from starting.
	Fatal Effect = iota
	// Deferred faults end the program if it comes to use what is missing.
	Deferred
	// OnOlderCPUs faults are fatal on some CPUs of the architecture.
	OnOlderCPUs
	// Tolerated faults do not stop the program today.
	Tolerated
	// Unseen is no fault: something could not be inspected.
	Unseen
)

// Fault is one thing that is wrong.
type Fault struct {
	Rule    finding.Rule
	Effect  Effect
	Missing string
	// Problem is a clause such as "libzstd.so.1 is not in the image".
	Problem string
	// Chain leads from the program, which it leaves out, to the fault.
	Chain    []string
	Evidence []string
	// Fix is empty where the cure is to bring in what is missing.
	Fix string
}

// Loader returns the dynamic loader, or nil if there is none.
func (r *Result) Loader() *Object {
	if len(r.Objects) < 2 {
		return nil
	}
	return r.Objects[1]
}

// FallbackShell returns the [Env.Shell] for what this process starts with execvp.
func (r *Result) FallbackShell() string {
	if loader := r.Loader(); loader != nil && loader.ELF.Libc.Kind == program.Musl {
		return ""
	}
	return "/bin/sh"
}

// Fatal reports whether the program does not start.
func (r *Result) Fatal() bool { return r.Has(Fatal) }

// Has reports whether any fault has the given effect.
func (r *Result) Has(effect Effect) bool {
	return slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.Effect == effect })
}

func (r *Result) add(fault Fault) {
	same := func(f Fault) bool {
		return f.Rule == fault.Rule && f.Missing == fault.Missing && f.Effect <= fault.Effect && (f.Missing != "" || f.Problem == fault.Problem)
	}
	if !slices.ContainsFunc(r.Faults, same) {
		r.Faults = append(r.Faults, fault)
	}
}

// OpenedByLibc returns the libraries that glibc may open for this process,
// though no file names them.
func (r *Result) OpenedByLibc() []string {
	unwinds := func(symbol program.Import) bool {
		return symbol.Need != nil && (symbol.Name == "pthread_exit" || symbol.Name == "pthread_cancel")
	}
	if slices.ContainsFunc(r.Objects, func(o *Object) bool { return o.ELF.Libc == nil && slices.ContainsFunc(o.ELF.Imports, unwinds) }) {
		return []string{"libgcc_s.so.1"}
	}
	return nil
}
