package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/version"
)

// board holds the claims on one name that has no compare-and-swap, such as a tag. Runs use it to settle their races.
//
// A run stakes its claim, writes the name, and then looks for newer claims; if
// it finds one, it writes that one's value and looks again. Whoever writes last
// has seen no newer claim after writing, so the newest wins.
//
// A claim is the object <commit time>[.<generation>]-<version>, so that a listing
// alone orders them. It maps each slot, such as a repository, to its value. This is a stored format.
type board struct {
	store  store.Store
	folder string
}

func tagBoard(s store.Store, registryPrefix, tag string) board {
	return board{store: s, folder: path.Join(record.ClaimsDir, "tags", cache.Key(registryPrefix)[:12], tag)}
}

func markerBoard(s store.Store, marker string) board {
	return board{store: s, folder: path.Join(record.ClaimsDir, "markers", marker)}
}

func (b board) key(rank version.Release) string {
	stamp := strconv.FormatInt(max(rank.CommitTime.Unix(), 0), 10)
	if rank.Generation != 0 {
		stamp += "." + strconv.FormatInt(rank.Generation, 10)
	}
	return path.Join(b.folder, stamp+"-"+rank.Version)
}

// list returns the releases that have claims, as far as the store tells.
func (b board) list(ctx context.Context) ([]version.Release, error) {
	keys, err := b.store.List(ctx, b.folder)
	var claimants []version.Release
	for _, key := range keys {
		stamp, text, _ := strings.Cut(key, "-")
		commitTime, rest, _ := strings.Cut(stamp, ".")
		generation, _ := strconv.ParseInt(rest, 10, 64) // 0 where the claim has none
		if seconds, err := strconv.ParseInt(commitTime, 10, 64); err == nil {
			claimant := version.Release{Version: text, CommitTime: time.Unix(seconds, 0), Generation: generation}
			claimants = append(claimants, claimant)
		}
	}
	return claimants, err
}

func (b board) write(ctx context.Context, rank version.Release, values map[string]string) error {
	content, err := json.Marshal(values)
	if err != nil {
		return err
	}
	o := store.Document(store.JSON, content)
	o.Listed = true
	return b.store.Put(ctx, b.key(rank), o)
}

// read returns nothing for a claim that has been withdrawn.
func (b board) read(ctx context.Context, rank version.Release) (map[string]string, error) {
	content, _, err := store.ReadAll(ctx, b.store, b.key(rank))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var values map[string]string
	if err := json.Unmarshal(content, &values); err != nil {
		return nil, fmt.Errorf("%s/%s cannot be read: %w", b.store, b.key(rank), err)
	}
	return values, nil
}
