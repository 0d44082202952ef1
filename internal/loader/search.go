package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/program"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// search is the hunt for one library.
type search struct {
	*process
	name      string
	by        *Object
	isPreload bool

	found *Object
	fault *Fault
	// crashes is set if the loader does not refuse the faulty file, but maps it and dies.
	crashes bool
	// places and remarks are the evidence if it is not found.
	places  []string
	remarks []string
	// cachedAs is where ld.so.cache led in vain.
	cachedAs string
}

// outcome is the result of trying one path.
type outcome uint8

const (
	absent outcome = iota
	// looping is ELOOP, which neither loader treats like a missing file.
	looping
	settled
)

func (s *search) lookedIn(place string) {
	if !slices.Contains(s.places, place) {
		s.places = append(s.places, place)
	}
}

func (s *search) remark(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.remarks, text) {
		s.remarks = append(s.remarks, text)
	}
}

// isGuardedPreload is true where glibc searches for a privileged program's preload.
func (s *search) isGuardedPreload() bool {
	return s.isPreload && s.secure && !strings.Contains(s.name, "/")
}

func (s *search) try(candidate, foundBy string) outcome {
	user := s.Env.User
	entry, err := s.Root.Resolve(s.Env.Abs(candidate), user)
	var info *program.Info
	switch {
	case errors.Is(err, rootfs.ErrLoop):
		s.remark("%s is a link that leads in a circle", candidate)
		return looping
	case errors.Is(err, rootfs.ErrDenied) || err == nil && !user.CanRead(entry.File):
		if s.Root.Exists(s.Env.Abs(candidate)) {
			s.remark("user %d may not read %s", user.UID, candidate)
		}
		return absent
	case rootfs.IsAbsent(err):
		isCandidate := func(link rootfs.Entry) bool { return path.Base(link.Path) == path.Base(candidate) }
		if n := len(entry.Via); slices.ContainsFunc(entry.Via, isCandidate) {
			s.remark("%s is a link to %s, which does not exist", entry.Via[n-1].Path, entry.Via[n-1].Link)
		}
		return absent
	case err == nil && !entry.Mode.IsRegular():
		return s.refuse(candidate, "it is not a regular file")
	case err == nil && s.isGuardedPreload() && entry.Mode&fs.ModeSetuid == 0:
		s.remark("%s was passed over: a privileged program preloads only setuid libraries", candidate)
		return absent
	case err == nil:
		info, err = entry.Program()
	}
	if err != nil {
		s.fault = &Fault{
			Rule:    finding.NotInspected,
			Effect:  Unseen,
			Problem: fmt.Sprintf("%s cannot be read: %v", candidate, err),
			Fix:     "run kubeneeds as root",
		}
		return settled
	}
	passOver, problem := s.rules.judge(info)
	switch {
	case passOver:
		s.remark("%s was passed over: %s", candidate, problem)
		return absent
	case problem != "":
		// Sound program headers are all that a loader checks before it maps a file.
		s.crashes = info.ELF != nil && problem == info.ELF.Damage && len(info.ELF.Memory(nil, 0).Segments) > 0
		return s.refuse(candidate, problem)
	}
	s.found = &Object{Name: s.name, Path: s.Env.Abs(candidate), Entry: entry, ELF: info.ELF, Parent: s.by, FoundBy: foundBy}
	return settled
}

func (s *search) refuse(candidate, problem string) outcome {
	s.fault = &Fault{
		Rule: finding.InvalidLibrary, Missing: s.name, Problem: fmt.Sprintf("library %s cannot be loaded: %s", candidate, problem),
		Evidence: []string{"the loader stops at this file, even if a good copy comes later in its search"},
		Fix:      "replace or remove " + candidate,
	}
	return settled
}

func (s *search) notFound() *Fault {
	fault := &Fault{
		Rule: finding.MissingLibrary, Missing: s.name, Chain: append(s.chain(s.by), s.name),
		Problem: s.name + " is not " + s.Env.Where,
	}
	hints, fix, elsewhere := s.nearMisses()
	if elsewhere || len(s.remarks) > 0 {
		fault.Problem = s.name + " is not where the loader can use it"
	}
	fault.Evidence, fault.Fix = slices.Concat(s.remarks, hints), fix
	if s.cachedAs != "" {
		fault.Evidence = append(fault.Evidence, "ld.so.cache still lists it as "+s.cachedAs)
	}
	if len(s.places) > 0 {
		fault.Evidence = append(fault.Evidence, "searched: "+strings.Join(s.places, ", "))
	}
	return fault
}

// unloadable gives the reasons that all loaders share for refusing a file.
func unloadable(info *program.Info) string {
	switch {
	case info.Format == program.Empty:
		return "it is empty"
	case info.ELF == nil:
		return "it is not an ELF file"
	case info.ELF.Damage != "":
		return info.ELF.Damage
	case !info.ELF.Dynamic:
		return "it has no dynamic section"
	}
	return ""
}

// dirOf is like path.Dir, but leaves ".." alone.
func dirOf(name string) string { return name[:max(1, strings.LastIndexByte(name, '/'))] }
