// Package gobin reads a stripped Go program: what it is, which functions it
// holds, and which programs it starts. It needs Go 1.18 or later, and reads
// machine code for amd64 and arm64.
package gobin

import (
	"bytes"
	"debug/elf"
	"errors"
	"hash/maphash"
	"io"
	"slices"

	"github.com/kubeneeds/kubeneeds/internal/program"
)

// Binary is the summary of a Go program.
type Binary struct {
	GoVersion string
	// Main is the import path of package main.
	Main string
	// Versions are the versions that were stamped in when it was linked.
	Versions []string
	// Modules holds the version of each dependency.
	Modules map[string]string
	// CPULevel is the x86-64 level (2 to 4) that GOAMD64 demands, or 0.
	CPULevel int

	// Runs lists the programs that it starts or looks up, by name.
	Runs []Run
	// Unresolved names the function of each call site whose program is chosen
	// at run time.
	Unresolved []string
	// Unread says why the machine code was not read, if it was not.
	Unread string

	// names holds the hashes of its functions' and packages' names, sorted.
	names         []uint64
	moduleVersion string
}

// Version returns the best guess at the program's version, or "".
func (b *Binary) Version() string {
	if len(b.Versions) > 0 {
		return b.Versions[0]
	}
	return b.moduleVersion
}

// Run is one place where a program's name is given.
type Run struct {
	Program  string
	Function string
}

var nameSeed = maphash.MakeSeed()

// Has reports whether the program holds a function, such as "os/exec.Command",
// or any function of a package, such as "os/exec". Inlined functions count.
func (b *Binary) Has(name string) bool {
	_, found := slices.BinarySearch(b.names, maphash.String(nameSeed, name))
	return found
}

// PackageOf returns the import path in a function's name.
func PackageOf(function string) string { return function[:packageLength([]byte(function))] }

func packageLength(function []byte) int {
	if generic := bytes.IndexByte(function, '['); generic >= 0 {
		function = function[:generic]
	}
	slash := bytes.LastIndexByte(function, '/') + 1
	return slash + max(0, bytes.IndexByte(function[slash:], '.'))
}

// unvendored drops the prefix that GOPATH builds give to vendored packages.
func unvendored(name []byte) []byte {
	if _, after, ok := bytes.Cut(name, []byte("/vendor/")); ok {
		return after
	}
	return name
}

// Read summarises the ELF file e. It returns nil if that is not a Go program.
func Read(e *program.ELF, r io.ReaderAt, size int64) (*Binary, error) { return read(e, r, size, true) }

// Identify is like [Read], but leaves the machine code unread.
func Identify(e *program.ELF, r io.ReaderAt, size int64) (*Binary, error) {
	return read(e, r, size, false)
}

// Versions returns the versions stamped into a Go program, reading little else.
func Versions(e *program.ELF, r io.ReaderAt, size int64) []string {
	image, err := newImage(e, r, size)
	if e.Damage != "" || err != nil {
		return nil
	}
	b := image.readBuildInfo()
	if b == nil {
		return nil
	}
	if len(b.Versions) == 0 && (image.findModule() != nil || image.relocate() == nil) {
		b.Versions = image.stampedVersions()
	}
	return append(b.Versions, b.Modules["k8s.io/kubernetes"])
}

func read(e *program.ELF, r io.ReaderAt, size int64, withCode bool) (*Binary, error) {
	const smallerThanTheRuntime = 256 << 10
	if e.Damage != "" || e.IsSharedObject() || size < smallerThanTheRuntime {
		return nil, nil
	}
	image, err := newImage(e, r, size)
	if err != nil {
		return nil, err
	}
	b := image.readBuildInfo()
	if b == nil {
		return nil, nil
	}
	table, err := image.readFunctionTable()
	if err == nil {
		b.names = hashNames(table.names)
		b.Versions = append(b.Versions, image.stampedVersions()...)
	}
	if err == nil && withCode {
		err = b.readCode(image, table, e.Target.Machine)
	}
	if errors.Is(err, errNoFunctionTable) || errors.Is(err, program.ErrUnmapped) {
		b.Unread = "its function table was not found; it may be packed, or older than Go 1.18"
		err = nil
	}
	return b, err
}

func (b *Binary) readCode(image *image, table *functionTable, machine elf.Machine) error {
	var arch architecture
	switch machine {
	case elf.EM_X86_64:
		arch = amd64{}
	case elf.EM_AARCH64:
		arch = arm64{}
	default:
		b.Unread = "machine code is read only for amd64 and arm64"
		return nil
	}
	if !b.Has("syscall.forkExec") && !b.Has("syscall.Exec") {
		return nil
	}
	a := newAnalysis(image, table, arch, b.Has(executorCommand))
	err := a.run()
	b.Runs, b.Unresolved = a.results()
	return err
}

func hashNames(table []byte) []uint64 {
	hashes := make([]uint64, 0, len(table)/48)
	var lastPackage []byte
	for name := range bytes.SplitSeq(table, []byte{0}) {
		name = unvendored(name)
		if len(name) == 0 {
			continue
		}
		hashes = append(hashes, maphash.Bytes(nameSeed, name))
		if importPath := name[:packageLength(name)]; !bytes.Equal(importPath, lastPackage) {
			hashes = append(hashes, maphash.Bytes(nameSeed, importPath))
			lastPackage = importPath
		}
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}
