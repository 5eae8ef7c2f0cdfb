package publish

import (
	"context"
	"io"
	"slices"

	"github.com/viaduct-build/viaduct/internal/forge"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Checks lists all that a consumer can check of a release, at its site and at each further destination. Unlike Verify,
// it passes over no destination that this reader cannot see.
func Checks(release *record.Release, at staging.Site, further Access, as check.Consumer) []check.Check {
	images := Tags(at.Images, Options{})
	if !release.Pushed {
		images = layout{images: at.Images}
	}
	all := slices.Concat(
		images.checks(release, as),
		Files(at.Store, nil).checks(release, as),
		as.DownloadURL(release, further.Policy),
	)
	further.FromRecord = true
	for _, place := range release.Destinations {
		d, err := further.Open(place)
		if err != nil {
			item := check.Item{Place: place.Address, Kind: place.Kind, Name: release.Version}
			all = append(all, check.Known(item, err))
			continue
		}
		all = append(all, d.checks(release, as)...)
	}
	return all
}

func (d *tags) checks(release *record.Release, as check.Consumer) []check.Check {
	there, err := d.part(release)
	if err != nil {
		return []check.Check{check.Known(check.Item{Place: d.extra, Kind: record.KindRegistry}, err)}
	}
	images := as.Images(there.Registry, there, d.images)
	return slices.Concat(images.VersionTags(), images.Content(), images.Attachments())
}

func (l layout) checks(release *record.Release, as check.Consumer) (all []check.Check) {
	images := as.Images("the OCI layout", release, l.images)
	for _, name := range layoutNames(release) {
		all = append(all, images.LayoutName(name))
	}
	return slices.Concat(all, images.Content(), images.Unsigned())
}

func (d files) checks(release *record.Release, as check.Consumer) []check.Check {
	download := func(ctx context.Context, f record.File, read func(io.Reader) error) error {
		_, err := d.store.Read(ctx, release.FileKey(f), read)
		return err
	}
	return as.Files(release, check.Server{Place: d.store.String(), Files: release.Files, Download: download})
}

// checks downloads each file by its public address, which the forge's API says nothing about.
func (d *page) checks(release *record.Release, as check.Consumer) []check.Check {
	var listing parallel.Memo[string, forge.Assets]
	listed := func(ctx context.Context) (forge.Assets, error) {
		return listing.Get(d.wanted.Tag, func() (forge.Assets, error) { return d.publicAssets(ctx) })
	}
	isPublic := func(ctx context.Context) error {
		_, err := listed(ctx)
		return err
	}
	download := func(ctx context.Context, f record.File, read func(io.Reader) error) error {
		assets, err := listed(ctx)
		if err != nil {
			return err
		}
		return d.client.Download(ctx, assets, f, read)
	}
	server := check.Server{Place: d.wanted.Address(), Files: release.PageFiles(), IsPage: true, Download: download}
	item := check.Item{Place: server.Place, Kind: record.KindPage, Name: d.wanted.Tag}
	return append([]check.Check{{Item: item, Run: isPublic}}, as.Files(release, server)...)
}

func (d *page) publicAssets(ctx context.Context) (forge.Assets, error) {
	found, assets, err := d.public(ctx)
	switch {
	case err != nil:
		return nil, err
	case found == nil && d.wanted.Draft:
		return nil, verify.Mismatchf("the page is still a draft, or is gone")
	case found == nil:
		return nil, verify.Mismatchf("the page is gone, or is a draft again")
	}
	return assets, nil
}
