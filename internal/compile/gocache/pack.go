package gocache

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// A pack is a tar of its entries' outputs, in zstd. The window bounds the memory of each transfer.
const window = 4 << 20

func (e entry) name() string { return e.Action.String() + "-" + e.Output.String() }

// writePack writes a pack of the entries. It verifies each output's hash, since Go itself checks only the size.
func (f folder) writePack(ctx context.Context, w io.Writer, entries []entry) error {
	compressed, err := zstd.NewWriter(w,
		zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	for _, e := range entries {
		if err := cmp.Or(ctx.Err(), f.writeEntry(archive, e)); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (f folder) writeEntry(archive *tar.Writer, e entry) error {
	file, err := os.Open(f.outputFile(e.Output))
	if err != nil {
		return err
	}
	defer file.Close()
	// The current time gives each pack a new hash, so a replacement never has the name of a damaged or pruned pack.
	header := &tar.Header{Name: e.name(), Size: e.Size, Mode: 0o644, ModTime: time.Now(), Format: tar.FormatPAX}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, disk.Checked(file, e.Output.String()))
	if errors.Is(err, disk.ErrMismatch) {
		_ = os.Remove(file.Name()) // so that the next run compiles it
		return fmt.Errorf("%s was damaged, and may have gone into this build", file.Name())
	}
	return err
}

// unpack adds the entries that the folder lacks, once the whole pack has matched its hash.
func (f folder) unpack(p pack, r io.Reader) error {
	staging, err := f.staging()
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	checked := bufio.NewReaderSize(disk.Checked(io.NopCloser(io.LimitReader(r, p.Size+1)), p.SHA256.String()), 256<<10)
	staged, err := f.stage(p, checked, staging)
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, checked); err != nil {
		return err
	}
	return f.adopt(p.SHA256, staged, staging)
}

// stage extracts the entries that the folder lacks into staging. The names in the pack are only compared with the
// index, and are never used as paths.
func (f folder) stage(p pack, r io.Reader, staging string) (staged []entry, err error) {
	plain, err := zstd.NewReader(r,
		zstd.WithDecoderMaxWindow(window), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false))
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	archive := tar.NewReader(plain)
	buffer := make([]byte, 256<<10)
	for _, e := range p.Entries {
		header, err := archive.Next()
		if err != nil {
			return nil, err
		}
		if header.Name != e.name() || header.Size != e.Size || header.Typeflag != tar.TypeReg {
			return nil, errDamaged
		}
		if f.has(e) {
			continue
		}
		file, err := os.Create(filepath.Join(staging, e.Action.String()))
		if err != nil {
			return nil, err
		}
		// Hide File.ReadFrom, whose buffer is smaller.
		_, err = io.CopyBuffer(struct{ io.Writer }{file}, archive, buffer)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		staged = append(staged, e)
	}
	return staged, nil
}
