package produce

import (
	"context"
	"fmt"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/compile/buildkit"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/bases"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/manifest"
)

// earlierImage returns the image that an earlier run built from the same Dockerfile and the same clean commit. A
// Dockerfile may not build reproducibly, but a rerun must give the same digests.
func earlierImage(earlier *record.Release, spec record.Spec, t config.Target) (verify.Offer, bool) {
	cleanCommit := spec.Commit != "" && !spec.IsDirty()
	if t.Dockerfile == nil || earlier == nil || !cleanCommit || earlier.Difference(spec.Source) != "" {
		return verify.Offer{}, false
	}
	for _, c := range earlier.Components {
		if c.Name != t.Component || c.Repository != spec.Qualify(t.Repository) {
			continue
		}
		for _, img := range c.Images {
			if img.IsFor(t.Platform) {
				return verify.Offer{Platform: img.Platform, Digest: img.Digest}, true
			}
		}
	}
	return verify.Offer{}, false
}

// dockerfileImage returns a target's image, which can be read until done is called.
func (d delivery) dockerfileImage(
	ctx context.Context, t config.Target, binaries []builder.Binary,
) (img v1.Image, done func(), err error) {
	if offer, ok := earlierImage(d.repeat, d.plan.Release, t); ok {
		repo, err := d.to.Images(d.plan.Release.Qualify(t.Repository))
		if err != nil {
			return nil, nil, err
		}
		img, err := verify.Whole(ctx, repo, offer)
		if !verify.IsMismatch(err) { // an image that has since been deleted is built again
			return img, func() {}, err
		}
	}
	built, done, err := d.buildDockerfile(ctx, t, binaries)
	if err != nil {
		return nil, nil, err
	}
	img, err = d.finish(ctx, t, built, binaries)
	if err != nil {
		done()
		return nil, nil, err
	}
	return img, done, nil
}

func (d delivery) buildDockerfile(
	ctx context.Context, t config.Target, binaries []builder.Binary,
) (img v1.Image, done func(), err error) {
	in := buildkit.Inputs{
		Pins:     map[string]string{},
		Binaries: map[string]staging.Opener{},
		Date:     t.Image.Config.Created,
		Push:     d.to.Pushed && !d.plan.Release.IsPreview() && !d.plan.Release.IsDirty(),
	}
	for _, read := range t.Reads {
		in.Pins[read.Name] = d.options.Bases.Pinned(read.Source)
	}
	for i, bin := range binaries {
		in.Binaries[path.Base(t.Programs[i].Path)] = bin.Open
	}
	dockerfile := *t.Dockerfile
	dockerfile.Hidden = append(slices.Clip(dockerfile.Hidden), d.options.Cache.Dir())
	return d.pool.Build(ctx, jobOf(t), dockerfile, in)
}

// finish applies the component's "image" keys to a Dockerfile's image, and checks the result.
func (w *Work) finish(ctx context.Context, t config.Target, built v1.Image, bins []builder.Binary) (v1.Image, error) {
	if err := w.refuseStrays(ctx, built, t.Strays); err != nil {
		return nil, err
	}
	img, err := w.overlay(ctx, t, built)
	if err != nil || t.Image.Trust {
		return img, err
	}
	err = w.checkBuilt(ctx, t, img, bins)
	if verify.IsMismatch(err) {
		const trust = `if the image does run, "trustBase: true" skips this check`
		return nil, fmt.Errorf("the Dockerfile's image would not run on this platform: %w\n  %s", err, trust)
	}
	return img, err
}

func (w *Work) overlay(ctx context.Context, t config.Target, built v1.Image) (v1.Image, error) {
	top, err := w.options.Bases.Image(ctx, t)
	if err != nil {
		return nil, err
	}
	top.Base = manifest.Base{Image: built, Own: true}
	if len(top.Files) > 0 || top.Config.WorkingDir != "" {
		inside, err := w.options.Inspector.Look(ctx, built)
		if err != nil {
			return nil, err
		}
		top.Base.Lstat = bases.LstatIn(inside, t.Platform)
	}
	layering, err := w.builder.Prepare(ctx, []builder.Target{{
		Name:     t.Component,
		Platform: t.Platform,
		Image:    func(context.Context) (builder.Image, error) { return top, nil },
	}})
	if err != nil {
		return nil, err
	}
	var img v1.Image
	err = layering.Run(ctx, func(_ context.Context, _ int, r builder.Result) error {
		img = r.Image
		return nil
	})
	return img, err
}
