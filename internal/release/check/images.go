package check

import (
	"context"
	"errors"
	"slices"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Images is a release in one registry or layout.
type Images struct {
	consumer Consumer
	place    string
	release  *record.Release
	open     staging.Images
	opened   parallel.Memo[string, registry.Repository]
}

// Images returns the release as a place holds it. Nothing that is read there comes from the cache.
func (c Consumer) Images(place string, release *record.Release, open staging.Images) *Images {
	return &Images{consumer: c, place: place, release: release, open: open}
}

// check returns a Check that reads one repository.
func (in *Images) check(
	kind, name, repository string, run func(context.Context, registry.Repository) error,
) Check {
	return Check{Item: in.item(kind, name), Run: func(ctx context.Context) error {
		repo, err := in.opened.Get(repository, func() (registry.Repository, error) {
			repo, err := in.open(repository)
			return registry.Uncached(registry.AskOnce(repo), in.consumer.Cache), err
		})
		if err != nil {
			return err
		}
		return run(ctx, repo)
	}}
}

func (in *Images) item(kind, name string) Item { return Item{Place: in.place, Kind: kind, Name: name} }

// Content checks each index, image and artifact by its digest.
func (in *Images) Content() (checks []Check) {
	for _, c := range in.release.Indexes() {
		listsItsImages := func(ctx context.Context, repo registry.Repository) error { return index(ctx, repo, c) }
		checks = append(checks, in.check("index", c.Name, c.Repository, listsItsImages))
		for _, img := range placedImages(c) {
			isWhole := func(ctx context.Context, repo registry.Repository) error { return in.image(ctx, repo, img) }
			checks = append(checks, in.check("image", img.name, img.Repository, isWhole))
		}
	}
	for _, a := range in.release.Artifacts {
		isWhole := func(ctx context.Context, repo registry.Repository) error {
			_, err := download(ctx, repo, record.Subject{Repository: a.Repository, Digest: a.Digest})
			return err
		}
		checks = append(checks, in.check(a.Kind, a.Name, a.Repository, isWhole))
	}
	return checks
}

// placedImage is an image in one of the repositories that hold it.
type placedImage struct {
	record.Subject
	name  string
	offer verify.Offer
}

func placedImages(c record.Component) (all []placedImage) {
	for _, img := range c.Images {
		placed := placedImage{
			Subject: record.Subject{Repository: c.Repository, Digest: img.Digest},
			name:    c.Name + " " + img.Platform.String(),
			offer:   offerOf(img),
		}
		all = append(all, placed)
		for _, repository := range img.OtherRepositories(c) {
			other := placed
			other.Repository = repository
			other.name += " in " + repository
			all = append(all, other)
		}
	}
	return all
}

func offerOf(img record.Image) verify.Offer {
	return verify.Offer{Platform: img.Platform, Digest: img.Digest}
}

// download reads a manifest, and all its blobs.
func download(ctx context.Context, repo registry.Repository, subject record.Subject) (registry.Manifest, error) {
	m, err := repo.Manifest(ctx, subject.Digest.String())
	if errors.Is(err, registry.ErrNotFound) {
		return m, verify.Mismatchf("its manifest %s is missing", subject.Digest)
	}
	if err != nil {
		return m, err
	}
	return m, verify.Blobs(ctx, repo, m)
}

func index(ctx context.Context, repo registry.Repository, c record.Component) error {
	m, err := download(ctx, repo, c.Subjects()[0])
	if err != nil {
		return err
	}
	offers, err := verify.Offers(ctx, repo, m)
	if err != nil {
		return err
	}
	isUnlisted := func(img record.Image) bool { return !slices.Contains(offers, offerOf(img)) }
	if len(offers) != len(c.Images) || slices.ContainsFunc(c.Images, isUnlisted) {
		return verify.Mismatchf("it does not list the images that its record does")
	}
	return nil
}

func (in *Images) image(ctx context.Context, repo registry.Repository, img placedImage) error {
	m, err := download(ctx, repo, img.Subject)
	if err != nil {
		return err
	}
	row, err := in.consumer.Inspector.Offer(ctx, repo, img.offer)
	switch {
	case err != nil:
		return err
	case !row.OK:
		return verify.Mismatchf("%s", row.Problem)
	case len(m.Blobs()) <= len(m.Layers):
		return Note("its base's layers on the vendor's servers were not read")
	}
	return nil
}

// VersionTags checks each chart's tag, and each that holds the version. Any other may have moved on to a newer release.
func (in *Images) VersionTags() (checks []Check) {
	v := in.release.Version
	isTagged := map[record.Subject]bool{}
	for _, t := range in.release.Tags() {
		if !t.IsChart() && !version.HeldBy(t.Tag, v) {
			continue
		}
		isTagged[record.Subject{Repository: t.Repository, Digest: t.Digest}] = true
		namesIt := func(ctx context.Context, repo registry.Repository) error {
			return history.CheckVersionTag(ctx, repo, t, v)
		}
		checks = append(checks, in.check("tag", t.String(), t.Repository, namesIt))
	}
	for _, c := range in.release.Signed() {
		if !isTagged[c.Subjects()[0]] {
			const note = Note("no tag holds the version, so it was read by its digest alone")
			checks = append(checks, Known(in.item("tag", c.Repository), note))
		}
	}
	return checks
}

// LayoutName checks one of the names that a layout gives in place of tags.
func (in *Images) LayoutName(t record.Tag) Check {
	return in.check("tag", t.Tag, t.Repository, func(ctx context.Context, repo registry.Repository) error {
		digest, err := registry.DigestOrZero(ctx, repo, t.Tag)
		if err == nil && digest != t.Digest {
			return verify.Mismatchf("it is gone, or names another image")
		}
		return err
	})
}
