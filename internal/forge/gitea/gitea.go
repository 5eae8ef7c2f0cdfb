// Package gitea is the forge driver for Gitea and Forgejo.
package gitea

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
)

// TokenVariables lists the environment variables that may hold the token.
func TokenVariables() []string { return []string{"GITEA_TOKEN"} }

// Repository is one repository on Gitea.
type Repository struct {
	origin string
	site   string // the forge's own address, which may end in a folder
	name   string // with its owner
}

// Locate takes a repository's address on the web. It reports false for an address that is no repository's.
func Locate(address *url.URL) (Repository, bool) {
	parts := strings.Split(strings.Trim(address.Path, "/"), "/")
	if len(parts) < 2 {
		return Repository{}, false
	}
	origin := address.Scheme + "://" + address.Host
	folder, name := path.Join(parts[:len(parts)-2]...), path.Join(parts[len(parts)-2:]...)
	return Repository{origin: origin, site: strings.TrimSuffix(origin+"/"+folder, "/"), name: name}, true
}

// API returns the address of the repository's API.
func (r Repository) API() string { return r.site + "/api/v1/repos/" + r.name }

// Origins lists the schemes and hosts that may be sent the token.
func (r Repository) Origins() []string { return []string{r.origin} }

// DownloadsPath returns the path, below the repository's address, from which a page's files are served.
// Gitea takes only one part of the path for the tag, so a tag's slashes are escaped.
func (Repository) DownloadsPath(tag string) string {
	return "/releases/download/" + record.EscapeSegment(tag)
}

// TaggedCommit returns the commit that a tag is on. get reads a path below the API.
func (Repository) TaggedCommit(tag string, get func(path string) (json.RawMessage, error)) (string, error) {
	content, err := get("/tags/" + (&url.URL{Path: tag}).EscapedPath())
	if err != nil {
		return "", err
	}
	var found struct {
		Commit struct{ SHA string }
	}
	err = json.Unmarshal(content, &found)
	return found.Commit.SHA, err
}

// UploadURL returns the address that takes a page's files.
func (r Repository) UploadURL(page int64, _ string) string {
	return fmt.Sprint(r.API(), "/releases/", page, "/assets")
}

// DownloadURL returns the address of a file's content. It works with the token while the page is a draft.
func (r Repository) DownloadURL(_ int64, uuid string) string {
	return r.site + "/attachments/" + url.PathEscape(uuid)
}

// AssetPath returns a file's path below the API.
func (Repository) AssetPath(page, asset int64) string {
	return fmt.Sprint("/releases/", page, "/assets/", asset)
}

// PicksLatestByDate is true: Gitea calls its newest page the latest, whatever it is told.
func (Repository) PicksLatestByDate() bool { return true }

// HowToAllowWrites tells a user whose token is refused what to change.
func (Repository) HowToAllowWrites() string {
	return `use a token with the scope "write:repository", of a user who may write to the repository`
}

// TokenHeader returns the header that carries a token.
func (Repository) TokenHeader(token string) (name, value string) {
	return "Authorization", "Bearer " + token
}

// RateLimitWait is zero: Gitea has no rate limit of its own, so the usual retries apply to that of a proxy.
func (Repository) RateLimitWait() time.Duration { return 0 }

// CheckFile takes any file.
func (Repository) CheckFile(record.File) error { return nil }
