package render_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAManifestNeedsANameThatItsManagerFinds(t *testing.T) {
	release := offering(record.KindBundle, "windows/amd64")
	for _, file := range []string{"plugins/ctl.yml", "plugins/ctl", "plugins/my.ctl.yaml", ".krew.yaml"} {
		Contains(t, fromBuiltIn(release, "krew", file), file+" cannot name a krew manifest")
	}
	for _, file := range []string{"bucket/ctl", "bucket/ctl.yaml"} {
		Contains(t, fromBuiltIn(release, "scoop", file), file+" cannot name a Scoop manifest")
	}
}

func TestKrewNeedsASemanticVersion(t *testing.T) {
	release := offering(record.KindBundle, "linux/amd64")
	for version, want := range map[string]string{
		"1.2.0-rc.1+x":      "version: v1.2.0-rc.1+x\n",
		"v1.2.0-3-gabc1234": "version: v1.2.0-3-gabc1234\n",
		"v1.2":              "version: v1.2.0\n",
		"2026.01.05":        "version: v2026.1.5\n",
		"v1.2.3.4":          "krew cannot read the version v1.2.3.4;",
		"v1.2.3rc1":         "version: v1.2.3-rc1\n",
		"0123456":           "version: v0.0.0-g0123456\n",
	} {
		release.Version = version
		Contains(t, fromBuiltIn(release, "krew", "ctl.yaml"), want)
	}
}

func TestAUniversalBinaryMayStandBesideItsHalves(t *testing.T) {
	release := offering(record.KindBinary, "darwin/universal", "darwin/arm64")
	text := fromBuiltIn(release, "homebrew", "ctl.rb")
	Contains(t, text, "on_arm do\n", "v1.2.0/darwin_arm64", "v1.2.0/darwin_universal")
}
