package cosign

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Flags of "cosign sign" that the commands for files refuse.
var (
	imageFlags = strings.Fields(`--allow- --annotations -a --attachment --k8s-keychain --output-payload --payload
		--record-creation-timestamp --recursive -r --registry- --sign-container-identity --upload`)
	signBlobFlags = []string{"--signing-algorithm"}
)

// SignFile signs a file's content, and returns the Sigstore bundle.
func (s Signer) SignFile(ctx context.Context, content Content) (bundle []byte, err error) {
	err = content.withFile(func(file string) error {
		bundle, err = s.bundle(ctx, file, "sign-blob", append(s.flagsWithout(imageFlags), file))
		return err
	})
	return bundle, err
}

// AttestFiles signs a statement about files, and returns the Sigstore bundle.
func (s Signer) AttestFiles(ctx context.Context, statement []byte) (bundle []byte, err error) {
	err = withFile(statement, func(file string) error {
		flags := append(s.flagsWithout(imageFlags, signBlobFlags), "--statement="+file)
		bundle, err = s.bundle(ctx, file, "attest-blob", flags)
		return err
	})
	if err != nil && strings.Contains(err.Error(), "unknown flag: --statement") {
		return nil, ErrTooOld
	}
	return bundle, err
}

// ErrTooOld means that the installed cosign can attest only one file at a time.
var ErrTooOld = errors.New("cosign before 2.6 cannot sign a statement about several files")

// bundle runs a cosign command that writes a Sigstore bundle, and returns the bundle. The bundle's file is put next to
// the file beside.
func (s Signer) bundle(ctx context.Context, beside, command string, args []string) ([]byte, error) {
	bundle := beside + ".sigstore.json"
	if _, err := s.tool.run(ctx, nil, append([]string{command, "--bundle=" + bundle}, args...)...); err != nil {
		return nil, err
	}
	return os.ReadFile(bundle)
}

// Content streams a file to read, and may start over.
type Content func(read func(io.Reader) error) error

// Bytes returns the Content of a small file.
func Bytes(content []byte) Content {
	return func(read func(io.Reader) error) error { return read(bytes.NewReader(content)) }
}

func withFile(content []byte, use func(file string) error) error { return Bytes(content).withFile(use) }

// withFile writes the content to a temporary file in a folder of its own, and calls use with the file's path.
func (c Content) withFile(use func(file string) error) error {
	dir, err := os.MkdirTemp("", "viaduct-sign-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "content")
	err = c(func(r io.Reader) error {
		f, err := os.Create(file)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, r)
		return errors.Join(err, f.Close())
	})
	if err != nil {
		return err
	}
	return use(file)
}
