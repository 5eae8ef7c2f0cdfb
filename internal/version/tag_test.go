package version_test

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func TestTagsOfAVersion(t *testing.T) {
	for _, c := range []struct {
		tag, version string
		spells, in   bool
	}{
		{"v1.2.3", "v1.2.3", true, true},
		{"1.2.3", "v1.2.3", true, true},
		{"v1.2.3_abc", "1.2.3+abc", true, true},
		{"v1.2.3-abc", "v1.2.3+abc", true, true},
		{"v1.2.3-alpine", "v1.2.3", false, true},
		{"v1.2.30", "v1.2.3", false, false},
		{"v1.2", "v1.2.3", false, false},
		{"v1.2.3", "v1.2.3+abc", false, false},
		{"latest", "v1.2.3", false, false},
	} {
		Equal(t, c.tag+" spells "+c.version, version.Spells(c.tag, c.version), c.spells)
		Equal(t, c.tag+" holds "+c.version, version.InTag(c.tag, c.version), c.in)
	}
}

func TestTagsThatHoldAVersionAnywhere(t *testing.T) {
	for tag, want := range map[string]bool{
		"v1.2.0-dirty":           true,
		"debug-1.2.0-dirty":      true,
		"debug_v1.2.0-dirty_arm": true,
		"v1.2.0":                 false,
		"v11.2.0-dirty":          false,
		"latest":                 false,
	} {
		Equal(t, tag, version.HeldBy(tag, "v1.2.0-dirty"), want)
	}
}
