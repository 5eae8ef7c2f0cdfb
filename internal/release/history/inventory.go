package history

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/location"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Inventory is all that a store holds, in every profile.
type Inventory struct {
	Keys     []string // of every object, in order
	Releases []Stored
	// Markers has every object outside the releases' folders that reads as a marker, by its name.
	// That includes markers that no record lists, such as those that were written by hand.
	Markers map[string]Marker
	// Mentions has the words of each small text outside the releases' folders, by its name. A person may have put a
	// comment beside a version, or a link to a release's folder. Neither is a marker, but each may be meant as one.
	Mentions map[string][]string
}

// Stored is one release in a store.
type Stored struct {
	Key             string // of its record
	*record.Release        // nil if the record is damaged
	Damage          error
	Info            store.Info
	Yank            *record.Yank    // nil unless it is withdrawn
	Given           []record.Marker // by "marker set"
}

// Date returns when the record was first written. An older record does not say, and goes by its last write.
func (s Stored) Date() time.Time {
	if s.Release != nil && !s.Created.IsZero() {
		return s.Created
	}
	return s.Info.Modified
}

// Had returns the release's marker of that name, if it may move that marker or has been given it.
func (s Stored) Had(marker string) (record.Marker, bool) {
	for _, m := range slices.Concat(s.Given, s.Markers) {
		if m.Name == marker {
			return m, true
		}
	}
	return record.Marker{}, false
}

// Scan lists the whole store, and reads every record and marker. It makes about one request for each release.
func Scan(ctx context.Context, in store.Store, log *progress.Log) (*Inventory, error) {
	keys, err := in.Walk(ctx, "")
	if err != nil {
		return nil, err
	}
	inventory := &Inventory{Keys: keys}
	recordKeys := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !isRecordKey(key) })
	count := log.Count("reading records", len(recordKeys))
	read := func(ctx context.Context, key string) (Stored, error) {
		defer count()
		return inventory.readRelease(ctx, in, key)
	}
	found, err := parallel.Map(ctx, recordKeys, read)
	if err != nil {
		return nil, err
	}
	inventory.Releases = slices.DeleteFunc(found, func(s Stored) bool { return s.Release == nil && s.Damage == nil })
	err = inventory.readMarkers(ctx, in, markerKeys(keys))
	return inventory, err
}

// Has reports whether the listing had a key.
func (inv *Inventory) Has(key string) bool {
	_, found := slices.BinarySearch(inv.Keys, key)
	return found
}

func (inv *Inventory) readRelease(ctx context.Context, in store.Store, key string) (Stored, error) {
	s, err := readStored(ctx, in, key)
	if err != nil || s.Release == nil {
		return s, err
	}
	releases := Releases{Store: in, Profile: s.Profile}
	if inv.Has(s.YankKey()) {
		s.Yank, err = releases.Yank(ctx, s.Version)
	}
	if err == nil && inv.Has(s.GivenMarkersKey()) {
		s.Given, err = releases.GivenMarkers(ctx, s.Source)
	}
	return s, err
}

// readStored fails only if the store does not answer. A record that cannot be decoded is returned as damaged.
func readStored(ctx context.Context, in store.Store, key string) (Stored, error) {
	release, info, err := store.ReadRecord[record.Release](ctx, in, key)
	switch {
	case err != nil && info.Revision == "":
		return Stored{}, err
	case err != nil:
		return Stored{Key: key, Info: info, Damage: err}, nil //nolint:nilerr // the damage is the result
	case release != nil && !strings.EqualFold(release.RecordKey(), key):
		misplaced := fmt.Errorf("%s/%s cannot be read: it is the record of %q", in, key, release.Folder())
		return Stored{Key: key, Info: info, Damage: misplaced}, nil
	}
	return Stored{Key: key, Release: release, Info: info}, nil
}

// isRecordKey matches VERSION/release.json and VERSION/profiles/NAME/release.json.
func isRecordKey(key string) bool {
	parts := strings.Split(key, "/")
	isInPlace := len(parts) == 2 || len(parts) == 4 && parts[1] == record.ProfilesDir
	return isInPlace && record.ValidVersion(parts[0]) && path.Base(key) == record.FileName
}

// markerKeys returns the keys that may be markers: those outside the folders of releases, of Viaduct's
// own data, and of any other store that lies inside this one.
func markerKeys(keys []string) []string {
	taken := map[string]bool{location.GoCacheDir: true}
	for _, key := range keys {
		parts := strings.Split(key, "/")
		ofARelease := []string{record.FileName, record.ProfilesDir, record.ShardsDir, record.StagedDir}
		switch {
		case len(parts) > 1 && slices.Contains(ofARelease, parts[1]):
			taken[parts[0]] = true
		case len(parts) > 2 && path.Base(key) == record.FileName:
			taken[path.Dir(path.Dir(key))] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		for dir := path.Dir(key); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if taken[dir] {
				return true
			}
		}
		return strings.HasPrefix(key, ".")
	})
}

// MarkersOn returns the names of the markers that name a release. A marker holds only a version, so one that
// another profile of that version lists, and this release does not, belongs to that profile.
func (inv *Inventory) MarkersOn(release Stored) (names []string) {
	lists := func(s Stored, name string) bool {
		_, listed, _ := s.Marker(name)
		_, had := s.Had(name)
		return listed || had
	}
	for name, m := range inv.Markers {
		if m.Version != release.Version {
			continue
		}
		isTheirs := func(s Stored) bool {
			isSibling := s.Release != nil && s.Version == release.Version && s.Profile != release.Profile
			return isSibling && (lists(s, name) || s.Profile == "")
		}
		if lists(release, name) || !slices.ContainsFunc(inv.Releases, isTheirs) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
