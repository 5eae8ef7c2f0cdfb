package check

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Server is a place from which a release's files are downloaded.
type Server struct {
	Place  string
	Files  []record.File // those that it serves
	IsPage bool          // they have their page names there
	// Download streams a file to read, and may start over. It fails with fs.ErrNotExist or store.ErrNotFound for a file
	// that is not there.
	Download func(ctx context.Context, f record.File, read func(io.Reader) error) error
}

func (s Server) nameOf(f record.File) string {
	if s.IsPage {
		return f.PageName
	}
	return f.Name
}

// files is a release at one Server.
type files struct {
	Server
	consumer  Consumer
	release   *record.Release
	downloads parallel.Memo[string, downloaded]
}

type downloaded struct {
	sha256  string
	content []byte // kept for checksums and their signatures alone
}

// Files checks each file at a server, the checksums against the files, and with a verifier the checksums' signatures.
func (c Consumer) Files(release *record.Release, at Server) (checks []Check) {
	in := &files{Server: at, consumer: c, release: release}
	for _, f := range at.Files {
		checks = append(checks, in.check("file", f, in.file))
	}
	for _, f := range at.Files {
		if f.Kind == record.KindChecksums {
			checks = append(checks, in.check("checksum list", f, in.checksums))
		}
	}
	if c.Verifier != nil {
		checks = append(checks, in.signatures()...)
	}
	return checks
}

func (in *files) check(kind string, f record.File, run func(context.Context, record.File) error) Check {
	item := Item{Place: in.Place, Kind: kind, Name: in.nameOf(f)}
	return Check{Item: item, Run: func(ctx context.Context) error { return run(ctx, f) }}
}

func (in *files) file(ctx context.Context, f record.File) error {
	got, err := in.get(ctx, f)
	if err != nil {
		return err
	}
	if got.sha256 == f.SHA256 {
		return in.ownChecksum(f, got.content)
	}
	differs := fmt.Sprintf("its SHA-256 is %.12s, and the record says %.12s", got.sha256, f.SHA256)
	switch {
	case !in.IsPage || !f.Attestation:
		return verify.Mismatchf("%s", differs)
	case in.consumer.Verifier != nil && isBundle(f):
		return Note(differs + "; a page keeps an earlier run's bundle, and cosign judges this one")
	case isBundle(f):
		return verify.Mismatchf("%s; it may be another run's, which --key or --certificate-identity can tell", differs)
	case f.Kind == record.KindProvenance && attest.IsFilesProvenance(got.content, in.release):
		return Note(differs + "; it is another run's, for the same files and commit")
	}
	return verify.Mismatchf("%s; it may be an earlier run's, which a public page keeps", differs)
}

// get downloads a file, once.
func (in *files) get(ctx context.Context, f record.File) (downloaded, error) {
	return in.downloads.Get(f.Name, func() (got downloaded, err error) {
		err = in.Download(ctx, f, func(body io.Reader) (err error) {
			got, err = read(body, f)
			return err
		})
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrNotFound) {
			return got, verify.Mismatchf("%s is missing", in.nameOf(f))
		}
		return got, err
	})
}

func isKept(f record.File) bool { return f.IsChecksum() || f.CoversAll() || isBundle(f) }

func read(body io.Reader, f record.File) (downloaded, error) {
	var kept bytes.Buffer
	sum := sha256.New()
	// The limits end a stream that goes on for ever. The hash of what was cut off is still another.
	to, limit := io.Writer(sum), f.Size+record.MaxSize
	if isKept(f) {
		to, limit = io.MultiWriter(sum, &kept), record.MaxSize
	}
	_, err := io.Copy(to, io.LimitReader(body, limit))
	return downloaded{sha256: hex.EncodeToString(sum.Sum(nil)), content: kept.Bytes()}, err
}

// find returns the first of the server's files that matches.
func (in *files) find(matches func(record.File) bool) (record.File, bool) {
	i := slices.IndexFunc(in.Files, matches)
	if i < 0 {
		return record.File{}, false
	}
	return in.Files[i], true
}
