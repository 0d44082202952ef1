package program

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"
)

// Target is the kind of machine that an ELF file is built for.
type Target struct {
	Machine elf.Machine
	Class   elf.Class
	Data    elf.Data
}

var targets = map[string]Target{
	"386":      {elf.EM_386, elf.ELFCLASS32, elf.ELFDATA2LSB},
	"amd64":    {elf.EM_X86_64, elf.ELFCLASS64, elf.ELFDATA2LSB},
	"arm":      {elf.EM_ARM, elf.ELFCLASS32, elf.ELFDATA2LSB},
	"arm64":    {elf.EM_AARCH64, elf.ELFCLASS64, elf.ELFDATA2LSB},
	"loong64":  {elf.EM_LOONGARCH, elf.ELFCLASS64, elf.ELFDATA2LSB},
	"mips64le": {elf.EM_MIPS, elf.ELFCLASS64, elf.ELFDATA2LSB},
	"ppc64":    {elf.EM_PPC64, elf.ELFCLASS64, elf.ELFDATA2MSB},
	"ppc64le":  {elf.EM_PPC64, elf.ELFCLASS64, elf.ELFDATA2LSB},
	"riscv64":  {elf.EM_RISCV, elf.ELFCLASS64, elf.ELFDATA2LSB},
	"s390x":    {elf.EM_S390, elf.ELFCLASS64, elf.ELFDATA2MSB},
}

// TargetOf returns the target of an OCI architecture name such as "arm64".
func TargetOf(architecture string) (Target, bool) {
	t, ok := targets[architecture]
	return t, ok
}

// String returns the OCI architecture name, where there is one.
func (t Target) String() string {
	for name, known := range targets {
		if t == known {
			return name
		}
	}
	bits := 64
	if t.Class == elf.ELFCLASS32 {
		bits = 32
	}
	return fmt.Sprintf("%d-bit %s", bits, strings.ToLower(strings.TrimPrefix(t.Machine.String(), "EM_")))
}

// ByteOrder returns the target's byte order.
func (t Target) ByteOrder() binary.ByteOrder {
	if t.Data == elf.ELFDATA2MSB {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// relocationTypes are the two types that bind a symbol in a special way.
type relocationTypes struct{ jumpSlot, copy uint32 }

var relocationsByMachine = map[elf.Machine]relocationTypes{
	elf.EM_386:       {uint32(elf.R_386_JMP_SLOT), uint32(elf.R_386_COPY)},
	elf.EM_X86_64:    {uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_X86_64_COPY)},
	elf.EM_ARM:       {uint32(elf.R_ARM_JUMP_SLOT), uint32(elf.R_ARM_COPY)},
	elf.EM_AARCH64:   {uint32(elf.R_AARCH64_JUMP_SLOT), uint32(elf.R_AARCH64_COPY)},
	elf.EM_LOONGARCH: {uint32(elf.R_LARCH_JUMP_SLOT), uint32(elf.R_LARCH_COPY)},
	elf.EM_PPC64:     {uint32(elf.R_PPC64_JMP_SLOT), uint32(elf.R_PPC64_COPY)},
	elf.EM_RISCV:     {uint32(elf.R_RISCV_JUMP_SLOT), uint32(elf.R_RISCV_COPY)},
	elf.EM_S390:      {uint32(elf.R_390_JMP_SLOT), uint32(elf.R_390_COPY)},
}
