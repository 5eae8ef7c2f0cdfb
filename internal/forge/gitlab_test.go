package forge

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// inProject returns a client for a tag that the stand-in has.
func inProject(g *GitLab, tag, token string, environ ...string) *Client {
	g.With(func(s *GitLabState) { s.Tags[tag] = commit })
	options := Options{Token: token, Environ: append(environ, "CI_JOB_TOKEN="+JobToken)}
	return Must(New(record.Page{Repository: g.URL, Kind: KindGitLab, Tag: tag}, options))
}

func TestGitLabChecks(t *testing.T) {
	g := NewGitLab(t)
	for _, token := range []string{WriteToken, JobToken} {
		c := inProject(g, "api/v1.0.0", token)
		Check(t, c.CheckWrite(t.Context()))
		Check(t, c.CheckTag(t.Context(), commit))
		Contains(t, fmt.Sprint(c.CheckTag(t.Context(), "decade")), "on 0123456, and this build is of decade")
		g.With(func(s *GitLabState) { s.Tags = map[string]string{"api/v1.0.0-rc.1": commit} })
		Contains(t, fmt.Sprint(c.CheckTag(t.Context(), commit)), "has no tag api/v1.0.0")
	}
	Contains(t, fmt.Sprint(inProject(g, "v1", ReadToken).CheckWrite(t.Context())), "cannot write", `scope "api"`)
	elsewhere := inProject(g, "v1", JobToken, "CI_SERVER_URL=https://other.test")
	Equal(t, "with another GitLab's job", elsewhere.CheckWrite(t.Context()), ErrNoToken)
	g.With(func(s *GitLabState) { Equal(t, "the pages that the checks made", len(s.Releases), 0) })

	inItsPipeline := inProject(g, "v2", JobToken, "CI_PROJECT_URL="+g.URL, "CI_COMMIT_TAG=v2", "CI_COMMIT_SHA="+commit)
	g.Proxy.Set(nil)
	Check(t, inItsPipeline.CheckTag(t.Context(), commit))
	Equal(t, "requests in the tag's own pipeline", len(g.Proxy.Requests("")), 0)
}

func TestNothingShowsOnGitLabBeforeThePage(t *testing.T) {
	g := NewGitLab(t)
	g.With(func(s *GitLabState) { s.NoDuplicates = true })
	c, twin := inProject(g, "v1.0.0", JobToken), inProject(g, "v1.0.0", WriteToken)
	page, twins := Must(c.Open(t.Context(), "notes")), Must(twin.Open(t.Context(), "notes"))
	Equal(t, "a new file", put(t, c, page, "ctl", "one"), true)
	Equal(t, "an empty one", put(t, c, page, "empty", ""), true)
	Equal(t, "the same from another run", put(t, twin, twins, "ctl", "one"), false)
	Equal(t, "other content from that run", put(t, twin, twins, "ctl", "two"), true)
	g.With(func(s *GitLabState) {
		Equal(t, "pages", len(s.Releases), 0)
		for _, p := range s.Packages {
			Equal(t, "a package's status", p.Status, "hidden")
		}
	})
	Must(c.Publish(t.Context(), page))
	_, err := twin.Publish(t.Context(), twins)
	Equal(t, "the other run is told", MayBeTwin(err), true)
	Equal(t, "what the page has", put(t, inProject(g, "v1.0.0", JobToken), page, "ctl", "one"), false)

	g.With(func(s *GitLabState) { s.Packages = nil })
	Equal(t, "after its package was deleted", put(t, inProject(g, "v1.0.0", JobToken), page, "ctl", "one"), true)
	g.With(func(s *GitLabState) { s.Releases[0].Assets.Links[0].DirectURL = s.Releases[0].Assets.Links[0].URL })
	Equal(t, "after its link lost its path", put(t, c, page, "ctl", "one"), true)
	Equal(t, "links", len(Must(c.Assets(t.Context(), page))), 2)
}

func TestGitLabsLatest(t *testing.T) {
	g := NewGitLab(t)
	check := func(want string) {
		t.Helper()
		g.With(func(s *GitLabState) { Equal(t, "the latest", s.ByDate()[0].Tag, want) })
	}
	var c *Client
	var page *Release
	for _, tag := range []string{"v2.0.0", "v1.0.1", "v2.1.0"} {
		c = inProject(g, tag, WriteToken)
		page = Must(c.Open(t.Context(), "notes"))
		Equal(t, tag+" displaces v2.0.0", Must(c.Publish(t.Context(), page)) == "v2.0.0", tag == "v1.0.1")
	}
	Check(t, c.Withdraw(t.Context(), page, "bad"))
	Equal(t, "it is withdrawn", page.IsWithdrawn(), true)
	check("v1.0.1")
	Check(t, c.Restore(t.Context(), page))
	Equal(t, "the notes are unedited", isUnedited(page.Body), true)
	check("v2.1.0")
}
