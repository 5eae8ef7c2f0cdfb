// Package manifest assembles OCI layers, images and indexes. Equal inputs give
// equal bytes, and nothing here uses the network or the clock.
package manifest

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/gzip"

	"github.com/viaduct-build/viaduct/internal/oci/capability"
)

// Level 5 gives nearly all of gzip's gain for little more time than level 1.
// The compressor is klauspost's, at the version in go.mod, because the standard
// library's output changes between Go releases.
const compressionLevel = 5

// File is one entry of a layer: a file, a folder or a symlink.
type File struct {
	Path         string      // absolute, with forward slashes
	Mode         fs.FileMode // the type and the permissions
	UID, GID     int
	Link         string   // a symlink's target
	Capabilities []string // such as cap_net_bind_service
	Size         int64
	Open         func() (io.ReadCloser, error) `json:"-"`
}

// WriteLayer writes files to w as a gzipped layer for the system os, in one
// pass, and returns the hash of the uncompressed archive.
func WriteLayer(w io.Writer, os string, files []File) (diffID v1.Hash, err error) {
	buffered := bufio.NewWriterSize(w, 256<<10)
	compressed, err := gzip.NewWriterLevel(buffered, compressionLevel)
	if err != nil {
		return diffID, err
	}
	diffID, err = WriteTar(compressed, os, files)
	if err != nil {
		return diffID, err
	}
	return diffID, errors.Join(compressed.Close(), buffered.Flush())
}

// WriteTar is WriteLayer without the compression.
func WriteTar(w io.Writer, os string, files []File) (diffID v1.Hash, err error) {
	sum := sha256.New()
	archive := tar.NewWriter(io.MultiWriter(w, sum))
	header := unixHeader
	if os == "windows" {
		header = windowsHeader
		for _, root := range []string{"Files/", "Hives/"} {
			if err := archive.WriteHeader(windowsRoot(root)); err != nil {
				return diffID, err
			}
		}
	}
	for _, f := range files {
		h, err := header(f)
		if err != nil {
			return diffID, fmt.Errorf("%s: %w", f.Path, err)
		}
		if err := writeEntry(archive, h, f); err != nil {
			return diffID, fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	err = archive.Close()
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum.Sum(nil))}, err
}

func writeEntry(archive *tar.Writer, h *tar.Header, f File) error {
	if err := archive.WriteHeader(h); err != nil || h.Size == 0 {
		return err
	}
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := io.Copy(archive, content); err != nil {
		return err
	}
	return archive.Flush()
}

func unixHeader(f File) (*tar.Header, error) {
	h := &tar.Header{
		Name: strings.TrimPrefix(f.Path, "/"), Mode: int64(f.Mode.Perm()), Uid: f.UID, Gid: f.GID,
		// Fixed, so that an unchanged binary keeps its layer from commit to commit.
		ModTime: time.Unix(0, 0), Format: tar.FormatPAX,
	}
	for mode, bit := range map[fs.FileMode]int64{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if f.Mode&mode != 0 {
			h.Mode |= bit
		}
	}
	switch {
	case f.Mode.IsDir():
		h.Typeflag = tar.TypeDir
		h.Name += "/"
	case f.Mode&fs.ModeSymlink != 0:
		h.Typeflag = tar.TypeSymlink
		h.Linkname = f.Link
	default:
		h.Typeflag = tar.TypeReg
		h.Size = f.Size
	}
	if len(f.Capabilities) > 0 {
		value, err := capability.Attribute(f.Capabilities...)
		if err != nil {
			return nil, err
		}
		h.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": value}
	}
	return h, nil
}
