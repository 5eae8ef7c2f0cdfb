package release

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/version"
)

const claimsDir = ".claims"

// rivals settles races for a name that has no compare-and-swap.
//
// A run stakes its claim, writes the name, and then looks for newer claims; if
// it finds one, it writes that one's value and looks again. Whoever writes last
// has seen no newer claim after writing, so the newest wins.
//
// A claim is the object <commit time>-<version>, so that a listing alone orders
// them. It maps each slot, such as a repository, to its value. This is a stored format.
type rivals struct {
	store  store.Store
	folder string
}

func (c rivals) key(rank version.Release) string {
	return path.Join(c.folder, fmt.Sprintf("%d-%s", max(rank.CommitTime.Unix(), 0), rank.Version))
}

// stake enters a claim. To overrule is to withdraw those that outrank it, as a rollback must.
func (c rivals) stake(ctx context.Context, rank version.Release, values map[string]string, overrule bool) error {
	content, err := json.Marshal(values)
	if err != nil {
		return err
	}
	existing, _, err := store.ReadAll(ctx, c.store, c.key(rank))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if !bytes.Equal(existing, content) {
		if err := c.store.Put(ctx, c.key(rank), store.Document(store.JSON, content)); err != nil {
			return err
		}
	}
	if !overrule {
		return nil
	}
	newer, err := c.newerThan(ctx, rank)
	if err != nil {
		return err
	}
	return each(ctx, newer, func(ctx context.Context, _ int, rank version.Release) error { return c.store.Delete(ctx, c.key(rank)) })
}

// newerThan returns the claims that outrank a release, newest first.
func (c rivals) newerThan(ctx context.Context, ours version.Release) (newer []version.Release, err error) {
	names, err := c.store.List(ctx, c.folder)
	for _, name := range names {
		stamp, text, _ := strings.Cut(name, "-")
		seconds, err := strconv.ParseInt(stamp, 10, 64)
		if rank := (version.Release{Version: text, CommitTime: time.Unix(seconds, 0)}); err == nil && rank.Against(ours) == version.Newer {
			newer = append(newer, rank)
		}
	}
	slices.SortStableFunc(newer, func(a, b version.Release) int {
		switch version.Newer {
		case a.Against(b):
			return -1
		case b.Against(a):
			return 1
		}
		return 0
	})
	return newer, err
}

// yield hands each slot that we have written to the newest release that claims it.
// put reports false for a value that no longer exists.
func (c rivals) yield(ctx context.Context, ours version.Release, slots []string, put func(ctx context.Context, slot, value, version string) (bool, error)) error {
	holder := map[string]version.Release{}
	for _, slot := range slots {
		holder[slot] = ours
	}
	for wrote := true; wrote; {
		wrote = false
		newer, err := c.newerThan(ctx, ours)
		if err != nil {
			return err
		}
		for _, rank := range newer {
			outranked := slices.DeleteFunc(slices.Clone(slots), func(slot string) bool { return rank.Against(holder[slot]) != version.Newer })
			if len(outranked) == 0 {
				break
			}
			values, err := c.read(ctx, rank)
			if err != nil {
				return err
			}
			for _, slot := range outranked {
				if value, ok := values[slot]; ok {
					if done, err := put(ctx, slot, value, rank.Version); err != nil {
						return err
					} else if done {
						holder[slot], wrote = rank, true
					}
				}
			}
		}
	}
	return nil
}

func (c rivals) read(ctx context.Context, rank version.Release) (values map[string]string, err error) {
	content, _, err := store.ReadAll(ctx, c.store, c.key(rank))
	if errors.Is(err, store.ErrNotFound) { // withdrawn
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(content, &values); err != nil {
		return nil, fmt.Errorf("%s/%s cannot be read: %w", c.store, c.key(rank), err)
	}
	return values, nil
}
