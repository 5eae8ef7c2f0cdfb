package release

import (
	"context"
	"fmt"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// ListOptions say what to list.
type ListOptions struct {
	Limit int
	Bases bool // ask whether the bases of marked releases have moved
}

// Listed is one release. Its JSON form is an item of the output of "list".
type Listed struct {
	Version    string       `json:"version"`
	Profile    string       `json:"profile,omitempty"`
	Commit     string       `json:"commit"`
	Date       time.Time    `json:"date"`
	State      record.State `json:"state"`
	Reason     string       `json:"reason,omitempty"` // of a yank
	Size       int64        `json:"size"`
	Markers    []string     `json:"markers"`
	Tags       []string     `json:"tags"` // the moving ones, with their repository unless every component's is there
	MovedBases []string     `json:"movedBases,omitempty"`
}

// Overview is the newest releases of a store.
type Overview struct {
	Releases []Listed
	HasMore  bool
	// Gaps says what is missing from the list, such as the tags of a registry that cannot be read. It is nil for
	// nothing.
	Gaps error
}

// List returns a store's releases, newest first.
func List(ctx context.Context, s Services, from history.Releases, o ListOptions) (Overview, error) {
	page, err := from.Newest(ctx, o.Limit, s.Log)
	if err != nil {
		return Overview{}, err
	}
	listing := Overview{Releases: []Listed{}, HasMore: page.HasMore}
	var gaps []error
	for _, damaged := range page.Damaged {
		gaps = append(gaps, damaged.Damage)
	}
	tags, err := history.ReadMovingTags(ctx, staging.Remote(s.Registry), page.Releases)
	if err != nil {
		gaps = append(gaps, fmt.Errorf("the tags are not listed: %w", err))
	}
	for _, r := range page.Releases {
		row := Listed{
			Version: r.Version,
			Profile: r.Profile,
			Commit:  r.Commit,
			Date:    r.Date().UTC().Truncate(time.Second),
			State:   r.StateWith(r.Yank),
			Size:    r.Size(),
			Markers: append([]string{}, page.Markers[r.Version]...),
			Tags:    append([]string{}, tags.On(r.Release)...),
		}
		if r.Yank != nil {
			row.Reason = r.Yank.Reason
		}
		if o.Bases && len(row.Markers) > 0 {
			row.MovedBases, err = movedBases(ctx, s, r.Release)
			if err != nil {
				gaps = append(gaps, fmt.Errorf("the bases of %s are not checked: %w", r.Version, err))
			}
		}
		listing.Releases = append(listing.Releases, row)
	}
	listing.Gaps = parallel.Distinct(gaps)
	return listing, ctx.Err()
}
