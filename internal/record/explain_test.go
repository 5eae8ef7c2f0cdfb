package record_test

import (
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestCauses(t *testing.T) {
	earlier := &record.Release{Viaduct: "v1", Go: record.Toolchain{Version: "go1.26.1"}}
	ours := &record.Release{Viaduct: "v2", Go: record.Toolchain{Version: "go1.26.2"}}
	Equal(t, "why", strings.Join(ours.Causes(earlier), "\n"), `its Viaduct is "v1", not "v2"
its Go version is "go1.26.1", not "go1.26.2"`)
}
