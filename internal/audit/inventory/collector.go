package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Omission is something in the input that may run an image, and was not audited.
type Omission struct {
	source.Place
	Reason string `json:"reason"`
	Broken bool   `json:"broken,omitempty"` // it could not be read
}

func (o Omission) String() string { return OneLine(o.Place.String() + ": " + o.Reason) }

// Omissions lists what was not audited, in the order of reading.
type Omissions []Omission

// Broken returns the errors of the files that could not be read, or nil.
func (all Omissions) Broken() error {
	var broken []error
	for _, o := range all {
		if o.Broken && len(broken) < MaxProblems {
			broken = append(broken, &InputError{File: o.File, Line: o.Line, Message: o.Reason})
		}
	}
	return errors.Join(broken...)
}

// MaxProblems limits the number of input errors that are shown.
const MaxProblems = 50

// Collector builds an Inventory. The readers of all input formats share one.
type Collector struct {
	Inventory *Inventory
	Problems  []error // these stop the audit

	InFolder   bool // the current input was found in a folder, not named by the user
	BestEffort bool // a failure to read input from a folder does not change the exit code
}

// Omit records that something in the input was not audited, and why.
func (c *Collector) Omit(at source.Place, format string, args ...any) {
	c.Inventory.omit(Omission{Place: at, Reason: fmt.Sprintf(format, args...)})
}

func (inv *Inventory) omit(o Omission) {
	if !slices.Contains(inv.NotAudited, o) {
		inv.NotAudited = append(inv.NotAudited, o)
	}
}

// Fail records input that cannot be read. If the user named the input, the audit stops. If the input was found in a
// folder, it is listed as not audited and the audit goes on.
func (c *Collector) Fail(file string, line int, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if c.InFolder {
		c.Inventory.omit(Omission{Place: source.Place{File: file, Line: line}, Reason: message, Broken: !c.BestEffort})
		return
	}
	c.Problems = append(c.Problems, &InputError{File: file, Line: line, Message: message})
}

// OneLine joins the lines of a text, and removes control characters.
func OneLine(text string) string { return progress.Plain(strings.Join(strings.Fields(text), " ")) }

// InputError describes input that cannot be read.
type InputError struct {
	File    string
	Line    int
	Message string
}

func (e *InputError) Error() string {
	switch {
	case e.Line > 0:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
	case e.File != "":
		return e.File + ": " + e.Message
	}
	return e.Message
}
