package verify

import (
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

// Mismatch is a finding: an image or a file is not what it was said to be.
// What that means for the run is the caller's to say.
type Mismatch struct {
	Reason string
	Absent bool // a part is missing, as opposed to wrong
}

func (m *Mismatch) Error() string { return m.Reason }

// Mismatchf returns a Mismatch.
func Mismatchf(format string, args ...any) error {
	return &Mismatch{Reason: fmt.Sprintf(format, args...)}
}

func absent(what string, digest v1.Hash) error {
	return &Mismatch{Reason: fmt.Sprintf("its %s %s is missing", what, digest), Absent: true}
}

// IsMismatch reports whether err is, or wraps, a Mismatch.
func IsMismatch(err error) bool { return errors.As(err, new(*Mismatch)) }

// Verdict turns a Mismatch into a refusal, for a command that was asked about that very image.
// Any other error stays as it is.
func Verdict(err error) error {
	if IsMismatch(err) {
		return &exitcode.Refusal{Reason: err}
	}
	return err
}
