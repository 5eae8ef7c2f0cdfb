package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// gitHubPackage is a repository of GHCR, as GitHub's REST API sees it. Each manifest is a version of the package.
type gitHubPackage struct {
	mu       sync.Mutex
	versions string           // the URL of their list, which differs for users and organisations
	ids      map[string]int64 // by digest
}

// deleteOnGitHub deletes a manifest with all its tags. GHCR itself deletes nothing, and GitHub deletes no tag alone.
func (r *Remote) deleteOnGitHub(ctx context.Context, ref string) error {
	if !isDigest(ref) {
		return &deleteRefused{answer: "GitHub deletes a tag only with its manifest"}
	}
	_, token, err := r.login()
	if err != nil {
		return err
	}
	p, _ := r.client.packages.Get(r.repo.Name(), func() (*gitHubPackage, error) {
		return &gitHubPackage{ids: map[string]int64{}}, nil
	})
	version, err := p.find(ctx, r, token, ref)
	if err != nil || version == "" {
		return err
	}
	_, _, err = r.callVendor(ctx, vendorCall{method: http.MethodDelete, url: version, token: token})
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.ids, ref) // the same manifest gets a new ID if it is pushed again
	return nil
}

// find returns the URL of a digest's version, or "" if the registry lacks the digest. The API has no search, so find
// remembers every page that it reads. The newest versions come first.
func (p *gitHubPackage) find(ctx context.Context, r *Remote, token, digest string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.versions == "" {
		if err := p.locate(ctx, r, token); err != nil {
			return "", err
		}
	}
	if p.ids[digest] == 0 {
		_, err := r.Digest(ctx, digest)
		if errors.Is(err, ErrNotFound) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		if err := p.readUntil(ctx, r, token, digest); err != nil {
			return "", err
		}
	}
	if p.ids[digest] == 0 {
		return "", &deleteRefused{answer: "GitHub does not list the manifest among the package's versions"}
	}
	return fmt.Sprintf("%s/%d", p.versions, p.ids[digest]), nil
}

// locate learns whether the package is an organisation's or a user's.
func (p *gitHubPackage) locate(ctx context.Context, r *Remote, token string) error {
	owner, name, _ := strings.Cut(r.repo.RepositoryStr(), "/")
	api := r.client.options.gitHub().URL
	for _, kind := range []string{"orgs", "users"} {
		versions := fmt.Sprintf("%s/%s/%s/packages/container/%s/versions", api, kind, owner, url.PathEscape(name))
		call := vendorCall{method: http.MethodGet, url: versions + "?per_page=1", token: token}
		_, found, err := r.callVendor(ctx, call)
		if err != nil {
			return err
		}
		if found {
			p.versions = versions
			return nil
		}
	}
	return &deleteRefused{answer: "GitHub shows this token no such package; it needs the package's Admin role"}
}

// readUntil stops after the first page if that has the digest. Otherwise it reads the whole list at once, because
// each delete shifts the later pages.
func (p *gitHubPackage) readUntil(ctx context.Context, r *Remote, token, digest string) error {
	const pageSize = 100
	for page := 1; ; page++ {
		address := fmt.Sprintf("%s?per_page=%d&page=%d", p.versions, pageSize, page)
		body, found, err := r.callVendor(ctx, vendorCall{method: http.MethodGet, url: address, token: token})
		if err != nil || !found {
			return err
		}
		var versions []struct {
			ID   int64
			Name string // the digest
		}
		if err := json.Unmarshal(body, &versions); err != nil {
			return fmt.Errorf("GitHub's list of the versions of %s cannot be read: %w", r, err)
		}
		for _, v := range versions {
			p.ids[v.Name] = v.ID
		}
		if len(versions) < pageSize || page == 1 && p.ids[digest] != 0 {
			return nil
		}
	}
}
