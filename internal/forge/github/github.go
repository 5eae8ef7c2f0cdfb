// Package github is the forge driver for github.com, GitHub Enterprise Cloud and GitHub Enterprise Server.
package github

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
)

// TokenVariables lists the environment variables that may hold the token. The first that is set counts.
func TokenVariables() []string { return []string{"GITHUB_TOKEN", "GH_TOKEN"} }

// Repository is one repository on GitHub.
type Repository struct {
	api     string
	origins []string
}

// Locate takes a repository's address on the web. It reports false for an address that is no repository's.
func Locate(address *url.URL) (Repository, bool) {
	name, host := strings.Trim(address.Path, "/"), address.Host
	if strings.Count(name, "/") != 1 {
		return Repository{}, false
	}
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		api := "https://api." + host
		return Repository{api: api + "/repos/" + name, origins: []string{api, "https://uploads." + host}}, true
	}
	// Enterprise Server takes uploads at its own host, or at a subdomain if it isolates those.
	site := address.Scheme + "://" + host
	origins := []string{site, address.Scheme + "://uploads." + host}
	return Repository{api: site + "/api/v3/repos/" + name, origins: origins}, true
}

// API returns the address of the repository's API.
func (r Repository) API() string { return r.api }

// Origins lists the schemes and hosts that may be sent the token.
func (r Repository) Origins() []string { return r.origins }

// DownloadsPath returns the path, below the repository's address, from which a page's files are served.
func (Repository) DownloadsPath(tag string) string {
	return "/releases/download/" + record.EscapePath(tag)
}

// TaggedCommit follows an annotated tag, and a tag of a tag, to the commit. get reads a path below the API.
func (Repository) TaggedCommit(tag string, get func(path string) (json.RawMessage, error)) (string, error) {
	const deepest = 10
	path := "/git/ref/tags/" + (&url.URL{Path: tag}).EscapedPath()
	for range deepest {
		content, err := get(path)
		if err != nil {
			return "", err
		}
		var found struct {
			Object struct{ Type, SHA string }
		}
		if err := json.Unmarshal(content, &found); err != nil || found.Object.Type != "tag" {
			return found.Object.SHA, err
		}
		path = "/git/tags/" + url.PathEscape(found.Object.SHA)
	}
	return "", fmt.Errorf("it leads through more than %d other tags", deepest)
}

// UploadURL returns the address that takes a page's files. offered is the URI template that the page gives for that.
func (Repository) UploadURL(_ int64, offered string) string {
	address, _, _ := strings.Cut(offered, "{")
	return address
}

// DownloadURL returns the address of a file's content. It works with the token while the page is a draft.
func (r Repository) DownloadURL(asset int64, _ string) string { return r.api + r.AssetPath(0, asset) }

// AssetPath returns a file's path below the API.
func (Repository) AssetPath(_, asset int64) string { return fmt.Sprint("/releases/assets/", asset) }

// PicksLatestByDate is false: GitHub's latest release is the one that it is told.
func (Repository) PicksLatestByDate() bool { return false }

// HowToAllowWrites tells a user whose token is refused what to change.
func (Repository) HowToAllowWrites() string {
	return `on GitHub Actions, give the job "permissions: {contents: write}"`
}

// TokenHeader returns the header that carries a token.
func (Repository) TokenHeader(token string) (name, value string) {
	return "Authorization", "Bearer " + token
}

// RateLimitWait is how long GitHub's manual says to wait after a rate limit whose answer gives no time.
func (Repository) RateLimitWait() time.Duration { return time.Minute }

// CheckFile refuses a file that is known to be empty.
func (Repository) CheckFile(f record.File) error {
	if f.SHA256 == fmt.Sprintf("%x", sha256.Sum256(nil)) {
		return fmt.Errorf("%s is empty, and GitHub takes no empty file; give it content, or leave it out", f.PageName)
	}
	return nil
}
