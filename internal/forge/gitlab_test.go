package forge

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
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

// publishedOn makes a page with one file, ctl, whose content is the tag.
func publishedOn(t *testing.T, g *GitLab, tag string) (*Client, *Release) {
	c := inProject(g, tag, WriteToken)
	page := Must(c.Open(t.Context(), "notes"))
	put(t, c, page, "ctl", tag)
	Must(c.Publish(t.Context(), page))
	return c, page
}

func download(t *testing.T, c *Client, page *Release, name string) error {
	discard := func(io.Reader) error { return nil }
	return c.Download(t.Context(), Must(c.Assets(t.Context(), page)), record.File{PageName: name}, discard)
}

func TestGitLabLosesOnlyTheFilesOfOneTag(t *testing.T) {
	for deleted, kept := range map[string]string{
		"v1.0.1":     "v1.0.10",
		"a/b/v1.0.0": "a_b/v1.0.0",
		"工具/v1.0.0":  "服务/v1.0.0",
	} {
		g := NewGitLab(t)
		other, otherPage := publishedOn(t, g, kept)
		c, page := publishedOn(t, g, deleted)
		put(t, c, page, "stray", "one")
		Check(t, c.DeleteFiles(t.Context(), page, []record.File{{PageName: "ctl"}}))
		Equal(t, "links that stay", len(Must(c.Assets(t.Context(), page))), 1)
		Equal(t, "the download from "+kept, download(t, other, otherPage, "ctl"), nil)
		g.With(func(s *GitLabState) {
			Equal(t, "packages that stay", len(s.Packages), 1)
			s.Packages = nil
		})
		Equal(t, "a link without its package", errors.Is(download(t, other, otherPage, "ctl"), fs.ErrNotExist), true)
	}
}

func TestAProjectOutOfSightIsNoMissingPage(t *testing.T) {
	g := NewGitLab(t)
	publishedOn(t, g, "v1.0.0")
	_, err := inProject(g, "v1.0.0", "of another project").Find(t.Context())
	Contains(t, fmt.Sprint(err), "Project Not Found")

	c := inProject(g, "v2.0.0", WriteToken)
	g.Proxy.Set(Refuse("/releases/v2", http.StatusForbidden, "DENIED"))
	Equal(t, "a page for which GitLab answers 403", Must(c.Find(t.Context())), nil)
	g.Proxy.Set(Refuse("/releases", http.StatusForbidden, "DENIED"))
	_, err = c.Find(t.Context())
	Contains(t, fmt.Sprint(err), "403")
}

func TestNoWithdrawnPageOrPrereleaseIsGitLabsLatest(t *testing.T) {
	for script, want := range map[string]string{
		"-v3.0.0 -v2.0.0":                 "v1.0.0",
		"-v2.0.0 -v3.0.0":                 "v1.0.0",
		"-v3.0.0 -v2.0.0 +v2.0.0":         "v2.0.0",
		"-v1.0.0 -v2.0.0 -v3.0.0 +v1.0.0": "v1.0.0",
		"-v3.0.0 -v3.0.0":                 "v2.0.0",
		"":                                "v3.0.0",
		"-v4.0.0-rc.1 +v4.0.0-rc.1":       "v3.0.0",
	} {
		g := NewGitLab(t)
		for _, tag := range []string{"v1.0.0", "v2.0.0", "v3.0.0", "v4.0.0-rc.1"} {
			publishedOn(t, g, tag)
		}
		for step := range strings.FieldsSeq(script) {
			c := inProject(g, step[1:], WriteToken)
			page := Must(c.Find(t.Context()))
			if step[0] == '-' {
				Check(t, c.Withdraw(t.Context(), page, "bad"))
			} else {
				Check(t, c.Restore(t.Context(), page))
			}
		}
		g.With(func(s *GitLabState) { Equal(t, "the latest after "+script, s.ByDate()[0].Tag, want) })
	}
}

func TestOnlyAFinalReleaseOfOneModuleIsDisplaced(t *testing.T) {
	g := NewGitLab(t)
	publishedOn(t, g, "api/v9.0.0")
	publishedOn(t, g, "v9.0.0-rc.1")
	c := inProject(g, "v1.0.0", WriteToken)
	Equal(t, "displaced", Must(c.Publish(t.Context(), Must(c.Open(t.Context(), "notes")))), "")
}

func TestAProtectedTagIsFoundByTheCheck(t *testing.T) {
	g := NewGitLab(t)
	for protected, free := range map[string]string{"v": "api/v", "api/v": "v"} {
		g.With(func(s *GitLabState) { s.Protected = protected })
		Contains(t, fmt.Sprint(inProject(g, protected+"1.0.0", WriteToken).CheckWrite(t.Context())), "it is protected")
		Check(t, inProject(g, free+"1.0.0", WriteToken).CheckWrite(t.Context()))
	}
}

func TestAnUploadToGitLabIsReadBack(t *testing.T) {
	g := NewGitLab(t)
	g.With(func(s *GitLabState) { s.NoDuplicates = true })
	c := inProject(g, "v1.0.0", WriteToken)
	page := Must(c.Open(t.Context(), "notes"))
	g.Proxy.Set(On("^PUT", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		for _, to := range []http.ResponseWriter{httptest.NewRecorder(), w} { // a twin's upload comes first
			r.Body = io.NopCloser(strings.NewReader("one"))
			next.ServeHTTP(to, r)
		}
	}))
	put(t, c, page, "ctl", "one")

	g.Proxy.Set(On("^PUT", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Body = io.NopCloser(strings.NewReader("bad"))
		next.ServeHTTP(w, r)
	}))
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("two")), nil }
	_, err := c.Put(t.Context(), page, nil, record.File{PageName: "ctl", SHA256: Sum("two"), Size: 3}, open)
	Contains(t, fmt.Sprint(err), "does not read back")
}

func TestALinkToAnotherHostGetsNoToken(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Equal(t, "the token at the other host", r.Header.Get("Private-Token"), "")
		_, _ = io.WriteString(w, "one")
	}))
	defer elsewhere.Close()
	g := NewGitLab(t)
	c, page := publishedOn(t, g, "v1.0.0")
	g.With(func(s *GitLabState) { s.Releases[0].Assets.Links[0].URL = elsewhere.URL + "/ctl" })
	Equal(t, "the file is uploaded", put(t, c, page, "ctl", "one"), false)
	f := record.File{PageName: "ctl", SHA256: Sum("one"), Size: 3}
	Equal(t, "the page seems to hold it", Must(c.Assets(t.Context(), page)).SeemToHold(f), true)
}

func TestEditedNotesStayOnGitLab(t *testing.T) {
	g := NewGitLab(t)
	c, page := publishedOn(t, g, "v1.0.0")
	Check(t, c.ReplaceNotes(t.Context(), page, "newer"))
	Contains(t, page.Body, "newer")
	page.Body = "a person's"
	Check(t, c.ReplaceNotes(t.Context(), page, "newest"))
	Equal(t, "the notes", page.Body, "a person's")
}

func TestOnlyTheTagItselfCountsInAListing(t *testing.T) {
	g := NewGitLab(t)
	c := inProject(g, "v1.0.0", JobToken)
	g.With(func(s *GitLabState) { s.Tags = map[string]string{"v1.0.0-rc.1": commit} })
	g.Proxy.Set(On("search=", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.URL.RawQuery = ""
		next.ServeHTTP(w, r)
	}))
	Contains(t, fmt.Sprint(c.CheckTag(t.Context(), commit)), "has no tag v1.0.0")
}
