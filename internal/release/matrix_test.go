package release

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestSetupVersion(t *testing.T) {
	for goVersion, want := range map[string]string{
		"go1.26.8":            "1.26.8",
		"go1.26.8-X:jsonv2":   "1.26.8",
		"go1.20":              "1.20.0",
		"go1.27rc2":           "1.27.0-rc.2",
		"devel go1.27-abcdef": "",
		"":                    "",
	} {
		Equal(t, goVersion, setupVersion(goVersion), want)
	}
}
