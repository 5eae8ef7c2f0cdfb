package version

import (
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestADateYieldsToAnotherVersion(t *testing.T) {
	for tags, want := range map[string]string{
		"v1.2.3 2026.01.01":              "v1.2.3",
		"v1.2.3-rc.1 2026.01.01-nightly": "v1.2.3-rc.1",
		"2025.12.31 2026.01.01":          "2026.01.01",
	} {
		testenv.Equal(t, tags, bestTag(strings.Fields(tags)), want)
	}
}
