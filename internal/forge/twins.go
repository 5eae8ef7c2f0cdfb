package forge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// Pushing a commit with its tag starts two runs of one release. This file lets both fill one draft.

var errTwinUploads = errors.New("another run is uploading it too")

// MayBeTwin reports whether another run can have caused an error, by deleting something or by publishing the page.
func MayBeTwin(err error) bool {
	return hasStatus(err,
		http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity)
}

// NoteLeftovers notes the files that the draft has before this run builds. Any that appears later is a twin's.
func (c *drafting) NoteLeftovers(ctx context.Context) error {
	page, err := c.Find(ctx)
	var assets Assets
	if err == nil && page != nil && page.Draft {
		assets, err = c.Assets(ctx, page)
	}
	if err != nil {
		return err
	}
	c.leftovers = map[int64]bool{}
	for _, a := range assets {
		c.leftovers[a.ID] = true
	}
	return nil
}

// servesAs reports whether an asset can stay on the page for a file. A twin's signature has other bytes than ours, and
// is as good. If each run replaced the other's, the page could go public without either.
func (c *drafting) servesAs(ctx context.Context, page *Release, a Asset, f record.File) (bool, error) {
	isTwins := page.Draft && c.leftovers != nil && !c.leftovers[a.ID] && !c.hasReplaced
	if f.Attestation && isTwins && !a.IsBroken() {
		return true, nil
	}
	same, err := c.holds(ctx, a, f)
	if err == nil && !same && !f.Attestation && !a.IsBroken() {
		c.hasReplaced = true
	}
	return same, err
}

// awaitUpload waits while another run may be uploading a file, and returns the page's files then. GitHub shows an
// upload in progress as it shows one that has failed, so only its age tells them apart.
func (c *drafting) awaitUpload(ctx context.Context, page *Release, listed Assets, f record.File) (_ Assets, err error) {
	patience := uploadPatience(f.Size, c.options.Policy.Stall)
	seen := time.Now()
	isGoing := func(a Asset) bool {
		return a.IsBroken() && time.Since(seen) < patience && (a.Created.IsZero() || time.Since(a.Created) < patience)
	}
	const shortest, longest = 200 * time.Millisecond, 5 * time.Second
	for pause := shortest; slices.ContainsFunc(listed.For(f), isGoing); pause = min(2*pause, longest) {
		c.options.Policy.Log.Once("waiting for another run's upload of %s", f.PageName)
		if err := network.Sleep(ctx, pause); err != nil {
			return nil, err
		}
		listed, err = c.assets(ctx, page)
		if err != nil {
			return nil, err
		}
	}
	return listed, nil
}

// uploadPatience has a limit, since the rerun of a killed run waits too. A twin whose upload is deleted sends it again.
func uploadPatience(size int64, stall time.Duration) time.Duration {
	const slowestRate = 256 << 10 // bytes a second
	return min(stall/3+time.Duration(size/slowestRate)*time.Second, 10*stall)
}
