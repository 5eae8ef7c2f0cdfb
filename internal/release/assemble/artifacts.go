package assemble

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/artifact/chart"
	"github.com/viaduct-build/viaduct/internal/artifact/ocifiles"
	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
)

// artifacts makes each chart and each other artifact, and pushes it by digest to the release's registry. It also
// returns each chart as a file. The release must not yet list any chart, rendered asset or checksum among its files.
func (r templates) artifacts(
	ctx context.Context, at staging.Images, release *record.Release,
) (artifacts []record.Artifact, charts []made, err error) {
	push := func(a record.Artifact, parcel registry.Parcel) error {
		repo, err := at(a.Repository)
		if err == nil {
			a.Digest, err = registry.PushParcel(ctx, repo, parcel)
		}
		artifacts = append(artifacts, a)
		return err
	}
	for _, c := range r.Charts {
		packaged, err := r.chart(c, release)
		if err == nil {
			err = push(release.Chart(c, v1.Hash{}), packaged.Parcel())
		}
		if err != nil {
			return nil, nil, about("the chart "+c.Name, err)
		}
		file := newFile(c.File(), packaged.Archive)
		file.metadata = packaged.Config
		charts = append(charts, file)
	}
	withCharts := *release
	withCharts.Files = slices.Concat(release.Files, filesOf(charts))
	for _, a := range r.Artifacts {
		parcel, err := r.parcel(a, &withCharts)
		if err == nil {
			err = push(a.Artifact(release.Registry, v1.Hash{}), parcel)
		}
		if err != nil {
			return nil, nil, about("the artifact "+a.Name, err)
		}
	}
	return artifacts, charts, nil
}

func (r templates) chart(c record.ChartSpec, release *record.Release) (chart.Packaged, error) {
	return chart.Package(r.sources[c.Source], c, render.Lasting(release), release.CommitTime)
}

func (r templates) parcel(a record.ArtifactSpec, release *record.Release) (_ registry.Parcel, err error) {
	files := r.sources[a.Source]
	if a.IsRendered {
		files, err = render.Lasting(release).Each(files)
		if err != nil {
			return registry.Parcel{}, err
		}
	}
	return ocifiles.Pack(files, a, release.CommitTime)
}

// checkMovedCharts fails if another registry's name makes a chart unfit for Helm, as a pattern in its schema may.
func (r templates) checkMovedCharts(original, moved *record.Release) error {
	try := func(c record.ChartSpec, release *record.Release) error {
		packaged, err := r.chart(c, release)
		if err == nil {
			_, err = packaged.Try(r.sources[c.Source], nil)
		}
		return err
	}
	for _, c := range r.Charts {
		// The original may need values of its user's, which only the plan had.
		if err := try(c, moved); err != nil && try(c, original) == nil {
			return fmt.Errorf("the chart %s: %w", c.Name, err)
		}
	}
	return nil
}
