package cosign

import (
	"context"
	"errors"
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

// SignFile returns the bundle that vouches for a file's content.
func (s Signer) SignFile(ctx context.Context, content []byte) (bundle []byte, err error) {
	err = withFile(content, func(file string) error {
		bundle, err = s.bundle(ctx, file, "sign-blob", append(s.flagsWithout(imageFlags), file))
		return err
	})
	return bundle, err
}

// AttestFiles returns the bundle that holds a statement about files, signed.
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

// ErrTooOld is a cosign that can attest only one file at a time.
var ErrTooOld = errors.New("cosign before 2.6 cannot sign a statement about several files")

// bundle runs a command that writes one, and lets it do so beside a file.
func (s Signer) bundle(ctx context.Context, beside, command string, args []string) ([]byte, error) {
	bundle := beside + ".sigstore.json"
	if _, err := s.tool.run(ctx, nil, append([]string{command, "--bundle=" + bundle}, args...)...); err != nil {
		return nil, err
	}
	return os.ReadFile(bundle)
}

// withFile lends use a file that holds content, in a folder of its own.
func withFile(content []byte, use func(file string) error) error {
	dir, err := os.MkdirTemp("", "viaduct-sign-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "content")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		return err
	}
	return use(file)
}
