//go:build integration

package forge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// onGitea starts a real Gitea. It returns what makes a client for a new tag there, and the commit of all tags.
func onGitea(t *testing.T) (newClient func(tag string) *Client, commit string) {
	host := Gitea(t)
	GiteaAPI(t, host, http.MethodPost, "orgs/ci/repos", `{"name": "demo", "auto_init": true, "default_branch": "main"}`)
	var token struct{ SHA1 string }
	issued := GiteaAPI(t, host, http.MethodPost, "users/"+Robot+"/tokens", `{"name": "test", "scopes": ["all"]}`)
	Check(t, json.Unmarshal([]byte(issued), &token))
	var branch struct{ Commit struct{ ID string } }
	Check(t, json.Unmarshal([]byte(GiteaAPI(t, host, http.MethodGet, "repos/ci/demo/branches/main", "")), &branch))
	return func(tag string) *Client {
		GiteaAPI(t, host, http.MethodPost, "repos/ci/demo/tags", fmt.Sprintf(`{"tag_name": %q, "target": "main"}`, tag))
		page := record.Page{Repository: "http://" + host + "/ci/demo", Kind: KindGitea, Tag: tag}
		return Must(New(page, Options{Token: token.SHA1}))
	}, branch.Commit.ID
}

func TestAPageOnGitea(t *testing.T) {
	newClient, commit := onGitea(t)
	c := newClient("api/v1.0.0")
	Check(t, c.CheckWrite(t.Context()))
	Check(t, c.CheckTag(t.Context(), commit))
	Contains(t, fmt.Sprint(c.CheckTag(t.Context(), "decade")), "this build is of decade")

	page := Must(c.Open(t.Context(), "notes"))
	Equal(t, "it starts as a draft", page.Draft, true)
	Equal(t, "a new file is uploaded", put(t, c, page, "tool", "first"), true)
	Equal(t, "the same file is uploaded", put(t, c, page, "tool", "first"), false)
	Equal(t, "a file of the same size is uploaded", put(t, c, page, "tool", "other"), true)
	Equal(t, "files on the page", len(Must(c.Assets(t.Context(), page))), 1)
	Must(c.Publish(t.Context(), page))
	Equal(t, "it is still a draft", Must(c.Find(t.Context())).Draft, false)
}

func TestAWithdrawnPageOnGitea(t *testing.T) {
	newClient, _ := onGitea(t)
	var c *Client
	for _, tag := range []string{"v1.0.0", "v1.1.0"} {
		c = newClient(tag)
		page := Must(c.Open(t.Context(), "notes"))
		put(t, c, page, "tool", "content")
		Must(c.Publish(t.Context(), page))
	}
	latest := func() string { return Must(get[Release](t.Context(), c.connection, "/releases/latest")).Tag }
	page := func() *Release { return Must(c.Find(t.Context())) }
	notes := page().Body

	Check(t, c.Withdraw(t.Context(), page(), "it loses data"))
	Equal(t, "the latest", latest(), "v1.0.0")
	Contains(t, page().Body, "withdrawn", "it loses data")
	Check(t, c.Restore(t.Context(), page()))
	Equal(t, "the notes", page().Body, notes)
	Equal(t, "it is a prerelease", page().Prerelease, false)

	Check(t, c.DeleteFiles(t.Context(), page(), []record.File{{PageName: "tool"}}))
	Equal(t, "files on the page", len(Must(c.Assets(t.Context(), page()))), 0)
}

func TestAnArchivedRepositoryOnGiteaTakesNoRelease(t *testing.T) {
	newClient, _ := onGitea(t)
	c := newClient("v1.0.0")
	GiteaAPI(t, Must(url.Parse(c.page.Repository)).Host, http.MethodPatch, "repos/ci/demo", `{"archived": true}`)
	Contains(t, fmt.Sprint(c.CheckWrite(t.Context())), "is archived")
}
