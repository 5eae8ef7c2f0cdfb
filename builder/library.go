package builder

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
	"github.com/viaduct-build/viaduct/platforms"
)

// IsLibrary reports whether the flags make a C library of the program. Its Binary then has a Header.
func (p Program) IsLibrary() bool { return p.buildMode() == "c-shared" || p.buildMode() == "c-archive" }

func (p Program) buildMode() (mode string) {
	for _, flag := range withValues(p.Flags, "buildmode") {
		if gotool.FlagName(flag) == "buildmode" {
			_, mode, _ = strings.Cut(flag, "=")
		}
	}
	return mode
}

// Extension returns what the program's file name ends in on a platform, such as ".exe" or ".so". It may be empty.
func (p Program) Extension(on platforms.Platform) string {
	switch {
	case on.Arch == "wasm":
		return ".wasm"
	case p.buildMode() == "c-archive":
		return ".a"
	case p.IsLibrary() && on.OS == "windows":
		return ".dll"
	case p.IsLibrary() && (on.OS == "darwin" || on.OS == "ios"):
		return ".dylib"
	case p.IsLibrary():
		return ".so"
	case on.OS == "windows":
		return ".exe"
	}
	return ""
}

// buildsAlone reports whether the program needs a go command of its own, whose -o names a file.
func (p Program) buildsAlone() bool { return p.Test || p.IsLibrary() }

func headerBeside(library string) string {
	return strings.TrimSuffix(library, filepath.Ext(library)) + ".h"
}

// takeHeader reads and removes the header that go has written beside a library. It writes none for a library that
// exports nothing.
func takeHeader(library string) ([]byte, error) {
	header, err := os.ReadFile(headerBeside(library))
	if errors.Is(err, fs.ErrNotExist) {
		return []byte("/* This library exports no function. */\n"), nil
	}
	if err != nil {
		return nil, err
	}
	return header, os.Remove(headerBeside(library))
}

// codeIn identifies a file's machine code. In a static library that is the code of the first object.
func codeIn(f io.ReaderAt) (code platforms.Code, isCode bool, err error) {
	const magic, memberHeader = "!<arch>\n", 60
	head, err := headAt(f, 0)
	if err != nil || !bytes.HasPrefix(head, []byte(magic)) {
		code, isCode = platforms.Identify(head)
		return code, isCode, err
	}
	for offset := int64(len(magic)); ; {
		member, err := headAt(f, offset)
		if err != nil || len(member) < memberHeader {
			return code, false, err
		}
		size, _ := strconv.ParseInt(strings.TrimSpace(string(member[48:58])), 10, 64)
		nameSize, _ := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(string(member[:16]), "#1/"))) // BSD's form
		content := member[min(memberHeader+max(nameSize, 0), len(member)):]
		if code, isCode := identifyObject(content); isCode {
			return code, true, nil
		}
		offset += memberHeader + max(size+size%2, 0)
	}
}

// identifyObject also knows the objects of Windows, which have the file header of a PE program and nothing before it.
func identifyObject(head []byte) (platforms.Code, bool) {
	if code, isCode := platforms.Identify(head); isCode && code.Format != "Plan 9" { // a symbol table can pass for that
		return code, true
	}
	const offsetField = 0x3c
	stub := make([]byte, offsetField+4)
	copy(stub, "MZ")
	stub[offsetField] = byte(len(stub))
	code, isCode := platforms.Identify(append(append(stub, "PE\x00\x00"...), head...))
	return code, isCode && code.Arch != "unknown"
}

func headAt(f io.ReaderAt, offset int64) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(f, offset, platforms.HeaderSize))
}
