package verify

import (
	"path"
	"regexp"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/platforms"
)

var (
	shells = []string{"/bin/sh", "/bin/bash", "/bin/busybox", "/busybox/sh", "/Windows/System32/cmd.exe"}
	loader = regexp.MustCompile(
		`^(/usr)?/lib(32|64)?/([^/]+-linux-[^/]+/)?(ld-linux[^/]*|ld-musl-[^/]*|ld64|ld|ld-[\d.]+)\.so[.\d]*$`)
	// passive matches libraries, modules and firmware. They are not started as programs, and are often built for
	// another architecture.
	passive = regexp.MustCompile(`\.(so(\.[\d.]+)?|ko|o|fw|bin|elf|dll|efi|node)$|/firmware/`)
)

func isMachineCode(f rootfs.File) bool { return f.Code != nil && f.Code.Format != rootfs.Script }

func isExecutable(f rootfs.File) bool {
	if !isMachineCode(f) || passive.MatchString(f.Path) {
		return false
	}
	return f.Code.Format == "ELF" && f.Mode&0o111 != 0 || strings.EqualFold(path.Ext(f.Path), ".exe")
}

// CheckMachine refuses an image whose shell or loader is built for another architecture than p. It also refuses an
// image that has executables, but none for p. Other foreign files are allowed.
func (in Inside) CheckMachine(p platforms.Platform) error {
	for _, name := range shells {
		shell, ok, err := in.Stat(name)
		if err != nil {
			return Mismatchf("%v", err)
		}
		if ok && isMachineCode(shell) && !shell.Code.Fits(p) {
			return Mismatchf("its shell %s is %s code", name, shell.Code)
		}
	}
	var loaders, executables codeTally
	for f := range in.Files("/") {
		if in.isDeclared(f) {
			continue
		}
		if isMachineCode(f) && loader.MatchString(f.Path) {
			loaders.count(f, p)
		} else if isExecutable(f) {
			executables.count(f, p)
		}
	}
	if f, foreign := loaders.allForeign(); foreign {
		return Mismatchf("its loader %s is %s code", f.Path, f.Code)
	}
	if f, foreign := executables.allForeign(); foreign {
		return Mismatchf("none of its executables is for %s: %s is %s code", p, f.Path, f.Code)
	}
	return nil
}

type codeTally struct {
	native  bool
	foreign *rootfs.File
}

func (c *codeTally) count(f rootfs.File, p platforms.Platform) {
	if f.Code.Fits(p) {
		c.native = true
	} else if c.foreign == nil {
		c.foreign = &f
	}
}

func (c *codeTally) allForeign() (*rootfs.File, bool) {
	return c.foreign, c.foreign != nil && !c.native
}

// MachineCode describes one piece of machine code that the image holds, or may hold. It returns "" only if the image
// certainly holds none.
func (in Inside) MachineCode() string {
	if in.Partial {
		return "layers that cannot be read"
	}
	for f := range in.Files("/") {
		if isMachineCode(f) {
			return f.Code.String() + " code, such as " + f.Path
		}
	}
	return ""
}
