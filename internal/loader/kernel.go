package loader

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/shellword"
)

// execution is one attempt to start a program.
type execution struct {
	*Loader
	result  *Result
	plugins []string
	olderBy int
	// kernelOnly ends the attempt where execve would have succeeded.
	kernelOnly bool
}

func (x execution) fail(rule finding.Rule, chain []string, fix, format string, args ...any) {
	x.result.add(Fault{Rule: rule, Problem: fmt.Sprintf(format, args...), Chain: chain, Fix: fix})
}

func (x execution) unseen(name string, chain []string, err error) {
	if pathErr, ok := errors.AsType[*rootfs.PathError](err); ok {
		err = pathErr.Err
	}
	fault := Fault{Rule: finding.NotInspected, Effect: Unseen, Chain: chain, Problem: fmt.Sprintf("%s cannot be read: %v", name, err)}
	if errors.Is(err, fs.ErrPermission) {
		fault.Fix = "run kubeneeds as root"
	}
	x.result.add(fault)
}

// exec follows execve. The chain is empty for the program that was asked for.
func (x execution) exec(name string, chain []string, depth int) {
	if step, ok := x.openExecutable(name, chain); ok {
		x.execStep(step, chain, depth)
	}
}

func (x execution) execStep(step Step, chain []string, depth int) {
	x.result.Steps = append(x.result.Steps, step)
	it, shell := pronoun(step.Name, chain), x.Env.Shell
	if shell != "" {
		env := x.Env
		env.Shell = ""
		x.Loader = x.In(env)
		if (step.Info.Format == program.Text || step.Info.Format == program.MarkedScript) && x.Root.Exists(shell) && env.User.CanRead(step.Entry.File) {
			x.exec(shell, append(slices.Clip(chain), shell), 0)
			return
		}
	}
	switch step.Info.Format {
	case program.Binary:
		x.execBinary(step, chain)
	case program.Script:
		x.execScript(step, chain, depth)
	case program.MarkedScript:
		x.fail(finding.InvalidShebang, chain, "save "+step.Entry.Path+" as UTF-8 without a byte order mark",
			"%s has a byte order mark before its #! line", it)
	case program.Text:
		x.fail(finding.InvalidProgram, chain, "start "+step.Entry.Path+" with a line such as #!/bin/sh", "%s is text with no #! line", it)
	case program.Empty:
		x.fail(finding.InvalidProgram, chain, "", "%s is an empty file", it)
	default:
		x.fail(finding.InvalidProgram, chain, "", "%s is neither a Linux program nor a script", it)
	}
}

// pronoun is how a problem refers to a file; the message already names the program.
func pronoun(name string, chain []string) string {
	if len(chain) == 0 {
		return "it"
	}
	return name
}

// openExecutable makes the checks that the kernel makes of a program, a
// script's interpreter and an ELF loader alike.
func (x execution) openExecutable(name string, chain []string) (Step, bool) {
	user := x.Env.User
	entry, err := x.Root.Resolve(name, user)
	if err != nil {
		x.unresolved(name, entry, err, chain)
		return Step{}, false
	}
	it := pronoun(name, chain)
	switch {
	case entry.Mode.IsDir():
		x.fail(finding.NotExecutable, chain, "put a program at "+name, "%s is a directory", it)
	case !entry.Mode.IsRegular():
		x.fail(finding.NotExecutable, chain, "put a program at "+name, "%s is not a regular file", it)
	case !user.CanExecute(entry.File):
		fix := shellword.Join("chmod", "a+rx", entry.Path)
		x.fail(finding.NotExecutable, chain, fix, "%s is not executable for user %d (%s)", it, user.UID, ownership(entry.File))
	default:
		info, err := entry.Program()
		if err == nil {
			return Step{Name: name, Entry: entry, Info: info}, true
		}
		x.unseen(name, chain, err)
	}
	return Step{}, false
}

func ownership(f *rootfs.File) string {
	return fmt.Sprintf("mode %04o, owner %d:%d", f.Mode.Perm(), f.UID, f.GID)
}

func (x execution) unresolved(name string, partial rootfs.Entry, err error, chain []string) {
	stopped, _ := errors.AsType[*rootfs.PathError](err)
	link, linkErr := x.Root.Lstat(name)
	fault := Fault{Rule: finding.MissingInterpreter, Chain: chain, Missing: name, Problem: name + " is not " + x.Env.Where}
	switch {
	case errors.Is(err, rootfs.ErrDenied):
		dir, _ := x.Root.Stat(stopped.Path)
		fix := shellword.Join("chmod", "a+rx", stopped.Path)
		x.fail(finding.NotExecutable, chain, fix, "user %d may not enter %s (%s)", x.Env.User.UID, stopped.Path, ownership(dir.File))
		return
	case !rootfs.IsAbsent(err):
		x.unseen(name, chain, err)
		return
	case rootfs.IsVirtual(stopped.Path):
		fault = Fault{Rule: finding.NotInspected, Effect: Unseen, Chain: chain, Problem: stopped.Path + " exists only at run time"}
	case errors.Is(err, rootfs.ErrLoop):
		fault.Problem = pronoun(name, chain) + " is a link that leads in a circle"
		fault.Evidence = describeLinks(partial.Via)
		fault.Fix = "point " + stopped.Path + " at the real file"
	case linkErr == nil && link.Mode.Type() == fs.ModeSymlink:
		fault.Problem = fmt.Sprintf("%s is a link to %s, which is not %s", pronoun(name, chain), stopped.Path, x.Env.Where)
		fault.Evidence = describeLinks(partial.Via)
		if len(chain) == 0 {
			fault.Missing = stopped.Path
		}
	case len(chain) == 0:
		fault.Rule, fault.Problem = finding.MissingProgram, "it is not "+x.Env.Where
	}
	if len(chain) == 0 && fault.Rule == finding.MissingInterpreter {
		fault.Rule = finding.BrokenLink
	}
	x.result.add(fault)
}

func describeLinks(links []rootfs.Entry) []string {
	var lines []string
	for _, link := range links {
		if line := link.Path + " is a link to " + link.Link; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// compatible lists the 32-bit machines that a 64-bit kernel can run, and what
// to expect of one: nearly all x86 machines can, and many Arm servers cannot.
var compatible = map[[2]elf.Machine]bool{
	{elf.EM_X86_64, elf.EM_386}:  true,
	{elf.EM_AARCH64, elf.EM_ARM}: false,
}

func (x execution) execBinary(step Step, chain []string) {
	binary, it := step.Info.ELF, pronoun(step.Name, chain)
	if want := x.Env.Target; want != (program.Target{}) && binary.Target != (program.Target{}) && binary.Target != want {
		always, sometimes := compatible[[2]elf.Machine{want.Machine, binary.Target.Machine}]
		fault := Fault{
			Rule: finding.WrongArchitecture, Chain: chain, Problem: fmt.Sprintf("%s is built for %s, not %s", it, binary.Target, want),
			Fix: fmt.Sprintf("build or copy it for %s", want),
		}
		if !sometimes {
			x.result.add(fault)
			return
		}
		fault.Effect = OnOlderCPUs
		if !always {
			x.result.add(fault)
		}
	}
	main := &Object{Name: path.Base(step.Name), Path: step.Entry.Path, Entry: step.Entry, ELF: binary}
	x.result.Objects = []*Object{main}
	switch {
	case binary.Damage != "":
		x.fail(finding.InvalidProgram, chain, "", "%s is damaged: %s", step.Entry.Path, binary.Damage)
	case binary.Interpreter != "":
		x.execLoader(main, chain)
	case binary.IsSharedObject() && binary.Libc == nil:
		x.fail(finding.InvalidProgram, chain, "", "%s is a shared library, not a program", it)
	}
}

func (x execution) execLoader(main *Object, chain []string) {
	name := cmp.Or(x.Env.Interpreter, main.ELF.Interpreter)
	loaderChain := append(slices.Clip(chain), name)
	step, ok := x.openExecutable(x.Env.Abs(name), loaderChain)
	if !ok {
		x.explainMissingLoader(name)
		return
	}
	switch loader := step.Info.ELF; {
	case loader == nil:
		x.fail(finding.InvalidProgram, loaderChain, "", "its loader %s is not an ELF file", name)
	case loader.Damage != "":
		x.fail(finding.InvalidProgram, loaderChain, "", "its loader %s is damaged: %s", name, loader.Damage)
	case loader.Target != main.ELF.Target:
		x.fail(finding.WrongArchitecture, loaderChain, "", "its loader %s is built for %s, not %s", name, loader.Target, main.ELF.Target)
	case x.kernelOnly:
	case loader.Libc == nil || loader.Libc.Kind == program.GlibcLibrary:
		x.result.add(Fault{
			Rule: finding.NotInspected, Effect: Unseen, Chain: loaderChain, Fix: "run the program once to be sure",
			Problem: fmt.Sprintf("its loader %s is neither glibc's nor musl's", name),
		})
	default:
		x.link(main, &Object{
			Name:     name,
			Path:     name,
			Entry:    step.Entry,
			ELF:      loader,
			Parent:   main,
			FoundBy:  "named by the program",
			IsLoader: true,
		}, chain)
	}
}

// explainMissingLoader says so when a program was built for the other libc.
func (x execution) explainMissingLoader(name string) {
	last := &x.result.Faults[len(x.result.Faults)-1]
	if last.Rule != finding.MissingInterpreter {
		return
	}
	last.Problem = "its loader " + last.Problem
	wants, has, pattern := "glibc", "musl", "/lib/ld-musl-*"
	if strings.Contains(name, "musl") {
		wants, has, pattern = has, wants, "/lib*/ld-linux*"
	}
	if others := x.Root.Glob(pattern); len(others) > 0 {
		last.Evidence = append(last.Evidence, fmt.Sprintf("the program is built for %s, and %s is %s's loader", wants, others[0], has))
	}
	last.Evidence = append(last.Evidence, `the kernel reports this as "no such file or directory", though the program is there`)
}
