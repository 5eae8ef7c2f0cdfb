package store

import (
	"context"
	"io"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
)

// Stage puts a release's file in a store under its hash, unless it is there.
func Stage(ctx context.Context, s Store, source record.Source, f record.File, open func() (io.ReadCloser, error)) error {
	if _, found, err := Locate(ctx, s, source, f); err != nil || found {
		return err
	}
	o := Object{Open: open, Size: f.Size, SHA256: f.SHA256, ContentType: Binary, Executable: f.Program != nil}
	switch {
	case f.Name == record.ChecksumsName || strings.HasSuffix(f.Name, ".sha256"):
		o.ContentType = Text
	case f.Attestation:
		o.ContentType = JSON
	}
	return s.Put(ctx, source.StagedKey(f), o)
}

// Locate returns the key under which a store holds f: its final name, or its hash.
func Locate(ctx context.Context, s Store, source record.Source, f record.File) (key string, found bool, err error) {
	for _, key := range []string{source.FileKey(f), source.StagedKey(f)} {
		if found, err := Holds(ctx, s, key, f.SHA256); err != nil || found {
			return key, found, err
		}
	}
	return "", false, nil
}
