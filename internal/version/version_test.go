package version_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

var early, late = time.Unix(1000, 0), time.Unix(2000, 0)

func against(candidate string, candidateTime time.Time, now string, nowTime time.Time) version.Order {
	ours := version.Release{Version: candidate, CommitTime: candidateTime}
	return ours.Against(version.Release{Version: now, CommitTime: nowTime})
}

// Each line runs from older to newer, whatever the commit times say.
func TestOrder(t *testing.T) {
	for _, line := range []string{
		"v1.2.3 v1.2.3-dirty v1.2.3-1-gabc1234 v1.2.3-1-gabc1234-dirty v1.2.4 v1.9.0 v1.9.1 v1.10.0 v1.20 v2.0.1",
		"1.2.3 v1.2.4",
		"v1.0.0-beta10 v1.0.0-rc1 v1.0.0-rc1a v1.0.0-rc9 v1.0.0-rc.10 v1.0.0-rc11 v1.0.0-rc99999999999999999999",
		"2024.5.8 2024.5.8.1 2024.5.8.9 2024.5.8.10 2024.5.8.10-2-gabc1234 2024.5.9",
		"2024.01.05 2024.01.06-0930 2024.01.06-1015 2024.01.06",
		"4.9.0 5.0.0a2 5.0.0.dev1 5.0.0rc1 5.0.0rc1-3-gabc1234 5.0.0-rc2 5.0.0",
		"v1.2.3 v20260101-v1.2.3-4-gabc1234 v20250101-v1.2.3-5-gabc1234 v1.3.0",
		"v1.30.0-1 v1.30.0-rc.1 v1.30.0-rc.1-4-gabc1234 v1.30.0-rc.2 v1.30.0 " +
			"v1.30.0-3-gabc1234 v1.30.0-9-gabc1234 v1.30.0-10-g1234abc v1.30.1-rc.0",
		"v1.30.0-10-gabc1234 v1.30.1-rc.0",
		"v1.20.0-beta.0.9+0123456789abcd v1.20.0-beta.0.45+abcdef01234567 v1.20.0-beta.1",
		"v1.28.1-2+abcdef01234567 v1.29.0-rc.0.20+0123456789abcd v1.30.0-rc.2.10+0123456789abcd " +
			"v1.30.0 v1.30.0-1+abcdef01234567 v1.30.0-11+abcdef01234567",
	} {
		versions := strings.Fields(line)
		for i, older := range versions {
			for _, newer := range versions[i+1:] {
				Equal(t, newer+" against "+older, against(newer, early, older, late), version.Newer)
				Equal(t, older+" against "+newer, against(older, late, newer, early), version.Older)
			}
		}
	}
}

func TestCommitTimeDecides(t *testing.T) {
	for _, pair := range [][2]string{
		{"1.30.0-beta.2+v1.30.0-beta.1-182-g99b3ad7643", "1.30.0-beta.2+v1.30.0-beta.1-183-g0a1b2c3d4e"},
		{"abc1234", "1234abc"}, {"1234567", "7654321"}, {"dev", "abc1234"}, {"v1.2.3", "1.2.3"},
		{"v1.2", "v1.2.0.0"}, {"v1.0.0-rc9", "v1.0.0rc.09"}, {"v20260101-abc1234", "v20250101-abc1234"},
	} {
		for _, p := range [][2]string{pair, {pair[1], pair[0]}} {
			Equal(t, p[0]+" later", against(p[0], late, p[1], early), version.Newer)
			Equal(t, p[0]+" earlier", against(p[0], early, p[1], late), version.Older)
			Equal(t, p[0]+" at once", against(p[0], early, p[1], early), version.Tied)
		}
	}
}

func TestHashAgainstVersion(t *testing.T) {
	Equal(t, "a version", against("v1.0.0", early, "abc1234", late), version.Newer)
	Equal(t, "a hash", against("abc1234", late, "v2.0.0", early), version.Unversioned)
	Equal(t, "dev", against("dev", late, "v2.0.0", early), version.Unversioned)
	Equal(t, "itself", against("dev", late, "dev", early), version.Same)
}

func TestOnlyAFinalReleaseHasNoPrerelease(t *testing.T) {
	for text, want := range map[string]string{
		"v1.2.3":                 "",
		"v1.2.3+build":           "",
		"v1.2.3-rc.1":            "rc.1",
		"v1.2.3-4-gabc1234":      "4-gabc1234",
		"v1.2.3+build-dirty":     "dirty",
		"5.0.0rc1":               "rc1",
		"2024.5.8.1":             "",
		"v20260101-v1.2.3":       "",
		"v1.2.3+k3s1-1-gabc1234": "1-gabc1234",
	} {
		v, _ := version.Parse(text)
		Equal(t, text, v.Prerelease, want)
	}
}

func TestBrokenGitIsNotDev(t *testing.T) {
	dir := t.TempDir()
	Equal(t, "outside git", Must(version.ReadGit(t.Context(), dir, "", Environ(t))).Describe, "dev")
	Write(t, dir, Files{".git": "gitdir: /nowhere"})
	if g, err := version.ReadGit(t.Context(), dir, "", Environ(t)); err == nil {
		t.Errorf("got %s, want an error", g.Describe)
	}
}
