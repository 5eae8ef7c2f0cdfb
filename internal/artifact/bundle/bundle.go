// Package bundle writes programs and files as a tar.gz or a zip. Equal inputs give equal bytes.
package bundle

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"

	"github.com/viaduct-build/viaduct/manifest"
)

// The formats, which are also the extensions.
const (
	TarGz = "tar.gz"
	Zip   = "zip"
)

// The compressor is klauspost's, because the standard library's output changes between Go releases.
const level = 6

// Add writes one file, folder or link.
type Add = func(manifest.File) error

// Write writes files, folders and links in the order given, all with the same date and owned by root.
func Write(w io.Writer, format string, files []manifest.File, date time.Time) error {
	return Stream(w, format, date, func(add Add) error {
		for _, f := range files {
			if err := add(f); err != nil {
				return err
			}
		}
		return nil
	})
}

// Stream is like Write, for files that fill adds one by one.
func Stream(w io.Writer, format string, date time.Time, fill func(Add) error) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	write := writeTarGz
	if format == Zip {
		write = writeZip
	}
	return errors.Join(write(buffered, date.UTC(), fill), buffered.Flush())
}

func nameOf(f manifest.File) string {
	name := strings.TrimPrefix(f.Path, "/")
	if f.Mode.IsDir() {
		return name + "/"
	}
	return name
}

func writeTarGz(w io.Writer, date time.Time, fill func(Add) error) error {
	compressed, err := gzip.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	err = fill(func(f manifest.File) error {
		header := &tar.Header{Name: nameOf(f), Mode: int64(f.Mode.Perm()), Size: f.Size, ModTime: date}
		if f.Link != "" {
			header.Typeflag = tar.TypeSymlink
			header.Linkname = f.Link
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		return copyContent(archive, f)
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, date time.Time, fill func(Add) error) error {
	if earliest := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC); date.Before(earliest) { // zip has no earlier date
		date = earliest
	}
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, level)
	})
	err := fill(func(f manifest.File) error {
		header := &zip.FileHeader{Name: nameOf(f), Method: zip.Deflate, Modified: date}
		header.SetMode(f.Mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if f.Link != "" { // a zip keeps a link's target as its content
			_, err := io.WriteString(entry, f.Link)
			return err
		}
		return copyContent(entry, f)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func copyContent(w io.Writer, f manifest.File) error {
	if !f.Mode.IsRegular() {
		return nil
	}
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := io.Copy(w, content); err != nil {
		return fmt.Errorf("%s: %w", nameOf(f), err)
	}
	return nil
}

// Compression returns the compressor's version. It belongs in cache keys, since another version may write other bytes.
func Compression() string {
	info, _ := debug.ReadBuildInfo()
	for _, dep := range cmp.Or(info, &debug.BuildInfo{}).Deps {
		if dep.Path == "github.com/klauspost/compress" {
			return dep.Version
		}
	}
	return ""
}
