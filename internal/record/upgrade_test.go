package record_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func describe(f record.File) string {
	platform := ""
	if f.Platform.OS != "" {
		platform = f.Platform.String()
	}
	return strings.Join(strings.Fields(fmt.Sprint(f.Kind, " ", platform, " ", f.PageName, " ", f.IsListed())), " ")
}

func TestTheFilesOfAnOldRecordGetKindsAndPageNames(t *testing.T) {
	wanted := map[string]string{
		`"linux/armv7/ctl"`:        "binary linux/arm/v7 ctl_linux_armv7 true",
		`"linux/arm64/ctl"`:        "binary linux/arm64 ctl_linux_arm64 true",
		`"linux/arm64/ctl.sha256"`: "binary false",
		`"windows/amd64v3/a.exe.cdx.json", "attestation": true`: "sbom windows/amd64/v3 " +
			"a_windows_amd64v3.exe.cdx.json false",
		`"images/a-b-windows-10.0.17763-amd64.tar.gz", "component": "a-b"`: "archive windows(10.0.17763)/amd64 " +
			"a-b-windows-10.0.17763-amd64.tar.gz true",
		`"a.sha256", "kind": "asset"`:                          "asset a.sha256 true",
		`"a.sha256.sha256", "kind": "asset", "checksum": true`: "asset false",
		`"sources/ab", "kind": "source"`:                       "source false",
		`"SHA256SUMS"`:                                         "checksums false",
		`"page/SHA256SUMS"`:                                    "checksums SHA256SUMS false",
		`"SHA256SUMS.sigstore.json", "attestation": true`:      "signature false",
		`"page/SHA256SUMS.sigstore.json", "attestation": true`: "signature SHA256SUMS.sigstore.json false",
		`"provenance.sigstore.json", "attestation": true`:      "provenance provenance.sigstore.json false",
	}
	stored := slices.Sorted(maps.Keys(wanted))
	text := `{"schema": 1, "files": [{"name": ` + strings.Join(stored, `}, {"name": `) + `}]}`
	release := Must(record.Decode[record.Release]([]byte(text)))
	again := Must(record.Decode[record.Release](record.Encode(release)))
	for i, f := range release.Files {
		Equal(t, f.Name, describe(f), wanted[stored[i]])
		Equal(t, f.Name+", stored again", describe(again.Files[i]), wanted[stored[i]])
	}
}

func TestAnOldShardPlansTheFilesThatItsReleaseHas(t *testing.T) {
	release := opens[record.Release](t, "schema1/whole-release.json")
	spec := opens[record.Shard](t, "schema2/whole-shard.json").Spec
	Equal(t, "it plans files", len(spec.Files()) > 0, true)
	for _, planned := range spec.Files() {
		f, _ := release.File(planned.Name)
		Equal(t, planned.Name, fmt.Sprint(describe(planned), planned.Components), fmt.Sprint(describe(f), f.Components))
	}
	Equal(t, "where the files are served", spec.Downloads(), release.Downloads)
}

// An older Viaduct that stores a newer record again, as in a promotion, keeps the kinds and drops the page names.
func TestARecordThatHasLostItsPageNamesGetsThemBack(t *testing.T) {
	const text = `{"schema": 1, "files": [
		{"name": "linux/arm64/ctl", "kind": "binary"},
		{"name": "linux/arm64/ctl.cdx.json", "kind": "sbom", "attestation": true},
		{"name": "linux/arm64/ctl.sha256", "kind": "binary", "checksum": true}]}`
	files := Must(record.Decode[record.Release]([]byte(text))).Files
	Equal(t, "the binary", describe(files[0]), "binary linux/arm64 ctl_linux_arm64 true")
	Equal(t, "its SBOM", describe(files[1]), "sbom linux/arm64 ctl_linux_arm64.cdx.json false")
	Equal(t, "its checksum", describe(files[2]), "binary false")
}

// With the mark, the key would match no layer, and --reuse would download and compress the program again.
func TestAnOldLayersKeyLosesItsMark(t *testing.T) {
	key := opens[record.Release](t, "schema1/whole-release.json").Components[0].Images[0].Programs[0].Layer.Key
	Equal(t, "the key", key, "614a460aa59bb9018d34eba34d030acfb35f1330800fd1ba264ecd8398a89bfa")
}
