package history

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/location"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Stored returns a version with all that the store notes of it. Its Release is nil if it has no sound record.
func (s Releases) Stored(ctx context.Context, v string) (Stored, error) {
	stored, err := readStored(ctx, s.Store, record.Source{Version: v, Profile: s.Profile}.RecordKey())
	if err != nil || stored.Release == nil {
		return stored, err
	}
	stored.Yank, err = s.Yank(ctx, v)
	if err != nil {
		return stored, err
	}
	stored.Given, err = s.GivenMarkers(ctx, stored.Source)
	return stored, err
}

// SortNewestFirst orders releases as tags and markers do: by version or, for a name that follows a branch, by commit.
func SortNewestFirst(releases []Stored, onBranch bool) {
	order := version.Release.Against
	if onBranch {
		order = version.Release.AgainstOnBranch
	}
	slices.SortStableFunc(releases, func(a, b Stored) int {
		switch order(a.Rank(), b.Rank()) {
		case version.Newer:
			return -1
		case version.Older, version.Unversioned:
			return 1
		}
		return b.Date().Compare(a.Date())
	})
}

// Page is the newest releases of one profile.
type Page struct {
	Releases []Stored
	Damaged  []Stored            // those on the way whose records cannot be read
	Markers  map[string][]string // by version
	HasMore  bool
}

// Newest returns at most limit releases, newest first. The folders' names give the order of proper versions, so only
// the records on the page are read. Versions that are commit hashes come last, and need all their records to be
// ordered.
func (s Releases) Newest(ctx context.Context, limit int, log *progress.Log) (Page, error) {
	top, err := s.Store.Entries(ctx, "")
	if err != nil {
		return Page{}, err
	}
	proper, hashes, others := sortFolders(top.Folders)
	// Any other name may be that of a release, or of a folder of markers.
	unordered, err := s.readAll(ctx, others, log)
	if err != nil {
		return Page{}, err
	}
	var found []Stored
	for len(proper) > 0 && countSound(found) < limit {
		const smallestBatch = 8
		n := min(len(proper), max(limit-countSound(found), smallestBatch))
		batch, err := s.readAll(ctx, proper[:n], log)
		if err != nil {
			return Page{}, err
		}
		found = append(found, batch...)
		proper = proper[n:]
	}
	if countSound(found) < limit {
		batch, err := s.readAll(ctx, hashes, log)
		if err != nil {
			return Page{}, err
		}
		found = append(found, batch...)
		hashes = nil
	}
	page := newPage(slices.Concat(found, unordered), limit)
	page.HasMore = page.HasMore || len(proper)+len(hashes) > 0
	markerFolders := slices.DeleteFunc(others, func(folder string) bool {
		return slices.ContainsFunc(unordered, func(r Stored) bool { return strings.HasPrefix(r.Key, folder+"/") })
	})
	if err := s.addYanks(ctx, page.Releases); err != nil {
		return Page{}, err
	}
	page.Markers, err = s.markersOn(ctx, page.Releases, store.Entries{Objects: top.Objects, Folders: markerFolders})
	return page, err
}

func countSound(found []Stored) (n int) {
	for _, r := range found {
		if r.Damage == nil {
			n++
		}
	}
	return n
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{7,40}(-dirty)?$`)

// sortFolders splits a store's top folders by the kind of version that each may be. proper is newest first.
func sortFolders(folders []string) (proper, hashes, others []string) {
	parsed := map[string]version.Version{}
	for _, name := range folders {
		v, isProper := version.Parse(name)
		switch {
		case strings.HasPrefix(name, "."), name == location.GoCacheDir:
		case isProper:
			parsed[name] = v
			proper = append(proper, name)
		case commitHash.MatchString(name):
			hashes = append(hashes, name)
		default:
			others = append(others, name)
		}
	}
	slices.SortStableFunc(proper, func(a, b string) int { return parsed[b].Compare(parsed[a]) })
	return proper, hashes, others
}

// readAll returns those of the versions that have a record, sound or not.
func (s Releases) readAll(ctx context.Context, versions []string, log *progress.Log) ([]Stored, error) {
	oneDone := log.Count("reading records", len(versions))
	found, err := parallel.Map(ctx, versions, func(ctx context.Context, v string) (Stored, error) {
		defer oneDone()
		return readStored(ctx, s.Store, record.Source{Version: v, Profile: s.Profile}.RecordKey())
	})
	return slices.DeleteFunc(found, func(r Stored) bool { return r.Release == nil && r.Damage == nil }), err
}

func newPage(found []Stored, limit int) (page Page) {
	for _, r := range found {
		if r.Damage != nil {
			page.Damaged = append(page.Damaged, r)
		} else {
			page.Releases = append(page.Releases, r)
		}
	}
	SortNewestFirst(page.Releases, false)
	page.HasMore = len(page.Releases) > limit
	page.Releases = page.Releases[:min(limit, len(page.Releases))]
	return page
}

func (s Releases) addYanks(ctx context.Context, releases []Stored) error {
	notes, err := s.Store.List(ctx, record.YanksDir)
	for i, r := range releases {
		if err == nil && slices.Contains(notes, path.Base(r.YankKey())) {
			releases[i].Yank, err = s.Yank(ctx, r.Version)
		}
	}
	return err
}

// markersOn reads the markers that the releases list, and all that lie in the given entries of the store's top.
func (s Releases) markersOn(ctx context.Context, releases []Stored, top store.Entries) (map[string][]string, error) {
	below, err := parallel.Map(ctx, top.Folders, s.Store.Walk)
	if err != nil {
		return nil, err
	}
	keys := markerKeys(append(slices.Concat(below...), top.Objects...))
	for _, r := range releases {
		for _, m := range r.Markers {
			keys = append(keys, m.Name)
		}
	}
	slices.Sort(keys)
	inventory := &Inventory{}
	if err := inventory.readMarkers(ctx, s.Store, slices.Compact(keys)); err != nil {
		return nil, err
	}
	markers := map[string][]string{}
	for _, r := range releases {
		isUnlisted := func(name string) bool { return !slices.ContainsFunc(r.Markers, hasName(name)) }
		inventory.Releases = nil
		if slices.ContainsFunc(inventory.MarkersOn(r), isUnlisted) { // it may be another profile's
			inventory.Releases, err = s.AllProfilesOf(ctx, r.Version)
			if err != nil {
				return nil, err
			}
			r.Given, err = s.GivenMarkers(ctx, r.Source)
			if err != nil {
				return nil, err
			}
		}
		markers[r.Version] = inventory.MarkersOn(r)
	}
	return markers, nil
}

func hasName(name string) func(record.Marker) bool {
	return func(m record.Marker) bool { return m.Name == name }
}

// AllProfilesOf returns a version in each profile that has a folder for it, and in the full release.
func (s Releases) AllProfilesOf(ctx context.Context, v string) ([]Stored, error) {
	entries, err := s.Store.Entries(ctx, path.Join(v, record.ProfilesDir))
	if err != nil {
		return nil, err
	}
	return parallel.Map(ctx, append(entries.Folders, ""), func(ctx context.Context, profile string) (Stored, error) {
		return Releases{Store: s.Store, Profile: profile}.Stored(ctx, v)
	})
}
