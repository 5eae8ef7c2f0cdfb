package publish

import (
	"context"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/shelf"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Holders find out what a tag's manifest does not say of the release that has the tag: whether it is a preview,
// and its commit's place on a branch. Neither is in the manifest, so that neither changes a digest.
type Holders struct {
	Records store.Store // the release's store, or dist/. nil for none
	// Generation asks the checkout about a commit, for a release that has no record. nil without a checkout.
	Generation func(ctx context.Context, commit string) int64
}

// holderOf returns the release that has a tag now, given the annotations of its manifest.
func (o Options) holderOf(
	ctx context.Context, tag string, ours bid, annotations map[string]string,
) (version.Release, error) {
	now := record.RankOf(annotations)
	// A tag that spells our version names that version, whoever pushed it. But "dev" is a moving tag of many projects.
	if version.Spells(tag, ours.Version) && (ours.Version != version.Dev || now.Version == "") {
		now.Version = ours.Version
		now.Preview = version.IsDirty(now.Version)
	}
	winsAnyway := !ours.Preview && ours.branch == "" && ours.Against(now) == version.Newer
	if now.Version == "" || now.Preview || winsAnyway {
		return now, nil
	}
	var found *record.Release
	if o.Holders.Records != nil {
		var err error
		found, err = shelf.Shelf{Store: o.Holders.Records, Profile: ours.profile}.FindInAnyProfile(ctx, now.Version)
		if err != nil && !o.Force {
			return now, err
		}
	}
	if found != nil && found.Pushed {
		now.Generation = found.Generation
		now.Preview = found.IsPreview() || found.ReplacesPreview && !ours.Preview && now.Version == ours.Version
		return now, nil
	}
	if ours.branch != "" && ours.Generation != 0 && o.Holders.Generation != nil {
		now.Generation = o.Holders.Generation(ctx, annotations[specs.AnnotationRevision])
	}
	// Without a record, a preview takes for a preview whatever may be one, where the user has said that it may.
	now.Preview = ours.Preview && !version.IsFinal(now.Version) && (!ours.ownOnly || o.Force)
	return now, nil
}
