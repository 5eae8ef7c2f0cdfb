package platforms_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/platforms"
)

func TestAUniversalProgramNeedsBothHalves(t *testing.T) {
	universal := platforms.Platform{OS: "darwin", Arch: platforms.Universal}
	for arch, want := range map[string]bool{"amd64+arm64": true, "amd64": false, "arm64": false} {
		if got := (platforms.Code{Format: "Mach-O", Arch: arch}).Fits(universal); got != want {
			t.Errorf("code for %s fits %s: got %v, want %v", arch, universal, got, want)
		}
	}
}
