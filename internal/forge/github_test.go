package forge

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const commit = "0123456789012345678901234567890123456789"

// onGitHub returns a client for a tag that the stand-in has.
func onGitHub(t *testing.T, g *GitHub, tag, token string) *Client {
	t.Helper()
	g.With(func(s *GitHubState) { s.Tags[tag] = commit })
	return Must(New(record.Page{Repository: g.URL, Kind: KindGitHub, Tag: tag}, Options{Token: token}))
}

// put uploads a file, and reports whether that was needed.
func put(t *testing.T, c *Client, page *Release, name, content string) bool {
	f := record.File{PageName: name, SHA256: Sum(content), Size: int64(len(content))}
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
	return Must(c.Put(t.Context(), page, Must(c.Assets(t.Context(), page)), f, open))
}

func TestGitHubChecks(t *testing.T) {
	g := NewGitHub(t)
	c := onGitHub(t, g, "api/v1.0.0", WriteToken)
	Check(t, c.CheckWrite(t.Context()))
	Check(t, c.CheckTag(t.Context(), commit))
	Contains(t, fmt.Sprint(c.CheckTag(t.Context(), "decade")), "on 0123456, and this build is of decade")
	Contains(t, fmt.Sprint(onGitHub(t, g, "v1", ReadToken).CheckWrite(t.Context())), "cannot write releases")
	Equal(t, "without a token", onGitHub(t, g, "v1", "").CheckWrite(t.Context()), ErrNoToken)
	g.With(func(s *GitHubState) { s.Archived = true })
	Contains(t, fmt.Sprint(c.CheckWrite(t.Context())), "is archived")
	g.With(func(s *GitHubState) { clear(s.Tags) })
	Contains(t, fmt.Sprint(c.CheckTag(t.Context(), commit)), "has no tag api/v1.0.0")
	Equal(t, "the pages that the checks made", len(g.Pages("")), 0)
}

func TestGitHubFilesAreUploadedOnceAndReadBack(t *testing.T) {
	for _, noDigests := range []bool{false, true} {
		g := NewGitHub(t)
		g.With(func(s *GitHubState) { s.NoDigests = noDigests })
		c := onGitHub(t, g, "v1.0.0", WriteToken)
		page := Must(c.Open(t.Context(), "notes"))
		Equal(t, "a new file", put(t, c, page, "ctl", "one"), true)
		Equal(t, "the same again", put(t, onGitHub(t, g, "v1.0.0", WriteToken), page, "ctl", "one"), false)
		Equal(t, "another of its size", put(t, c, page, "ctl", "two"), true)
		Equal(t, "the page", fmt.Sprint(g.Pages("v1.0.0")[0].Files()), "map[ctl:two]")
		g.With(func(s *GitHubState) { Equal(t, "the token reached the storage host", s.Leaked, false) })
	}
}

func TestGitHubGetsNoUploadAtAnotherHost(t *testing.T) {
	g := NewGitHub(t)
	c := onGitHub(t, g, "v1.0.0", WriteToken)
	page := Must(c.Open(t.Context(), "notes"))
	other := NewGitHub(t)
	page.UploadURL = other.URL + "/upload{?name}"
	_, err := c.Put(t.Context(), page, nil, record.File{PageName: "ctl"}, nil)
	Contains(t, fmt.Sprint(err), "not its own host")
	Equal(t, "requests to that host", len(other.Proxy.Requests("")), 0)
}

func TestOnlyTheHighestFinalReleaseIsGitHubsLatest(t *testing.T) {
	g := NewGitHub(t)
	for _, tag := range []string{"v1.0.0", "v2.0.0", "v1.0.1", "v3.0.0-rc.1"} {
		c := onGitHub(t, g, tag, WriteToken)
		page := Must(c.Open(t.Context(), "notes"))
		Equal(t, tag+" starts as a draft", g.Pages(tag)[0].Draft, true)
		Equal(t, "what it displaces", Must(c.Publish(t.Context(), page)), "")
		Equal(t, tag+" stays a draft", g.Pages(tag)[0].Draft, false)
	}
	g.With(func(s *GitHubState) { Equal(t, "the latest", s.Latest, "v2.0.0") })
}

func TestADraftKeepsThePersonsNotes(t *testing.T) {
	g := NewGitHub(t)
	c := onGitHub(t, g, "v1.0.0", WriteToken)
	Must(c.Open(t.Context(), "first"))
	Contains(t, Must(c.Open(t.Context(), "second")).Body, "second")
	g.With(func(s *GitHubState) { s.Releases[0].Body = "edited" })
	Equal(t, "the notes", Must(c.Open(t.Context(), "third")).Body, "edited")
	Equal(t, "the pages", len(g.Pages("v1.0.0")), 1)
}
