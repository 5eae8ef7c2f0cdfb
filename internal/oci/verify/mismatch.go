package verify

import (
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

// Mismatch reports that an image or a file is not what it was said to be. The caller decides what that means for the
// run.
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

// AsRefusal turns a Mismatch into a refusal, for a command whose purpose was to check that image. Any other error is
// returned unchanged.
func AsRefusal(err error) error {
	if IsMismatch(err) {
		return &exitcode.Refusal{Reason: err}
	}
	return err
}
