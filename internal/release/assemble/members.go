package assemble

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

// Member is an image that another tool has made, and that has been checked against its platform.
type Member struct {
	source   registry.Reference
	platform platforms.Platform
	image    v1.Image
}

// Members returns every image that the references stand for. It refuses an image whose code is not of its platform, and
// two images for one platform.
func Members(
	ctx context.Context, client *registry.Client, inspector *verify.Inspector, sources []registry.Reference,
) ([]Member, error) {
	found, err := parallel.Map(ctx, sources, func(_ context.Context, source registry.Reference) ([]Member, error) {
		// Under the outer context, since the images are read again when they are pushed.
		members, err := membersOf(ctx, client, inspector, source)
		return members, about(source.String(), verify.AsRefusal(err))
	})
	if err != nil {
		return nil, err
	}
	members := slices.Concat(found...)
	owners := map[platforms.Platform]registry.Reference{}
	for _, m := range members {
		p := m.platform
		p.OSVersion = verify.WindowsBuild(p.OSVersion)
		if first, twice := owners[p]; twice {
			return nil, exitcode.Refuse("%s and %s are both for %s", first, m.source, p)
		}
		owners[p] = m.source
	}
	return members, nil
}

func membersOf(
	ctx context.Context, client *registry.Client, inspector *verify.Inspector, source registry.Reference,
) ([]Member, error) {
	repo, err := client.Open(source)
	if err != nil {
		return nil, err
	}
	top, err := repo.Manifest(ctx, source.Identifier())
	if err != nil {
		return nil, err
	}
	offers, err := verify.Offers(ctx, repo, top)
	if err != nil {
		return nil, err
	}
	if len(offers) == 0 {
		return nil, exitcode.Refuse("it holds no image")
	}
	var members []Member
	for _, offer := range offers {
		img, err := honestImage(ctx, repo, inspector, offer)
		if err != nil {
			return nil, err
		}
		members = append(members, Member{source: source, platform: offer.Platform, image: img})
	}
	return members, nil
}

func honestImage(
	ctx context.Context, repo registry.Repository, in *verify.Inspector, o verify.Offer,
) (v1.Image, error) {
	img, err := verify.Whole(ctx, repo, o)
	if err != nil {
		return nil, err
	}
	err = in.Image(ctx, img, o.Platform, new(verify.Row))
	if verify.IsMismatch(err) {
		return nil, fmt.Errorf("it says that it is %s, but %w", o.Platform, err)
	}
	if err != nil {
		return nil, err
	}
	return asOCI(img, o.Platform)
}

// asOCI keeps an OCI image's digest. A Docker one gets a new manifest, since mixing the two breaks podman.
func asOCI(img v1.Image, p platforms.Platform) (v1.Image, error) {
	if kind, err := img.MediaType(); err != nil || kind == types.OCIManifestSchema1 {
		return img, err
	}
	file, err := img.ConfigFile()
	if err != nil {
		return nil, err
	}
	return manifest.Image(manifest.Base{Image: img, Own: true}, p, manifest.Config{Created: file.Created.Time})
}

// Combined copies members to the tag's repository, and pushes their index there by digest.
func Combined(ctx context.Context, at staging.Images, tag record.Name, members []Member) (record.Component, error) {
	c := record.Component{Name: tag.Repository, Repository: tag.Repository, Tags: []string{tag.Tag}}
	repo, err := at(tag.Repository)
	if err != nil {
		return c, err
	}
	c.Images, err = parallel.Map(ctx, members, func(ctx context.Context, m Member) (record.Image, error) {
		pushed, err := registry.Push(ctx, repo, m.image)
		return staging.Describe(m.platform, pushed), err
	})
	if err != nil {
		return c, err
	}
	c.Digest, err = Index(ctx, at, c, nil)
	return c, err
}
