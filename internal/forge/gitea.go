package forge

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
)

// gitea is the driver for Gitea and Forgejo.
type gitea struct{}

func (gitea) tokenVariables() []string { return []string{"GITEA_TOKEN"} }

// locate takes all but the last two parts of the path for the forge's own, since Gitea may be served below a folder.
func (gitea) locate(repository *url.URL) (endpoints, error) {
	parts := pathParts(repository)
	if len(parts) < 2 {
		return endpoints{}, noRepository(repository)
	}
	folder, name := path.Join(parts[:len(parts)-2]...), path.Join(parts[len(parts)-2:]...)
	site := strings.TrimSuffix(originOf(repository)+"/"+folder, "/")
	return endpoints{site: site, api: site + "/api/v1/repos/" + name, trusted: []string{originOf(repository)}}, nil
}

// downloadsPath escapes a tag's slashes, since Gitea takes only one part of the path for the tag.
func (gitea) downloadsPath(tag string) string {
	return "/releases/download/" + strings.ReplaceAll(record.EscapePath(tag), "/", "%2F")
}

func (gitea) taggedCommit(ctx context.Context, c *Client, tag string) (string, error) {
	type answer struct {
		Commit struct{ SHA string }
	}
	found, err := get[answer](ctx, c, "/tags/"+(&url.URL{Path: tag}).EscapedPath())
	return found.Commit.SHA, err
}

func (gitea) uploadURL(at endpoints, page *Release) string { return at.api + page.path() + "/assets" }

func (gitea) downloadURL(at endpoints, a Asset) string {
	return at.site + "/attachments/" + url.PathEscape(a.UUID)
}

func (gitea) assetPath(page *Release, a Asset) string {
	return fmt.Sprint(page.path(), "/assets/", a.ID)
}

func (gitea) picksLatestByDate() bool { return true }
