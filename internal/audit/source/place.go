// Package source holds what all readers of audit input share: places in files, size limits, small YAML files, and
// running tools such as helm.
package source

import (
	"fmt"
)

// Place is a file, and perhaps a line in it.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

// String returns "file" or "file:line".
func (p Place) String() string {
	if p.Line > 0 {
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return p.File
}
