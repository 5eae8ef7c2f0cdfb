package github

import (
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestLocate(t *testing.T) {
	for address, want := range map[string]string{
		"https://github.com/a/b": "https://api.github.com/repos/a/b " +
			"[https://api.github.com https://uploads.github.com]",
		"https://c.ghe.com/a/b": "https://api.c.ghe.com/repos/a/b [https://api.c.ghe.com https://uploads.c.ghe.com]",
		"https://x.test/a/b/":   "https://x.test/api/v3/repos/a/b [https://x.test https://uploads.x.test]",
		"https://x.test/a/b/c":  " []",
		"https://x.test/a":      " []",
	} {
		r, ok := Locate(Must(url.Parse(address)))
		Equal(t, address, fmt.Sprint(r.API(), " ", r.Origins()), want)
		Equal(t, address+" is a repository", ok, want != " []")
	}
}

func TestTaggedCommit(t *testing.T) {
	answers := map[string]string{
		"/git/ref/tags/x/v1": `{"object": {"type": "tag", "sha": "outer"}}`,
		"/git/tags/outer":    `{"object": {"type": "tag", "sha": "inner"}}`,
		"/git/tags/inner":    `{"object": {"type": "commit", "sha": "c0ffee"}}`,
		"/git/ref/tags/loop": `{"object": {"type": "tag", "sha": "loop"}}`,
		"/git/tags/loop":     `{"object": {"type": "tag", "sha": "loop"}}`,
	}
	get := func(path string) (json.RawMessage, error) { return json.RawMessage(answers[path]), nil }
	Equal(t, "a tag of a tag", Must(Repository{}.TaggedCommit("x/v1", get)), "c0ffee")
	Contains(t, fmt.Sprint(Repository{}.TaggedCommit("loop", get)), "more than 10 other tags")
}

func TestAFilesAddresses(t *testing.T) {
	r, _ := Locate(Must(url.Parse("https://github.com/a/b")))
	Equal(t, "to upload", r.UploadURL(1, "https://up.test/1/assets{?name,label}"), "https://up.test/1/assets")
	Equal(t, "to read back", r.DownloadURL(2, ""), "https://api.github.com/repos/a/b/releases/assets/2")
	Equal(t, "to delete", r.AssetPath(1, 2), "/releases/assets/2")
	Equal(t, "for users", r.DownloadsPath("x/v1+2"), "/releases/download/x/v1%2B2")
}
