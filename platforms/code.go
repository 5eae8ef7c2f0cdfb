package platforms

import (
	"bytes"
	"cmp"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"debug/plan9obj"
	"encoding/binary"
	"slices"
	"strings"
)

// HeaderSize is how much of a file's start Identify needs.
const HeaderSize = 8192

// Code describes the machine code in a file.
type Code struct {
	Format string // ELF, PE, Mach-O, XCOFF, Plan 9 or wasm
	Arch   string // a GOARCH, or the format's own name for a machine that Go lacks. A universal file has a+b
	OS     string `json:",omitempty"` // set where an ELF header names a system other than Linux
	Loader string `json:",omitempty"` // the dynamic loader that an ELF program asks for
	// Indirect marks code that no operating system runs directly: an object file, eBPF, GPU, .NET or EFI code.
	Indirect bool `json:",omitempty"`
}

func (c Code) String() string { return strings.TrimSpace(c.OS + " " + c.Arch + " " + c.Format) }

// Fits reports whether c is code for p. Headers do not tell variants apart.
func (c Code) Fits(p Platform) bool {
	if p.IsUniversal() {
		return !slices.ContainsFunc(p.Halves(), func(half Platform) bool { return !c.Fits(half) })
	}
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
	return c.Format == format && slices.Contains(strings.Split(c.Arch, "+"), p.Arch) && (c.OS == "" || c.OS == p.OS)
}

// Identify reads the first HeaderSize bytes of a file, and reports false if the file is not machine code. Unlike
// debug/elf, it needs no random access, so it works on a stream.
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
		return identifyMachO(head), true
	case magic == macho.MagicFat:
		return identifyUniversal(head)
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
	start := uint64(binary.LittleEndian.Uint32(field))
	header := window(head, start, 6)
	if !bytes.HasPrefix(header, []byte("PE\x00\x00")) {
		return Code{}, false
	}
	arch := cmp.Or(peMachines[binary.LittleEndian.Uint16(header[4:])], "unknown")
	const fileHeaderSize = 24 // with the signature
	optional := head[min(start+fileHeaderSize, uint64(len(head))):]
	return Code{Format: "PE", Arch: arch, Indirect: isDotNetOrEFI(optional)}, true
}

// isDotNetOrEFI reads a PE file's optional header. A .NET assembly says 386, and runs wherever .NET does.
func isDotNetOrEFI(optional []byte) bool {
	const magic64 = 0x20b
	var header pe.OptionalHeader32
	if _, err := binary.Decode(optional, binary.LittleEndian, &header); err != nil {
		return false
	}
	directories := header.DataDirectory
	if header.Magic == magic64 {
		var wide pe.OptionalHeader64
		_, _ = binary.Decode(optional, binary.LittleEndian, &wide) // a header that is cut short lists nothing
		directories = wide.DataDirectory
	}
	subsystem := header.Subsystem // at the same offset in the 32-bit and the 64-bit header
	isEFI := subsystem >= pe.IMAGE_SUBSYSTEM_EFI_APPLICATION && subsystem <= pe.IMAGE_SUBSYSTEM_EFI_ROM
	return isEFI || directories[pe.IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].Size > 0
}

// window returns size bytes at offset, or nil where head does not hold them.
func window(head []byte, offset, size uint64) []byte {
	if n := uint64(len(head)); offset > n || size > n-offset {
		return nil
	}
	return head[offset : offset+size]
}
