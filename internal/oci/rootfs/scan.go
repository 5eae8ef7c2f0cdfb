// Package rootfs lists the files of an image, and the machine code among them,
// without unpacking it.
package rootfs

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/dustin/go-humanize"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/platforms"
)

// Limits on what a layer may hold. Real layers shrink by 2 to 10 times.
const (
	maxEntries   = 500_000
	maxNameBytes = 48 << 20
	freeSize     = 2 << 30 // maxRatio applies only above this uncompressed size
	maxRatio     = 100
)

// Entry is one file in a layer.
type Entry struct {
	Path     string // absolute and clean
	Link     string // the target of a symlink or of a hard link
	Code     *platforms.Code
	Mode     uint32
	UID, GID uint32
	Type     byte // a tar type flag
}

// IsDir reports whether e is a folder.
func (e Entry) IsDir() bool { return e.Type == tar.TypeDir }

// FileMode returns e's type and permissions.
func (e Entry) FileMode() fs.FileMode {
	return (&tar.Header{Mode: int64(e.Mode), Typeflag: e.Type}).FileInfo().Mode()
}

// Scan lists the entries of an uncompressed layer. compressed is the layer's compressed size, which limits how far the
// layer may expand.
func Scan(ctx context.Context, layer io.Reader, compressed int64) ([]Entry, error) {
	var (
		entries []Entry
		names   int
		head    = make([]byte, platforms.HeaderSize)
		codes   = map[platforms.Code]*platforms.Code{} // shared between files, since a base has many files of few kinds
	)
	err := walk(ctx, layer, compressed, func(e Entry, content io.Reader, size int64) error {
		names += len(e.Path) + len(e.Link)
		if len(entries) >= maxEntries || names > maxNameBytes {
			return fmt.Errorf("it holds more than %d files or %s of file names, the limit",
				maxEntries, humanize.IBytes(maxNameBytes))
		}
		if e.Type == tar.TypeReg {
			start := head[:min(size, int64(len(head)))]
			if _, err := io.ReadFull(content, start); err != nil {
				return err
			}
			if code, ok := identify(start); ok {
				if codes[code] == nil {
					codes[code] = &code
				}
				e.Code = codes[code]
			}
		}
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// Script is the Format of a file that starts with "#!". Its Loader is the interpreter.
const Script = "script"

func identify(start []byte) (platforms.Code, bool) {
	if len(start) > 2 && string(start[:2]) == "#!" {
		line, _, _ := strings.Cut(string(start[2:min(len(start), 256)]), "\n")
		// Only a space or a tab ends the interpreter's name. The kernel treats a carriage return as part of the name.
		if words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' }); len(words) > 0 {
			return platforms.Code{Format: Script, Loader: words[0]}, true
		}
	}
	code, ok := platforms.Identify(start)
	// The other formats have magic numbers so short that data files match them.
	return code, ok && (code.Format == "ELF" || code.Format == "PE" || code.Format == "Mach-O")
}

// WalkLayer calls visit for each entry of a layer, within the limit on expansion.
func WalkLayer(ctx context.Context, layer v1.Layer, visit func(e Entry, content io.Reader, size int64) error) error {
	size, err := layer.Size()
	if err != nil {
		return err
	}
	stream, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer stream.Close()
	return walk(ctx, stream, size, visit)
}

type visitor func(e Entry, content io.Reader, size int64) error

func walk(ctx context.Context, layer io.Reader, compressed int64, visit visitor) error {
	source := &bounded{ctx: ctx, r: bufio.NewReaderSize(layer, 64<<10), limit: max(freeSize, maxRatio*compressed)}
	archive := tar.NewReader(source)
	for {
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case h.Size > source.limit-source.read:
			return source.tooLarge()
		}
		e := Entry{
			Path: path.Join("/", h.Name), Link: strings.Clone(h.Linkname), Type: h.Typeflag,
			Mode: uint32(h.Mode & 0o7777), UID: uint32(h.Uid), GID: uint32(h.Gid),
		}
		if e.Type == tar.TypeLink {
			e.Link = path.Join("/", e.Link)
		}
		if err := visit(e, archive, h.Size); err != nil {
			return err
		}
	}
}

type bounded struct {
	ctx         context.Context
	r           io.Reader
	read, limit int64
}

func (b *bounded) Read(p []byte) (int, error) {
	if b.read > b.limit {
		return 0, b.tooLarge()
	}
	if err := b.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := b.r.Read(p)
	b.read += int64(n)
	return n, err
}

func (b *bounded) tooLarge() error {
	return fmt.Errorf("it expands past %s and to more than %d times its size, the limit",
		humanize.IBytes(freeSize), maxRatio)
}
