// Package assemble makes an index for each component, and then everything that refers to the indexes: the payload,
// charts, artifacts, rendered assets and checksums. It stages all of them, under no name.
package assemble

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Release assembles the joined targets, and returns the release's record, which is not complete yet.
func Release(ctx context.Context, at staging.Site, spec record.Spec, joined shard.Joined) (*record.Release, error) {
	release := describe(spec, joined)
	release.Pushed = at.Pushed
	distinct, err := eachOnce(release.Files)
	if err != nil {
		return nil, err
	}
	release.Files = distinct

	annotations := map[string]map[string]string{}
	for _, c := range spec.Components {
		annotations[c.Name] = c.Annotations
	}
	index := func(ctx context.Context, c record.Component) (v1.Hash, error) {
		digest, err := Index(ctx, at.Images, c, annotations[c.Name])
		return digest, about(c.Name, err)
	}
	digests, err := parallel.Map(ctx, release.Components, index)
	if err != nil {
		return nil, err
	}
	for i, digest := range digests {
		release.Components[i].Digest = digest
	}

	if p := spec.Payload; p != nil {
		named := record.Component{Name: p.Name, Repository: spec.Qualify(p.Repository), Tags: p.Tags}
		release.Payload, err = payload(ctx, at.Images, release, named, p.Annotations)
		if err != nil {
			return nil, about(p.Name, err)
		}
	}

	files := at.Files(spec.Source)
	wanted, err := readTemplates(ctx, files, spec.Templates, spec.GitFiles())
	if err != nil {
		return nil, err
	}
	var charts []made
	release.Artifacts, charts, err = wanted.artifacts(ctx, at.Images, release)
	if err != nil {
		return nil, err
	}
	release.Destinations, err = destinations(ctx, at.Images, spec, release, wanted)
	if err != nil {
		return nil, err
	}
	style := checksumStyle{list: spec.ChecksumList().Name, newline: spec.ChecksumNewline}
	release.Files, err = wanted.finishFiles(ctx, files, release, charts, style)
	if err != nil {
		return nil, err
	}
	return release, nil
}

// destinations brings each extra registry the same images, and a payload and charts that name that registry.
func destinations(
	ctx context.Context, at staging.Images, spec record.Spec, release *record.Release, wanted templates,
) ([]record.Destination, error) {
	from := Original{Release: release, Images: at}
	bring := func(ctx context.Context, d record.Destination) (record.Destination, error) {
		if d.Kind != record.KindRegistry { // any other gets the release as it is
			return d, nil
		}
		there, _, err := from.copyTo(ctx, at, d.Address, wanted)
		if err != nil {
			return d, about(d.Address, err)
		}
		d.Payload, d.Artifacts = there.Payload, there.Artifacts
		return d, nil
	}
	return parallel.Map(ctx, spec.Destinations(), bring)
}

// describe lists what the targets yielded, in the spec's order, whichever shard they came from.
func describe(spec record.Spec, joined shard.Joined) *record.Release {
	release := &record.Release{
		Schema:      record.ReleaseSchema,
		Source:      spec.Source,
		Registry:    spec.Registry,
		Viaduct:     joined.Viaduct,
		Go:          joined.Go,
		Bases:       joined.Bases,
		Components:  []record.Component{},
		Markers:     spec.Markers,
		GitTagged:   spec.GitTagged,
		Branching:   spec.Branching,
		PreviewTags: spec.PreviewTags,
		Files:       record.CloneFiles(spec.Given),
		Templates:   spec.Templates,
		Downloads:   spec.Downloads(),
	}
	for _, wanted := range spec.Components {
		c := record.Component{Name: wanted.Name, Repository: spec.Repository(wanted.Name), Tags: wanted.Tags}
		for _, t := range wanted.Targets {
			b := joined.Built[record.Target{Component: c.Name, Platform: t.Platform}]
			release.Files = append(release.Files, b.Files...)
			release.Packs = record.JoinPacks(release.Packs, b.Packs)
			if b.Smoke != nil {
				release.Smoke = append(release.Smoke, *b.Smoke)
			}
			if b.Image != nil {
				img := *b.Image
				img.ArchTags = spec.ArchTagsOf(t)
				c.Images = append(c.Images, img)
			}
		}
		if len(c.Images) > 0 {
			release.Components = append(release.Components, c)
		}
	}
	return release
}

// eachOnce sorts the files, and drops the repeats: each target that holds a changed program lists the result of the
// change. A record has room for one result, and a rerun or a rebuild puts that into every target.
func eachOnce(files []record.File) ([]record.File, error) {
	slices.SortStableFunc(files, record.CompareFiles)
	files = slices.CompactFunc(files, func(a, b record.File) bool { return a.Name == b.Name && a.SHA256 == b.SHA256 })
	for i := 1; i < len(files); i++ {
		if f := files[i]; f.Name == files[i-1].Name {
			const cure = "build all that holds this program in one job"
			const twice = "go.after has given two results for %s on %s, in different jobs; %s"
			return nil, fmt.Errorf(twice, f.Component, f.Platform, cure)
		}
	}
	return files, nil
}

func about(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
