package publish

import (
	"context"
	"fmt"

	"github.com/viaduct-build/viaduct/internal/forge"
)

// withdraw says on the page that its release is withdrawn. Under --delete it also deletes the page's files.
func (d *page) withdraw(ctx context.Context, w *withdrawal) ([]Move, error) {
	if its := w.release.Page(); its == nil || its.Address() != d.wanted.Address() {
		return nil, nil
	}
	m := Move{Kind: "page", Name: d.wanted.Address(), Now: w.release.Version}
	if !d.client.HasToken() {
		return []Move{m.stuck(d.noToken)}, nil
	}
	found, err := d.client.Find(ctx)
	if err != nil {
		return nil, err
	}
	if found != nil {
		err = d.client.Withdraw(ctx, found, w.note.Reason)
	}
	if err == nil && w.note.Deleted { // GitLab has files even without a page
		err = d.client.DeleteFiles(ctx, found, w.release.PageFiles())
	}
	if forge.IsRefusal(err) {
		return []Move{m.stuck(err)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("withdrawing %s: %w", m.Name, err)
	}
	if found == nil {
		return nil, nil
	}
	m.Outcome = Keep
	m.Reason = "it says that the release is withdrawn"
	d.options.Log.Once("%s says that %s is withdrawn", m.Name, m.Now)
	return []Move{m}, nil
}

// RestorePage takes the notice of a yank off the page of an unfinished release. A person may publish that page
// before any run comes to it.
func (y Yanker) RestorePage(ctx context.Context) error {
	for _, destination := range y.Destinations {
		d, isPage := destination.(*page)
		if !isPage {
			continue
		}
		if !d.client.HasToken() {
			return d.noToken
		}
		found, err := d.client.Find(ctx)
		if err != nil || found == nil {
			return err
		}
		return d.client.Restore(ctx, found)
	}
	return nil
}
