package universal_test

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"fmt"
	"io"
	"testing"

	"github.com/viaduct-build/viaduct/internal/artifact/universal"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func slice(content []byte) universal.Slice {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return universal.Slice{Size: int64(len(content)), Open: open}
}

func program(cpu macho.Cpu, size int) []byte {
	header := macho.FileHeader{Magic: macho.Magic64, Cpu: cpu, SubCpu: 3, Type: macho.TypeExec}
	content := Must(binary.Append(nil, binary.LittleEndian, header))
	return append(content, bytes.Repeat([]byte{byte(cpu)}, size)...)
}

func TestEachSliceIsAlignedAndUnchanged(t *testing.T) {
	programs := [][]byte{program(macho.CpuAmd64, 20_000), program(macho.CpuArm64, 100)}
	var joined bytes.Buffer
	Check(t, universal.Write(&joined, slice(programs[0]), slice(programs[1])))
	fat := Must(macho.NewFatFile(bytes.NewReader(joined.Bytes())))
	Equal(t, "slices", len(fat.Arches), 2)
	for i, arch := range fat.Arches {
		Equal(t, "its CPU", arch.Cpu, arch.File.Cpu)
		Equal(t, "its offset in a page", arch.Offset%(1<<14), 0)
		Equal(t, "its bytes", bytes.Equal(joined.Bytes()[arch.Offset:][:arch.Size], programs[i]), true)
	}
	Contains(t, fmt.Sprint(universal.Write(io.Discard, slice([]byte(ELF("amd64", ""))))), "only Mach-O programs")
}
