package release

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/gate"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
)

// Promote copies a release to another registry and, unless toStore is empty, its files and markers to another store.
func (s *Shelf) Promote(ctx context.Context, version, to, toStore string, force bool) (Result, error) {
	original, err := s.verified(ctx, version)
	if err != nil {
		return Result{}, err
	}
	source := s.site(original.Release())
	release := moved(original.Release(), to)
	r := &run{
		Options: Options{Services: s.Services, Push: true, Force: force},
		plan:    record.Plan{Source: release.Source, Registry: to},
		site:    gate.Site{Images: imagesAt(s.Registry, true, nil)},
	}
	if toStore == "" {
		release.Markers = nil
	} else {
		if r.site.Store, err = s.OpenStore(ctx, toStore); err == nil {
			err = r.site.Store.Check(ctx)
		}
		if err == nil {
			err = each(ctx, release.Files, func(ctx context.Context, _ int, f record.File) error { return r.stageFrom(ctx, s.store, f) })
		}
		if err != nil {
			return Result{}, err
		}
	}
	if err := each(ctx, release.Components, func(ctx context.Context, i int, c record.Component) error {
		from, err := source.Images(original.Release().Components[i].Repository)
		if err == nil {
			err = r.copyComponent(ctx, from, c, original.Manifest(c.Digest))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		return nil
	}); err != nil {
		return Result{}, err
	}
	if old := original.Release().Payload; old != nil { // it names the registry, so it is made anew
		payload := record.Component{Name: old.Name, Repository: rename(old.Repository, original.Release(), to), Tags: old.Tags}
		if err := r.pushPayload(ctx, release, payload, original.Manifest(old.Digest).Annotations); err != nil {
			return Result{}, err
		}
		s.Log.Info("%s: made anew for %s; signatures of the old one do not cover it", payload.Name, to)
	}
	passed, err := gate.Copied(ctx, r.site, original, release)
	if err != nil {
		return Result{}, failedGate(err)
	}
	return r.publish(ctx, passed)
}

func (r *run) copyComponent(ctx context.Context, from registry.Repository, c record.Component, index registry.Manifest) error {
	to, err := r.site.Images(c.Repository)
	if err != nil {
		return err
	}
	if err := each(ctx, c.Images, func(ctx context.Context, _ int, img record.Image) error {
		return registry.Copy(ctx, from, to, img.Digest)
	}); err != nil {
		return err
	}
	if err := r.placeIndex(ctx, c, index); err != nil {
		return err
	}
	r.Log.Info("%s: copied to %s", c.Name, c.Repository)
	return each(ctx, c.Subjects(), func(ctx context.Context, _ int, subject record.Subject) error {
		to, err := r.site.Images(subject.Repository)
		if err != nil {
			return err
		}
		return registry.CopyAttachments(ctx, from, to, subject.Digest)
	})
}

func rename(repository string, original *record.Release, to string) string {
	return path.Join(to, strings.TrimPrefix(repository, original.Registry))
}

// moved returns a copy of a record as it reads in another registry.
func moved(original *record.Release, to string) *record.Release {
	release := *original
	release.Registry, release.Pushed, release.Components = to, true, slices.Clone(original.Components)
	for i, c := range release.Components {
		c.Repository, c.Images = rename(c.Repository, original, to), slices.Clone(c.Images)
		for j := range c.Images {
			names := slices.Clone(c.Images[j].ArchTags)
			for k := range names {
				names[k].Repository = rename(names[k].Repository, original, to)
			}
			c.Images[j].ArchTags = names
		}
		release.Components[i] = c
	}
	return &release
}
