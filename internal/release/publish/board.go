package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
// A run stakes its claim, writes the name, and then looks for newer claims. If it finds one, it writes that claim's
// value and looks again. Whoever writes last has seen no newer claim after writing, so the newest wins. Then the run
// closes its claim. A run ignores the claims that were closed before it began, so a name that a person has moved
// back stays back. While a slow run has overwritten a newer release, the name looks as if a person had moved it. So a
// run that hands the name to a claim notes that in the claim, which then counts again.
//
// A claim is the object <commit time>[.<generation>]-<version>, so that a listing alone orders the claims.
// This is a stored format.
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

// entry is the content of a claim.
type entry struct {
	values map[string]string // by slot: a digest for each repository, or a marker's content
	round  int               // how often the claim has been staked
	open   bool              // a run is writing the name, or has died doing so
	// unsure is set once two runs have had the claim open. The one that did not close it may have died after it
	// overwrote a newer release.
	unsure  bool
	ignores []string // the claims that were closed before the first of those runs began, by their ids

	// helpers names the claim of each run that has handed the name to this release.
	helpers []string

	revision string // empty if the claim is not stored
}

// The keys of a stored claim that are no slots. A claim without them is closed.
const (
	roundKey   = "~round"
	openKey    = "~open"
	unsureKey  = "~unsure"
	ignoresKey = "~ignores"
	helpersKey = "~helpers"
)

// id changes whenever the claim is staked again, or is handed the name.
func (e entry) id(of version.Release) string {
	return fmt.Sprintf("%s#%d.%d", of.Version, e.round, len(e.helpers))
}

// isUnsettled reports whether a run with this claim may have left the name on the wrong release.
func (e entry) isUnsettled() bool { return e.open || e.unsure }

func (e entry) object() store.Object {
	stored := map[string]string{roundKey: strconv.Itoa(e.round)}
	maps.Copy(stored, e.values)
	if e.open {
		stored[openKey] = "true"
	}
	if e.unsure {
		stored[unsureKey] = "true"
	}
	if e.isUnsettled() {
		stored[ignoresKey] = strings.Join(e.ignores, " ")
	}
	if len(e.helpers) > 0 {
		stored[helpersKey] = strings.Join(e.helpers, " ")
	}
	content, _ := json.Marshal(stored) // strings alone
	o := store.Document(store.JSON, content)
	o.Listed = e.open
	return o
}

// read returns an empty entry for a claim that is not there. A damaged one is an error, and has a revision.
func (b board) read(ctx context.Context, rank version.Release) (entry, error) {
	return b.readKey(ctx, b.key(rank))
}

func (b board) readKey(ctx context.Context, key string) (entry, error) {
	content, info, err := store.ReadAll(ctx, b.store, key)
	if errors.Is(err, store.ErrNotFound) {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, err
	}
	e := entry{revision: info.Revision}
	var stored map[string]string
	if err := json.Unmarshal(content, &stored); err != nil {
		return e, fmt.Errorf("%s/%s cannot be read: %w", b.store, key, err)
	}
	e.round, _ = strconv.Atoi(stored[roundKey]) // 0 where the claim has none
	e.open = stored[openKey] != ""
	e.unsure = stored[unsureKey] != ""
	e.ignores = strings.Fields(stored[ignoresKey])
	e.helpers = strings.Fields(stored[helpersKey])
	maps.DeleteFunc(stored, func(key, _ string) bool { return strings.HasPrefix(key, "~") })
	e.values = stored
	return e, nil
}

// endedID returns the id of a claim for which no run is writing the name, or else "".
func (b board) endedID(ctx context.Context, rank version.Release) (string, error) {
	e, err := b.read(ctx, rank)
	if err != nil || e.open {
		return "", err
	}
	for _, name := range e.helpers {
		helper, err := b.readKey(ctx, path.Join(b.folder, name))
		if err != nil || helper.open {
			return "", err
		}
	}
	return e.id(rank), nil
}

// noteHelper must come before helper hands the name to a release. A claim that has been dropped stays dropped.
func (b board) noteHelper(ctx context.Context, to, helper version.Release) error {
	return store.Settle(ctx, func() error {
		e, err := b.read(ctx, to)
		if err != nil || e.revision == "" {
			return err
		}
		e.helpers = append(e.helpers, path.Base(b.key(helper)))
		return b.store.Swap(ctx, b.key(to), e.revision, e.object())
	})
}
