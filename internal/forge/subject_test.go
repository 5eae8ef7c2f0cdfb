package forge

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func TestASubjectShowsItsCodeAndNothingLive(t *testing.T) {
	for subject, want := range map[string]string{
		"fix `a_b` in *c*":                  "fix `a_b` in \\*c\\*",
		"ask @dev about https://x.test/a_b": "ask `@dev` about `https://x.test/a_b`",
		"see www.x.test, or a@x.test":       "see `www.x.test`, or `a@x.test`",
		"a ``b`c`` d":                       "a `` b`c `` d",
		"`@a``b` <img>":                     "` @a``b `",
		"one ` alone":                       "one \\` alone",
	} {
		Contains(t, asText(subject), strings.Trim(want, "` "))
		Lacks(t, asText(subject), " <img")
	}
}

func TestEachCommitGoesUnderItsFirstGroup(t *testing.T) {
	history := version.History{Since: "v1.0.0"}
	for i, subject := range []string{"tidy", "feat: fix", "fix: b"} {
		history.Commits = append(history.Commits, version.Commit{Hash: fmt.Sprint(i), Subject: subject})
	}
	groups := []Group{
		{Title: "Features", Match: regexp.MustCompile("^feat")},
		{Title: "Empty", Match: regexp.MustCompile("^x")},
		{Title: "Fixes", Match: regexp.MustCompile("fix")},
	}
	notes := strings.Join(strings.Fields(strings.ReplaceAll(Changes(history, groups), `\`, "")), " ")
	Contains(t, notes, "### Features - 1 feat: fix ### Fixes - 2 fix: b ### Other changes - 0 tidy")
}
