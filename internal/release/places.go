package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/forge"
	"github.com/viaduct-build/viaduct/internal/gate"
	"github.com/viaduct-build/viaduct/internal/process"
	"github.com/viaduct-build/viaduct/internal/publish"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/shelf"
	"github.com/viaduct-build/viaduct/internal/site"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/verify"
)

// forPushing returns a spec with only the places that this release may go to, and says which it may not.
func forPushing(s Services, spec record.Spec) record.Spec {
	kept, warnings, notes := spec.Pushed()
	for _, warning := range warnings {
		s.Log.Warn("%s", warning)
	}
	for _, note := range notes {
		s.Log.Once("%s", note)
	}
	return kept
}

// checkPlaces refuses a repository that its registry cannot have.
func checkPlaces(spec record.Spec) error {
	var problems config.Problems
	for _, repository := range spec.Repositories() {
		if err := registry.CheckPlace(repository); err != nil {
			problems.Add(config.Position{}, "%v", err)
		}
	}
	return problems.Err("")
}

// withPlaces adds the spec's extra registries and its page. shared may be nil.
func (r route) withPlaces(s Services, shared store.Store, rule publish.Options) (route, error) {
	for _, extra := range r.spec.Extras() {
		r.to.Destinations = append(r.to.Destinations, publish.ExtraTags(extra, r.site.Images, shared, rule))
	}
	wanted := r.spec.Page
	if wanted == nil {
		return r, nil
	}
	var err error
	token := forge.TokenFor(wanted.Kind, s.Environ)
	r.forge, err = forge.New(*wanted, forge.Options{Policy: s.Policy, Token: token, Insecure: s.Insecure})
	if err != nil {
		return route{}, err
	}
	r.page = publish.Page(r.forge, *wanted, s.Cache, rule)
	r.to.Destinations = append(r.to.Destinations, r.page)
	return r, nil
}

// checkPage finds a tag that the forge lacks, or a page that can take no more files.
func (r route) checkPage(ctx context.Context) error {
	if r.page == nil {
		return nil
	}
	if !r.forge.HasToken() {
		return forge.ErrNoToken
	}
	return publish.CheckPage(ctx, r.page, r.spec)
}

// checkElsewhere checks a release's extra registries and its page, as far as this reader can see them, and says which.
func checkElsewhere(ctx context.Context, s Services, release *record.Release) error {
	for _, d := range release.Destinations {
		var err error
		switch {
		case d.Page != nil:
			err = checkPageOf(ctx, s, release, *d.Page)
		case d.Kind == record.KindRegistry:
			at, there := site.InRegistry(s.HastyRegistry, nil), release.In(d.Address)
			err = gate.PresentIn(ctx, at, there)
			if err == nil {
				err = shelf.CheckVersionTags(ctx, at, there)
			}
		default:
			err = errors.New("this Viaduct does not know its kind")
		}
		switch {
		case verify.IsMismatch(err) || ctx.Err() != nil:
			return fmt.Errorf("at %s, %w", d.Address, err)
		case err != nil:
			s.Log.Warn("%s of %s is not checked: %v", d.Address, release.Version, err)
		default:
			s.Log.Once("%s is whole at %s too", release.Version, d.Address)
		}
	}
	return nil
}

func checkPageOf(ctx context.Context, s Services, release *record.Release, page record.Page) error {
	options := forge.Options{Policy: s.HastyPolicy, Insecure: s.Insecure}
	if isOwnForge(page, s.Environ) {
		options.Token = forge.TokenFor(page.Kind, s.Environ)
	}
	client, err := forge.New(page, options)
	if err != nil {
		return err
	}
	found, err := client.Find(ctx)
	switch isPublic := found != nil && !found.Draft; {
	case err != nil:
		return err
	case !isPublic && page.Draft:
		return errors.New("it was left as a draft")
	case !isPublic:
		return verify.Mismatchf("the page is gone, or is a draft again")
	}
	assets, err := client.Assets(ctx, found)
	if err != nil {
		return err
	}
	for _, f := range release.PageFiles() {
		if !assets.SeemToHold(f) {
			return verify.Mismatchf("the file %s is missing, or is another", f.PageName)
		}
	}
	return nil
}

// isOwnForge reports whether a reader's token is meant for a page's host, which only a stored record names.
func isOwnForge(page record.Page, environ []string) bool {
	u, err := url.Parse(page.Repository)
	own := cmp.Or(process.Getenv(environ, "GITHUB_SERVER_URL"), "https://github.com")
	return err == nil && strings.TrimRight(own, "/") == u.Scheme+"://"+u.Host
}
