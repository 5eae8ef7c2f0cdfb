package publish

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/forge"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
)

// stage fills a draft. On a page that is public already, a file would be seen at once, so that waits for its phase.
func (d *page) stage(ctx context.Context, passed gate.Passed) error {
	notes, err := passed.Site().Files(passed.Source()).Tree(ctx, d.wanted.Notes)
	if err != nil {
		return err
	}
	d.notes, err = render.Notes(notes, passed.Release(), d.wanted)
	if err != nil {
		return fmt.Errorf("the notes: %w", err)
	}
	return d.besideTwins(ctx, passed, func() error {
		if !d.opened.Draft {
			return d.checkChange(ctx, passed)
		}
		if _, err := d.fill(ctx, passed); err != nil {
			return err
		}
		return d.client.MarkPrerelease(ctx, d.opened)
	})
}

// besideTwins opens the page, and takes a step. Another run of the release may have published the page since the last
// step, or may change it under this one. The step is then taken again, on the page as it is.
func (d *page) besideTwins(ctx context.Context, passed gate.Passed, step func() error) (err error) {
	const tries = 4
	for range tries {
		d.opened, err = d.client.Open(ctx, d.notes)
		if err != nil {
			return fmt.Errorf("opening %s: %w", d.wanted.Address(), err)
		}
		if !d.opened.Draft && d.theirs == nil { // it was not public when we decided
			if err := firstConflict(d.decide(ctx, built(passed.Release()))); err != nil {
				return err
			}
		}
		err = step()
		if !forge.MayBeTwin(err) {
			break
		}
	}
	return err
}

// checkChange fails before any tag moves, if a public page needs a file and the token cannot write.
func (d *page) checkChange(ctx context.Context, passed gate.Passed) error {
	lacked, err := d.lacked(ctx, passed.Release())
	if err != nil || len(lacked) == 0 {
		return err
	}
	return d.client.CheckChange(ctx, d.opened, lacked[0], d.opener(ctx, passed, lacked[0]))
}

// lacked returns the files that the page does not seem to hold.
func (d *page) lacked(ctx context.Context, release *record.Release) ([]record.File, error) {
	assets, err := d.client.Assets(ctx, d.opened)
	return slices.DeleteFunc(release.PageFiles(), assets.SeemToHold), err
}

// opener fetches a file only when it is opened.
func (d *page) opener(ctx context.Context, passed gate.Passed, f record.File) forge.Opener {
	return func() (io.ReadCloser, error) {
		open, err := passed.Site().Files(passed.Source()).Open(ctx, f, d.via)
		if err != nil {
			return nil, err
		}
		return open()
	}
}

// fill uploads one file after another, as GitHub asks, and a thing before whatever names it.
func (d *page) fill(ctx context.Context, passed gate.Passed) (changed bool, err error) {
	assets, err := d.client.Assets(ctx, d.opened)
	if err != nil {
		return false, err
	}
	files := slices.DeleteFunc(passed.Release().PageFiles(), func(f record.File) bool { return d.theirs[f.Name] })
	slices.SortStableFunc(files, func(a, b record.File) int { return uploadRank(a) - uploadRank(b) })
	for _, f := range files {
		uploaded, err := d.client.Put(ctx, d.opened, assets, f, d.opener(ctx, passed, f))
		if err != nil {
			return false, err
		}
		if uploaded {
			changed = true
			d.options.Log.Info("uploaded %s", f.PageName)
		}
	}
	if changed {
		d.warnOfStrays(assets, passed.Release())
	}
	return changed, nil
}

// warnOfStrays warns of files on the page that the release lacks. It deletes none, since a person may have put them
// there.
func (d *page) warnOfStrays(assets forge.Assets, release *record.Release) {
	ours := map[string]bool{}
	for _, f := range release.PageFiles() {
		ours[f.PageName] = true
	}
	for _, a := range assets {
		if !ours[a.Name] {
			d.options.Log.Warn("%s has the file %q, which is no part of this release", d.wanted.Address(), a.Name)
		}
	}
}

func uploadRank(f record.File) int {
	if f.CoversAll() {
		return int(committed)
	}
	return int(phaseOf(f))
}

func (d *page) name(ctx context.Context, passed gate.Passed, now phase) error {
	if now != thePage {
		return nil
	}
	return d.besideTwins(ctx, passed, func() error { return d.finish(ctx, passed) })
}

func (d *page) finish(ctx context.Context, passed gate.Passed) error {
	log, address := d.options.Log, d.wanted.Address()
	switch {
	case !d.opened.Draft:
		return d.updatePublic(ctx, passed)
	case d.wanted.Draft:
		log.Warn("left %s as a draft, so no moving tag or marker has moved\n"+
			`  publish the page, and then run this command again, or "viaduct publish --version %s"`,
			address, passed.Source().Version)
		return d.client.Restore(ctx, d.opened)
	}
	// What a person or a twin run has done to the draft since would be there for good.
	if _, err := d.fill(ctx, passed); err != nil {
		return err
	}
	if err := d.client.Restore(ctx, d.opened); err != nil {
		return err
	}
	displaced, err := d.client.Publish(ctx, d.opened)
	if err != nil {
		return fmt.Errorf("publishing %s: %w", address, err)
	}
	log.Info("published %s", address)
	if displaced != "" {
		log.Warn("the forge now calls %s its latest, though %s is higher: it goes by date", d.wanted.Tag, displaced)
	}
	return d.checkPublished(ctx, passed)
}

// checkPublished finds a file that a twin was replacing while we published the page, and uploads it again.
func (d *page) checkPublished(ctx context.Context, passed gate.Passed) error {
	if lacked, err := d.lacked(ctx, passed.Release()); err != nil || len(lacked) == 0 {
		return err
	}
	return d.besideTwins(ctx, passed, func() error { return d.updatePublic(ctx, passed) })
}

// updatePublic brings a page that is public already up to date.
func (d *page) updatePublic(ctx context.Context, passed gate.Passed) error {
	changed, err := d.fill(ctx, passed)
	if err != nil {
		return err
	}
	if err := d.client.Restore(ctx, d.opened); err != nil {
		return err
	}
	// An ordinary rerun keeps the notes, since it may see less of git's history than the first run did.
	if d.options.Force || d.wanted.ListImages && forge.ListsOtherImages(d.opened.Body, d.notes) {
		if err := d.client.ReplaceNotes(ctx, d.opened, d.notes); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	return d.client.MarkPrerelease(ctx, d.opened)
}
