package gate

import (
	"context"
	"errors"
	"io"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
)

// fileCheck is a way to read a file back. It returns the key under which it found it.
type fileCheck func(ctx context.Context, files staging.Files, f record.File) (key string, found bool, err error)

// sized trusts a named file of the right size.
func sized(ctx context.Context, files staging.Files, f record.File) (string, bool, error) {
	key := files.Source.FileKey(f)
	info, err := files.Store.Read(ctx, key, func(io.Reader) error { return nil })
	if errors.Is(err, store.ErrNotFound) {
		return key, false, nil
	}
	return key, info.Size == f.Size, err
}

// named hashes the file under its name.
func named(ctx context.Context, files staging.Files, f record.File) (string, bool, error) {
	key := files.Source.FileKey(f)
	found, err := store.Holds(ctx, files.Store, key, f.SHA256)
	return key, found, err
}

// stagedOrNamed hashes it wherever it is.
func stagedOrNamed(ctx context.Context, files staging.Files, f record.File) (string, bool, error) {
	return files.Find(ctx, f)
}

// storedFile is an attestation that has been read back.
type storedFile struct {
	record.File
	staged bool
}

func storeAttestation(ctx context.Context, to staging.Files, planned record.File, content []byte) (storedFile, error) {
	f, open := staging.WithContent(planned, content)
	f.Attestation = true
	if err := to.Stage(ctx, f, open); err != nil {
		return storedFile{}, err
	}
	key, found, err := to.Find(ctx, f)
	if err != nil {
		return storedFile{}, err
	}
	if !found {
		return storedFile{}, verify.Mismatchf("the file %s is missing from %s", f.Name, to.Store)
	}
	return storedFile{File: f, staged: key != to.Source.FileKey(f)}, nil
}
