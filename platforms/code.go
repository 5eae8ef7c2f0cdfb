package platforms

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"debug/plan9obj"
	"encoding/binary"
	"strings"
)

// HeaderSize is how much of a file's start Identify needs.
const HeaderSize = 8192

// Code describes the machine code in a file.
type Code struct {
	Format string // ELF, PE, Mach-O, XCOFF, Plan 9 or wasm
	Arch   string // a GOARCH, or the format's own name for a machine that Go lacks
	OS     string `json:",omitempty"` // set where an ELF header names a system other than Linux
	Loader string `json:",omitempty"` // the dynamic loader that an ELF program asks for
}

func (c Code) String() string { return strings.TrimSpace(c.OS + " " + c.Arch + " " + c.Format) }

// Fits reports whether c is code for p. Headers do not tell variants apart.
func (c Code) Fits(p Platform) bool {
	format := "ELF"
	switch p.OS {
	case "windows":
		format = "PE"
	case "darwin", "ios":
		format = "Mach-O"
	case "aix":
		format = "XCOFF"
	case "plan9":
		format = "Plan 9"
	case "js", "wasip1":
		format = "wasm"
	}
	return c.Format == format && c.Arch == p.Arch && (c.OS == "" || c.OS == p.OS)
}

// Identify reads the first HeaderSize bytes of a file, and reports false when
// the file is no machine code. Unlike debug/elf, it works on a stream.
func Identify(head []byte) (Code, bool) {
	if len(head) < 8 {
		return Code{}, false
	}
	magic := binary.BigEndian.Uint32(head)
	switch {
	case bytes.HasPrefix(head, []byte(elf.ELFMAG)):
		return identifyELF(head)
	case bytes.HasPrefix(head, []byte("MZ")):
		return identifyPE(head)
	case bytes.HasPrefix(head, []byte("\x00asm")):
		return Code{Format: "wasm", Arch: "wasm"}, true
	case binary.LittleEndian.Uint32(head) == macho.Magic64:
		cpu := macho.Cpu(binary.LittleEndian.Uint32(head[4:]))
		return Code{Format: "Mach-O", Arch: strings.ToLower(strings.TrimPrefix(cpu.String(), "Cpu"))}, true
	case magic>>16 == 0x01f7:
		return Code{Format: "XCOFF", Arch: "ppc64"}, true
	case plan9Machines[magic] != "":
		return Code{Format: "Plan 9", Arch: plan9Machines[magic]}, true
	}
	return Code{}, false
}

var plan9Machines = map[uint32]string{plan9obj.Magic386: "386", plan9obj.MagicAMD64: "amd64", plan9obj.MagicARM: "arm"}

var peMachines = map[uint16]string{
	pe.IMAGE_FILE_MACHINE_I386:  "386",
	pe.IMAGE_FILE_MACHINE_AMD64: "amd64",
	pe.IMAGE_FILE_MACHINE_ARMNT: "arm",
	pe.IMAGE_FILE_MACHINE_ARM64: "arm64",
}

func identifyPE(head []byte) (Code, bool) {
	const offsetField = 0x3c
	field := window(head, offsetField, 4)
	if field == nil {
		return Code{}, false
	}
	header := window(head, uint64(binary.LittleEndian.Uint32(field)), 6)
	if !bytes.HasPrefix(header, []byte("PE\x00\x00")) {
		return Code{}, false
	}
	if arch, ok := peMachines[binary.LittleEndian.Uint16(header[4:])]; ok {
		return Code{Format: "PE", Arch: arch}, true
	}
	return Code{Format: "PE", Arch: "unknown"}, true
}

// window returns size bytes at offset, or nil where head does not hold them.
func window(head []byte, offset, size uint64) []byte {
	if n := uint64(len(head)); offset > n || size > n-offset {
		return nil
	}
	return head[offset : offset+size]
}
