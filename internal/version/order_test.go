package version_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func TestMain(m *testing.M) { SeedProperties(m) }

// Few choices for each part, so that ties and near misses are common.
var anyRelease = rapid.Custom(func(t *rapid.T) version.Release {
	var text string
	for _, choices := range [][]string{
		{"", "v", "v20260101-v"},
		{"1.2", "1.2.0", "1.02.0", "1.2.0.1", "1.10", "abc1234", "7"},
		{"", "-1", "-rc", "-rc9", "-rc.10", "rc10", "-rc1a", "-rc-1", "-0930"},
		{"", "-9-gabc1234", "-10-gabc1234", "-4+abcdef012", ".4+abcdef012", "+x"},
		{"", "-dirty"},
	} {
		text += rapid.SampledFrom(choices).Draw(t, "part")
	}
	// A version is one commit's, so it has one time.
	return version.Release{Version: text, CommitTime: time.Unix(int64(len(text)%3), 0)}
})

func checkOrder(t *testing.T, against func(a, b version.Release) version.Order) {
	sign := map[version.Order]int{version.Newer: 1, version.Older: -1, version.Unversioned: -1}
	rapid.Check(t, func(t *rapid.T) {
		releases := rapid.SliceOfN(anyRelease, 8, 8).Draw(t, "releases")
		slices.SortFunc(releases, func(a, b version.Release) int { return sign[against(a, b)] })
		// Only a transitive order leaves every pair of a sorted list in order, with its ties side by side.
		for i, a := range releases {
			apart := false
			for j, b := range releases[i+1:] {
				apart = apart || sign[against(b, releases[i+j])] > 0
				if order := sign[against(b, a)]; order < 0 || order > 0 != apart || sign[against(a, b)] != -order {
					t.Fatalf("%s against %s, in %v", b.Version, a.Version, releases)
				}
			}
		}
	})
}

func TestOrderIsTransitive(t *testing.T) { checkOrder(t, version.Release.Against) }
