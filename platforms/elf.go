package platforms

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
)

type elfMachine struct {
	machine elf.Machine
	bits    int
	little  bool
}

var elfMachines = map[elfMachine]string{
	{elf.EM_386, 32, true}:       "386",
	{elf.EM_X86_64, 64, true}:    "amd64",
	{elf.EM_ARM, 32, true}:       "arm",
	{elf.EM_AARCH64, 64, true}:   "arm64",
	{elf.EM_LOONGARCH, 64, true}: "loong64",
	{elf.EM_MIPS, 32, false}:     "mips",
	{elf.EM_MIPS, 32, true}:      "mipsle",
	{elf.EM_MIPS, 64, false}:     "mips64",
	{elf.EM_MIPS, 64, true}:      "mips64le",
	{elf.EM_PPC64, 64, false}:    "ppc64",
	{elf.EM_PPC64, 64, true}:     "ppc64le",
	{elf.EM_RISCV, 64, true}:     "riscv64",
	{elf.EM_S390, 64, false}:     "s390x",
}

var elfSystems = map[elf.OSABI]string{
	elf.ELFOSABI_FREEBSD: "freebsd",
	elf.ELFOSABI_NETBSD:  "netbsd",
	elf.ELFOSABI_OPENBSD: "openbsd",
}

// A program of any platform may load code for these.
var coprocessors = []elf.Machine{elf.EM_BPF, elf.EM_CUDA, elf.EM_AMDGPU}

func identifyELF(head []byte) (Code, bool) {
	m := elfMachine{bits: 32, little: elf.Data(head[elf.EI_DATA]) == elf.ELFDATA2LSB}
	var order binary.ByteOrder = binary.BigEndian
	if m.little {
		order = binary.LittleEndian
	}
	var h elf.Header64
	if _, err := binary.Decode(head, order, &h); err != nil {
		return Code{}, false
	}
	if elf.Class(head[elf.EI_CLASS]) == elf.ELFCLASS64 {
		m.bits = 64
	} else {
		var h32 elf.Header32
		_, _ = binary.Decode(head, order, &h32) // shorter than the header just read
		h.Phoff = uint64(h32.Phoff)
		h.Phentsize = h32.Phentsize
		h.Phnum = h32.Phnum
	}
	m.machine = elf.Machine(h.Machine)

	code := Code{Format: "ELF", Arch: elfMachines[m], OS: elfSystems[elf.OSABI(head[elf.EI_OSABI])]}
	isLinked := elf.Type(h.Type) == elf.ET_EXEC || elf.Type(h.Type) == elf.ET_DYN
	code.Indirect = !isLinked || slices.Contains(coprocessors, m.machine)
	if code.Arch == "" {
		code.Arch = fmt.Sprintf("%d-bit %s", m.bits, m.machine)
	}
	for i := range uint64(min(h.Phnum, 64)) {
		prog := programHeader(window(head, h.Phoff+i*uint64(h.Phentsize), uint64(h.Phentsize)), order, m.bits)
		if elf.ProgType(prog.Type) == elf.PT_INTERP {
			code.Loader = string(bytes.TrimRight(window(head, prog.Off, prog.Filesz), "\x00"))
			break
		}
	}
	return code, true
}

// programHeader returns a null entry where data is too short for one.
func programHeader(data []byte, order binary.ByteOrder, bits int) elf.Prog64 {
	var prog elf.Prog64
	if bits == 64 {
		_, _ = binary.Decode(data, order, &prog)
		return prog
	}
	var prog32 elf.Prog32
	_, _ = binary.Decode(data, order, &prog32)
	return elf.Prog64{Type: prog32.Type, Off: uint64(prog32.Off), Filesz: uint64(prog32.Filesz)}
}
