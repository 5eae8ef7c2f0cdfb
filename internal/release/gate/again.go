package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
)

// Standing reads a finished release back, so that its tags and markers can return to it. It goes by the files' sizes,
// since a rollback should not wait for downloads.
func Standing(ctx context.Context, at staging.Site, release *record.Release) (Passed, error) {
	if err := CheckComplete(release); err != nil {
		return Passed{}, err
	}
	return readBack(ctx, at, release, sized)
}

// Again reads back a stored release that has passed its gates, in all its registries, so that it can get all its names.
// The release is a draft, or is finished.
func Again(ctx context.Context, at staging.Site, release *record.Release) (Passed, error) {
	if release.State != record.StateDraft {
		if err := CheckComplete(release); err != nil {
			return Passed{}, err
		}
	}
	p, err := readBack(ctx, at, release, named)
	if err != nil {
		return Passed{}, err
	}
	others, err := readExtras(ctx, at, Candidate{Release: release}, Host{})
	if err != nil {
		return Passed{}, err
	}
	p.adopt(others)
	return p, nil
}

// Promoted reads back the images and artifacts of a release in a registry that "promote" has copied it to without a
// store. No record lists what was made anew for that copy, so version tags say which it is.
func Promoted(ctx context.Context, at staging.Site, release *record.Release, prefix string) (Passed, error) {
	there := release.At(prefix)
	there.Files = nil
	if err := findArtifacts(ctx, at, there); err != nil {
		return Passed{}, err
	}
	if there.Payload != nil {
		if err := findPayload(ctx, at, there); err != nil {
			return Passed{}, err
		}
	}
	return Part(ctx, at, there)
}

// findArtifacts leaves out the charts, whose tags never move. It also leaves out an artifact that has no version tag
// and was rendered to other content.
func findArtifacts(ctx context.Context, at staging.Site, release *record.Release) error {
	listed := slices.DeleteFunc(release.Artifacts, record.Artifact.IsChart)
	release.Artifacts = nil
	for _, a := range listed {
		repo, err := at.Images(a.Repository)
		if err != nil {
			return err
		}
		tag := a.VersionTag(release.Version)
		a.Digest, err = registry.DigestOrZero(ctx, repo, cmp.Or(tag, a.Digest.String()))
		switch {
		case err != nil:
			return err
		case a.Digest != v1.Hash{}:
			release.Artifacts = append(release.Artifacts, a)
		case tag != "":
			return verify.Mismatchf("its artifact is missing from %s", repo)
		}
	}
	return nil
}

func findPayload(ctx context.Context, at staging.Site, release *record.Release) error {
	payload := release.Payload
	repo, err := at.Images(payload.Repository)
	if err != nil {
		return err
	}
	tag := payload.VersionTag(release.Version)
	if tag == "" {
		return verify.Mismatchf("its payload in %s has no tag that holds the version", repo)
	}
	index, err := repo.Manifest(ctx, tag)
	if errors.Is(err, registry.ErrNotFound) {
		return verify.Mismatchf("its payload is missing from %s", repo)
	}
	if err != nil {
		return err
	}
	offers, err := verify.Offers(ctx, repo, index)
	payload.Digest = index.Digest
	payload.Images = nil
	for _, offer := range offers {
		payload.Images = append(payload.Images, record.Image{Platform: offer.Platform, Digest: offer.Digest})
	}
	return err
}
