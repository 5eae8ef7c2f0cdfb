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
	return record.About{
		Description: strings.TrimSpace(s.text(keys.Description)),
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
