package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Removal is a release whose content is to be deleted, with all that tells what must stay.
type Removal struct {
	Release *record.Release
	Survey  history.Survey
	Others  *history.Uses // what the other releases use
}

// IsOwnTag reports whether a tag goes with the release. A chart's tag does, even with a version of its own.
func (r Removal) IsOwnTag(repository, tag string) bool {
	isThisChart := func(t record.Tag) bool {
		return t.IsChart() && t.Name == record.Name{Repository: repository, Tag: tag}
	}
	listed := history.Stored{Release: r.Release}.TagsEverywhere()
	return r.Release.IsOwnTag(tag) || slices.ContainsFunc(listed, isThisChart)
}

// Holding returns the tags, other than the release's own, that lead to a manifest.
func (r Removal) Holding(subject record.Subject) []record.Name {
	return r.Survey.Holding(subject, func(tag string) bool { return r.IsOwnTag(subject.Repository, tag) })
}

// DeleteContent deletes a release's tags, images, charts and files from every destination. It keeps the record, and is
// safe to repeat. It returns a line for each thing that stays because a service has refused.
func DeleteContent(ctx context.Context, in store.Store, a Access, r Removal) (stays []string, err error) {
	if err := r.Survey.Lacks(history.Stored{Release: r.Release}); err != nil {
		return nil, err
	}
	var all []Destination
	if r.Release.Pushed {
		all = append(all, Tags(a.Images, a.Options))
	}
	for _, place := range r.Release.Destinations {
		if place.Kind == record.KindPage { // so no token is needed for a page, which keeps its files
			continue
		}
		d, err := a.Open(place)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place.Address, err)
		}
		all = append(all, d)
	}
	for _, d := range append(all, Files(in, a.Log)) {
		left, err := d.remove(ctx, r)
		stays = append(stays, left...)
		if err != nil {
			return stays, err
		}
	}
	return stays, nil
}

// remove leaves a page as it is. People have its files' addresses, and its release has a git tag.
func (*page) remove(context.Context, Removal) ([]string, error) { return nil, nil }

// remove leaves the layout in dist/ to the next build's sweep.
func (layout) remove(context.Context, Removal) ([]string, error) { return nil, nil }

// remove deletes the files that the record names. Whatever else lies in the release's folder is somebody else's.
func (d files) remove(ctx context.Context, r Removal) (stays []string, err error) {
	var keys []string
	for _, f := range r.Release.Files {
		name := path.Clean(f.Name)
		isAnothers := !filepath.IsLocal(name) || strings.HasPrefix(name, record.ProfilesDir+"/")
		if !isAnothers && name != record.FileName && name != "." {
			keys = append(keys, r.Release.FileKey(f))
		}
	}
	return DropKeys(ctx, d.store, keys, d.log)
}

// DropKeys deletes objects from a store. It returns a line for each that stays because the store has refused.
func DropKeys(ctx context.Context, in store.Store, keys []string, log *progress.Log) (stays []string, err error) {
	lines, err := parallel.Map(ctx, keys, func(ctx context.Context, key string) ([]string, error) {
		err := in.Drop(ctx, key)
		if errors.Is(err, errors.ErrUnsupported) {
			log.Once("%s keeps a tag for each deleted object: %v", in, err)
			err = in.Delete(ctx, key)
		}
		return refused(fmt.Sprintf("%s/%s", in, key), err)
	})
	return slices.Concat(lines...), err
}

// refused turns a service's lasting refusal into a line that says what stays. It passes any other error on.
func refused(what string, err error) (stays []string, failure error) {
	refusals := []error{
		errors.ErrUnsupported, registry.ErrDenied, registry.ErrImmutable, store.ErrDenied, fs.ErrPermission,
	}
	for _, refusal := range refusals {
		if errors.Is(err, refusal) {
			reason, _, _ := strings.Cut(err.Error(), "\n")
			return []string{what + ": " + reason}, nil
		}
	}
	return nil, err
}
