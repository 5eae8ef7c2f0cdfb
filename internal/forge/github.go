package forge

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
)

// github is the driver for github.com, GitHub Enterprise Cloud and GitHub Enterprise Server.
type github struct{}

func (github) tokenVariables() []string { return []string{"GITHUB_TOKEN", "GH_TOKEN"} }

func (github) locate(repository *url.URL) (endpoints, error) {
	parts := pathParts(repository)
	if len(parts) != 2 {
		return endpoints{}, noRepository(repository)
	}
	site, host := originOf(repository), repository.Host
	below := "/repos/" + path.Join(parts...)
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		api := "https://api." + host
		return endpoints{site: site, api: api + below, trusted: []string{api, "https://uploads." + host}}, nil
	}
	// Enterprise Server takes uploads at its own host, or at a subdomain if it isolates those.
	trusted := []string{site, repository.Scheme + "://uploads." + host}
	return endpoints{site: site, api: site + "/api/v3" + below, trusted: trusted}, nil
}

func (github) downloadsPath(tag string) string { return "/releases/download/" + record.EscapePath(tag) }

// taggedCommit follows an annotated tag, and a tag of a tag, to the commit.
func (github) taggedCommit(ctx context.Context, c *Client, tag string) (string, error) {
	const deepest = 10
	type pointer struct {
		Object struct{ Type, SHA string }
	}
	found, err := get[pointer](ctx, c, "/git/ref/tags/"+(&url.URL{Path: tag}).EscapedPath())
	for depth := 0; err == nil && found.Object.Type == "tag" && depth < deepest; depth++ {
		found, err = get[pointer](ctx, c, "/git/tags/"+url.PathEscape(found.Object.SHA))
	}
	return found.Object.SHA, err
}

// uploadURL cuts the parameters off the page's URI template.
func (github) uploadURL(_ endpoints, page *Release) string {
	address, _, _ := strings.Cut(page.UploadURL, "{")
	return address
}

func (g github) downloadURL(at endpoints, a Asset) string { return at.api + g.assetPath(nil, a) }

func (github) assetPath(_ *Release, a Asset) string { return fmt.Sprint("/releases/assets/", a.ID) }

func (github) picksLatestByDate() bool { return false }
