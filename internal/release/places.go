package release

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
)

// forPushing removes the destinations and names that this push may not write, and reports each.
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

// withPlaces adds the spec's further destinations, such as its extra registries and its page. shared may be nil.
func (r route) withPlaces(s Services, shared store.Store, rule publish.Options) (route, error) {
	access := publish.Access{
		Options:  rule,
		Images:   r.site.Images,
		Shared:   shared,
		Cache:    s.Cache,
		Policy:   s.Policy,
		Environ:  s.Environ,
		Insecure: s.Insecure,
	}
	for _, place := range r.spec.Destinations() {
		d, err := access.Open(place)
		if err != nil {
			return route{}, err
		}
		r.to.Destinations = append(r.to.Destinations, d)
	}
	return r, nil
}

// verifyStored checks a stored release at all of its destinations. Extra registries and the page are checked on a
// best-effort basis, with few retries.
func verifyStored(
	ctx context.Context, s Services, from history.Releases, release *record.Release, depth gate.Depth,
) error {
	further := publish.Access{
		Options:  publish.Options{Log: s.Log},
		Images:   staging.Remote(s.BestEffortRegistry),
		Policy:   s.BestEffortPolicy,
		Environ:  s.Environ,
		Insecure: s.Insecure,
	}
	return publish.Verify(ctx, release, from.Site(release, s.Registry), further, depth)
}
