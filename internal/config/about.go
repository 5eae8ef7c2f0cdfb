package config

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/viaduct-build/viaduct/internal/record"
)

// about lays a package's own keys over the top-level ones.
func (s scope) about(own AboutSettings) record.About {
	keys := overlay(s.project.settings.About, own)
	description := strings.TrimSpace(s.text(keys.Description))
	if strings.ContainsRune(description, 0) { // rpm cannot open a package whose header has one
		s.problem(keys.Description.At, "a description cannot hold a NUL byte")
	}
	return record.About{
		Description: description,
		Homepage:    cmp.Or(s.line(keys.Homepage), s.project.fullRelease().forgeIfKnown()),
		License:     s.line(keys.License),
		Maintainer:  s.line(keys.Maintainer),
	}
}

// line expands a value that goes into a format in which a second line would be another field.
func (s scope) line(t text) string {
	value := strings.TrimSpace(s.text(t))
	if strings.ContainsFunc(value, unicode.IsControl) {
		s.problem(t.At, "this must be one line")
	}
	return value
}
