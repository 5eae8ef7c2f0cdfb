package testenv

import (
	"archive/tar"
	"bytes"
	"cmp"
	"debug/elf"
	"debug/pe"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Entry is a file in a layer. A name that ends in "/" is a folder, and one with a Link is a symlink.
type Entry struct {
	Name, Content, Link string
	Mode                int64 // default 0755
	UID                 int
}

// Layer makes a layer in Docker's format.
func Layer(entries ...Entry) v1.Layer {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		h := &tar.Header{
			Name:     e.Name,
			Mode:     cmp.Or(e.Mode, 0o755),
			Uid:      e.UID,
			Gid:      e.UID,
			Linkname: e.Link,
			Size:     int64(len(e.Content)),
		}
		if e.Link != "" {
			h.Typeflag = tar.TypeSymlink
		}
		Must(0, w.WriteHeader(h))
		Must(io.WriteString(w, e.Content))
	}
	Must(0, w.Close())
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return Must(tarball.LayerFromOpener(open))
}

// Image makes an image in Docker's format, labelled as a platform such as linux/arm/v6 or windows/amd64:10.0.1.2.
func Image(platform string, entries ...Entry) v1.Image {
	p := Must(v1.ParsePlatform(platform))
	img := Must(mutate.AppendLayers(empty.Image, Layer(entries...)))
	config := Must(img.ConfigFile()).DeepCopy()
	config.OS = p.OS
	config.Architecture = p.Architecture
	config.Variant = p.Variant
	config.OSVersion = p.OSVersion
	return Must(mutate.ConfigFile(img, config))
}

// Starting returns img with an entrypoint.
func Starting(img v1.Image, entrypoint ...string) v1.Image {
	return Must(mutate.Config(img, v1.Config{Entrypoint: entrypoint}))
}

// Shell makes a small honest base, with a shell of its architecture.
func Shell(platform string, more ...Entry) v1.Image {
	arch := Must(v1.ParsePlatform(platform)).Architecture
	shell := Entry{Name: "bin/sh", Content: ELF(arch, "")}
	return Image(platform, append([]Entry{shell}, more...)...)
}

// Index lists images under the platforms that their configs give.
func Index(images ...v1.Image) v1.ImageIndex {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, img := range images {
		index = Listing(index, Must(img.ConfigFile()).Platform().String(), img)
	}
	return index
}

// Listing adds an entry to an index, under any platform, or under none for "".
func Listing(index v1.ImageIndex, platform string, child mutate.Appendable) v1.ImageIndex {
	add := mutate.IndexAddendum{Add: child}
	if platform != "" {
		add.Platform = Must(v1.ParsePlatform(platform))
	}
	return mutate.AppendManifests(index, add)
}

// ELF returns the start of a program for amd64, arm64, s390x, arm or 386.
func ELF(arch, loader string) string {
	machines := map[string]elf.Machine{
		"amd64": elf.EM_X86_64,
		"arm64": elf.EM_AARCH64,
		"s390x": elf.EM_S390,
		"arm":   elf.EM_ARM,
		"386":   elf.EM_386,
	}
	machine := uint16(machines[arch])
	var order binary.ByteOrder = binary.LittleEndian
	ident := [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1}
	if arch == "s390x" {
		order = binary.BigEndian
		ident[elf.EI_DATA] = byte(elf.ELFDATA2MSB)
	}
	size := len(loader) + 1
	kind := uint32(elf.PT_LOAD)
	if loader != "" {
		kind = uint32(elf.PT_INTERP)
	}
	var out bytes.Buffer
	if arch == "arm" || arch == "386" {
		ident[elf.EI_CLASS] = byte(elf.ELFCLASS32)
		header := elf.Header32{Ident: ident, Type: 2, Machine: machine, Phoff: 52, Phentsize: 32, Phnum: 1}
		Must(0, binary.Write(&out, order, header))
		Must(0, binary.Write(&out, order, elf.Prog32{Type: kind, Off: 52 + 32, Filesz: uint32(size)}))
	} else {
		header := elf.Header64{Ident: ident, Type: 2, Machine: machine, Phoff: 64, Phentsize: 56, Phnum: 1}
		Must(0, binary.Write(&out, order, header))
		Must(0, binary.Write(&out, order, elf.Prog64{Type: kind, Off: 64 + 56, Filesz: uint64(size)}))
	}
	return out.String() + loader + "\x00"
}

// PE returns the start of a Windows program for amd64 or arm64.
func PE(arch string) string {
	machine := map[string]uint16{"amd64": pe.IMAGE_FILE_MACHINE_AMD64, "arm64": pe.IMAGE_FILE_MACHINE_ARM64}[arch]
	dosHeader := "MZ" + strings.Repeat("\x00", 58) + "\x40\x00\x00\x00" // which ends with its own length
	const signature = "PE\x00\x00"
	return string(binary.LittleEndian.AppendUint16([]byte(dosHeader+signature), machine))
}

// Unpacked is an entry that was read from a layer.
type Unpacked struct {
	*tar.Header
	Content string
}

// Contents returns the entries of an image's layers, later ones over earlier.
func Contents(t testing.TB, img v1.Image) map[string]Unpacked {
	t.Helper()
	entries := map[string]Unpacked{}
	for _, layer := range Must(img.Layers()) {
		stream := Must(layer.Uncompressed())
		archive := tar.NewReader(stream)
		for {
			h, err := archive.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			Check(t, err)
			entries[h.Name] = Unpacked{Header: h, Content: string(Must(io.ReadAll(archive)))}
		}
		Check(t, stream.Close())
	}
	return entries
}
