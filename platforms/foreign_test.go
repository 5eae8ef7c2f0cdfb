package platforms_test

import (
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

func elfOf(kind elf.Type, machine elf.Machine) string {
	head := []byte(ELF("amd64", ""))
	binary.LittleEndian.PutUint16(head[16:], uint16(kind))
	binary.LittleEndian.PutUint16(head[18:], uint16(machine))
	return string(head)
}

func peWith(optional any) string {
	const restOfFileHeader = 18
	head := append([]byte(PE("amd64")), make([]byte, restOfFileHeader)...)
	return string(Must(binary.Append(head, binary.LittleEndian, optional)))
}

func universal(cpus ...macho.Cpu) string {
	head := Must(binary.Append(nil, binary.BigEndian, []uint32{macho.MagicFat, uint32(len(cpus))}))
	for _, cpu := range cpus {
		head = Must(binary.Append(head, binary.BigEndian, macho.FatArchHeader{Cpu: cpu}))
	}
	return string(head)
}

func TestIsForeign(t *testing.T) {
	var dotNet [16]pe.DataDirectory
	dotNet[pe.IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].Size = 72
	both := universal(macho.CpuAmd64, macho.CpuArm64)
	for _, c := range []struct {
		name, content, platform string
		want                    bool
	}{
		{name: "native", content: ELF("arm64", ""), platform: "linux/arm64"},
		{name: "another machine", content: ELF("amd64", ""), platform: "linux/arm64", want: true},
		{name: "another system", content: ELF("arm64", ""), platform: "darwin/arm64", want: true},
		{name: "a shared library", content: elfOf(elf.ET_DYN, elf.EM_X86_64), platform: "linux/arm64", want: true},
		{name: "a machine Go lacks", content: elfOf(elf.ET_EXEC, elf.EM_SPARCV9), platform: "linux/arm64", want: true},
		{name: "386 on amd64", content: ELF("386", ""), platform: "linux/amd64/v3"},
		{name: "386 on arm64", content: ELF("386", ""), platform: "linux/arm64", want: true},
		{name: "arm on arm64", content: ELF("arm", ""), platform: "linux/arm64"},
		{name: "arm64 on arm", content: ELF("arm64", ""), platform: "linux/arm", want: true},
		{name: "an object file", content: elfOf(elf.ET_REL, elf.EM_X86_64), platform: "linux/arm64"},
		{name: "eBPF", content: elfOf(elf.ET_REL, elf.EM_BPF), platform: "linux/arm64"},
		{name: "GPU code", content: elfOf(elf.ET_EXEC, elf.EM_CUDA), platform: "linux/arm64"},
		{name: "WebAssembly", content: "\x00asm\x01\x00\x00\x00", platform: "linux/arm64"},
		{name: "a script", content: "#!/bin/sh\ntrue\n", platform: "windows/amd64"},
		{name: "data like XCOFF", content: "\x01\xf7 and more", platform: "linux/arm64"},
		{
			name: "a Windows program", content: peWith(pe.OptionalHeader64{Magic: 0x20b}),
			platform: "linux/amd64", want: true,
		},
		{name: ".NET", content: peWith(pe.OptionalHeader32{DataDirectory: dotNet}), platform: "linux/arm64"},
		{name: "EFI", content: peWith(pe.OptionalHeader64{Magic: 0x20b, Subsystem: 10}), platform: "linux/arm"},
		{name: "universal", content: both, platform: "darwin/arm64"},
		{name: "universal, on Linux", content: both, platform: "linux/arm64", want: true},
		{
			name: "universal, but not us", content: universal(macho.Cpu386, macho.CpuAmd64),
			platform: "darwin/arm64", want: true,
		},
		{name: "a Java class", content: "\xca\xfe\xba\xbe\x00\x00\x00\x34" + both + both, platform: "linux/arm64"},
	} {
		code, _ := platforms.Identify([]byte(c.content))
		Equal(t, c.name, code.IsForeign(Must(platforms.Parse(c.platform))), c.want)
	}
}

func TestCodeForAnotherSystemDoesNotFit(t *testing.T) {
	code := platforms.Code{Format: "ELF", Arch: "amd64", OS: "freebsd"}
	Equal(t, "it fits FreeBSD", code.Fits(platforms.Platform{OS: "freebsd", Arch: "amd64"}), true)
	Equal(t, "it fits Linux", code.Fits(platforms.Platform{OS: "linux", Arch: "amd64"}), false)
}
