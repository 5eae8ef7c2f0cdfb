package verify

import (
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Mismatch is a check that says no, as opposed to one that could not be made.
type Mismatch struct {
	Reason string
	Absent bool // a part is missing, as opposed to wrong
}

func (m *Mismatch) Error() string { return m.Reason }

// Refuse returns a Mismatch.
func Refuse(format string, args ...any) error {
	return &Mismatch{Reason: fmt.Sprintf(format, args...)}
}

func absent(what string, digest v1.Hash) error {
	return &Mismatch{fmt.Sprintf("its %s %s is missing", what, digest), true}
}

// IsMismatch reports whether err is, or wraps, a Mismatch.
func IsMismatch(err error) bool { return errors.As(err, new(*Mismatch)) }
