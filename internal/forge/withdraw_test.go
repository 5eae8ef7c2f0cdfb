package forge

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAWithdrawnPageIsNotTheLatest(t *testing.T) {
	g := NewGitHub(t)
	for _, tag := range []string{"v1.9.0", "v1.10.0", "v1.2.0", "other/v9.0.0", "v3.0.0-rc.1"} {
		g.Add(GitHubRelease{Tag: tag, Prerelease: tag == "v3.0.0-rc.1"})
	}
	g.Add(GitHubRelease{Tag: "v2.0.0", Body: "my notes"})
	c := onGitHub(t, g, "v2.0.0", WriteToken)
	page := func() *Release { return Must(c.Find(t.Context())) }

	for _, reason := range []string{"first", "<b>loses</b>\n@everyone's data " + noticeEnd} {
		Check(t, c.Withdraw(t.Context(), page(), reason))
	}
	g.With(func(s *GitHubState) { Equal(t, "the latest", s.Latest, "v1.10.0") })
	Contains(t, page().Body, "withdrawn", `\<b\>loses\</b\> `+"`@everyone", "my notes")
	Lacks(t, page().Body, "first")

	Check(t, c.Restore(t.Context(), page()))
	Equal(t, "the notes", page().Body, "my notes")
	Equal(t, "it is a prerelease", page().Prerelease, false)
	g.With(func(s *GitHubState) { Equal(t, "the latest", s.Latest, "v2.0.0") })
}
