package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Place is a file, and perhaps a line in it.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

func (p Place) String() string {
	if p.Line > 0 {
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return p.File
}

// Omission is something in the input that may run an image, and was not audited.
type Omission struct {
	Place
	Reason string `json:"reason"`
	Broken bool   `json:"broken,omitempty"` // it could not be read
}

func (o Omission) String() string { return oneLine(o.Place.String() + ": " + o.Reason) }

// Omissions lists what was not audited, in the order of reading.
type Omissions []Omission

// Broken returns the errors of the files that could not be read, or nil.
func (all Omissions) Broken() error {
	var broken []error
	for _, o := range all {
		if o.Broken && len(broken) < maxProblems {
			broken = append(broken, &InputError{File: o.File, Line: o.Line, Message: o.Reason})
		}
	}
	return errors.Join(broken...)
}

// maxProblems limits the number of input errors that are shown.
const maxProblems = 50

// omit records that something in the input was not audited, and why.
func (r *reader) omit(at Place, format string, args ...any) {
	r.inventory.omit(Omission{Place: at, Reason: fmt.Sprintf(format, args...)})
}

func (inv *Inventory) omit(o Omission) {
	if !slices.Contains(inv.NotAudited, o) {
		inv.NotAudited = append(inv.NotAudited, o)
	}
}

// fail records input that cannot be read. If the user named the input, the audit stops. If the input was found in a
// folder, it is listed as not audited and the audit goes on.
func (r *reader) fail(file string, line int, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if r.inFolder {
		r.inventory.omit(Omission{Place: Place{File: file, Line: line}, Reason: message, Broken: !r.bestEffort})
		return
	}
	r.problems = append(r.problems, &InputError{File: file, Line: line, Message: message})
}

// oneLine joins the lines of a text, and removes control characters.
func oneLine(text string) string { return progress.Plain(strings.Join(strings.Fields(text), " ")) }
