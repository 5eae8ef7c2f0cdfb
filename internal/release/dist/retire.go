package dist

import (
	"context"
	"errors"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
)

// Retire removes the markers in dist/, and their record, if the next release is about to overwrite what they name.
func (d *Folder) Retire(ctx context.Context, next *record.Release) error {
	marked, _, err := store.ReadRecord[record.Release](ctx, d.Store, MarkedKey)
	if err != nil || marked == nil || !displaces(next, marked) {
		return nil //nolint:nilerr // a damaged note names no marker
	}
	for _, m := range marked.Markers {
		if err := d.deleteOurs(ctx, m.Name); err != nil {
			return err
		}
	}
	return errors.Join(d.deleteOurs(ctx, marked.RecordKey()), d.Store.Delete(ctx, MarkedKey))
}

func (d *Folder) deleteOurs(ctx context.Context, key string) error {
	if !d.ours.Has(d.Store.Path(key)) {
		return nil
	}
	return d.Store.Delete(ctx, key)
}

func displaces(next, old *record.Release) bool {
	changed := old.Differences(next)
	shareLayout := !next.Pushed && !old.Pushed
	shareRecord := next.RecordKey() == old.RecordKey()
	if len(next.Markers) > 0 && len(changed) > 0 && (shareRecord || shareLayout) {
		return true
	}
	replacesImage := func(c record.Component) bool { return slices.Contains(changed, c.Name) }
	if shareLayout && slices.ContainsFunc(next.Components, replacesImage) {
		return true
	}
	replacesFile := func(f record.File) bool {
		was, ok := old.File(f.Name)
		return ok && was.SHA256 != f.SHA256
	}
	return next.Folder() == old.Folder() && slices.ContainsFunc(next.Files, replacesFile)
}
