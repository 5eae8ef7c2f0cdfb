package gitea

import (
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestLocate(t *testing.T) {
	for address, want := range map[string]string{
		"https://x.test/a/b":     "https://x.test/api/v1/repos/a/b [https://x.test]",
		"https://x.test/git/a/b": "https://x.test/git/api/v1/repos/a/b [https://x.test]",
	} {
		r, _ := Locate(Must(url.Parse(address)))
		Equal(t, address, fmt.Sprint(r.API(), " ", r.Origins()), want)
	}
	_, ok := Locate(Must(url.Parse("https://x.test/a")))
	Equal(t, "an owner is a repository", ok, false)
}

func TestTaggedCommit(t *testing.T) {
	get := func(path string) (json.RawMessage, error) {
		Equal(t, "the path", path, "/tags/x/v1%231")
		return json.RawMessage(`{"id": "of the tag", "commit": {"sha": "c0ffee"}}`), nil
	}
	Equal(t, "the commit", Must(Repository{}.TaggedCommit("x/v1#1", get)), "c0ffee")
}

func TestAFilesAddresses(t *testing.T) {
	r, _ := Locate(Must(url.Parse("https://x.test/git/a/b")))
	Equal(t, "to upload", r.UploadURL(1, "https://other.test"), "https://x.test/git/api/v1/repos/a/b/releases/1/assets")
	Equal(t, "to read back", r.DownloadURL(2, "u/u"), "https://x.test/git/attachments/u%2Fu")
	Equal(t, "to delete", r.AssetPath(1, 2), "/releases/1/assets/2")
	Equal(t, "for users", r.DownloadsPath("x/v1+2"), "/releases/download/x%2Fv1%2B2")
}
