// Package exitcode marks the errors that mean "the answer is no", such as an incomplete release. A command exits with
// code 3 for such an error, so that scripts can tell a refusal from a failure.
package exitcode

import (
	"errors"
	"fmt"
)

// Refusal is a question that was answered with no, as opposed to one that could not be answered.
type Refusal struct{ Reason error }

func (r *Refusal) Error() string { return r.Reason.Error() }
func (r *Refusal) Unwrap() error { return r.Reason }

// Refuse returns a Refusal.
func Refuse(format string, args ...any) error {
	return &Refusal{Reason: fmt.Errorf(format, args...)}
}

// IsRefusal reports whether err is, or wraps, a Refusal.
func IsRefusal(err error) bool { return errors.As(err, new(*Refusal)) }
