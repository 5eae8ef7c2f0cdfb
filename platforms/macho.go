package platforms

import (
	"debug/macho"
	"encoding/binary"
	"strings"
)

func machOArch(cpu uint32) string {
	return strings.ToLower(strings.TrimPrefix(macho.Cpu(cpu).String(), "Cpu"))
}

func identifyMachO(head []byte) Code {
	const typeField = 12
	kind := window(head, typeField, 4)
	isObject := kind != nil && macho.Type(binary.LittleEndian.Uint32(kind)) == macho.TypeObj
	return Code{Format: "Mach-O", Arch: machOArch(binary.LittleEndian.Uint32(head[4:])), Indirect: isObject}
}

func identifyUniversal(head []byte) (Code, bool) {
	// A Java class has the same magic number, and then its version, which is at least 45.
	const mostMachines, headerSize, entrySize = 16, 8, 20
	count := uint64(binary.BigEndian.Uint32(head[4:]))
	if count == 0 || count > mostMachines {
		return Code{}, false
	}
	var archs []string
	for i := range count {
		entry := window(head, headerSize+i*entrySize, entrySize)
		if entry == nil {
			return Code{}, false
		}
		archs = append(archs, machOArch(binary.BigEndian.Uint32(entry)))
	}
	return Code{Format: "Mach-O", Arch: strings.Join(archs, "+")}, true
}
