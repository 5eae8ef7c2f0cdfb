package history_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/store"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func recordOf(version, profile string, commitTime int64, markers ...string) string {
	release := &record.Release{Schema: 1, Complete: true}
	release.Source = record.Source{Version: version, Profile: profile, CommitTime: time.Unix(commitTime, 0)}
	for _, name := range markers {
		release.Markers = append(release.Markers, record.Marker{Name: name})
	}
	return string(record.Encode(release))
}

func storeOf(t *testing.T, files Files) *store.Folder {
	dir := t.TempDir()
	Write(t, dir, files)
	return store.NewFolder(dir, nil)
}

func versionsOf(page history.Page) string {
	var versions []string
	for _, r := range page.Releases {
		versions = append(versions, r.Version)
	}
	return fmt.Sprint(versions, page.HasMore)
}

func mixedStore(t *testing.T) *store.Folder {
	return storeOf(t, Files{
		"v1.9.0/release.json":                recordOf("v1.9.0", "", 5, "latest.txt"),
		"v1.10.0/release.json":               recordOf("v1.10.0", "", 1, "latest.txt"),
		"v1.10.0/profiles/fast/release.json": recordOf("v1.10.0", "fast", 1, "fast.txt"),
		"v1.10.0/tool.txt":                   "v1.9.0\n",
		"v1.10.0-2-gabc1234/release.json":    recordOf("v1.10.0-2-gabc1234", "", 2),
		"v2.0.0/shards/a.json":               "v1.9.0",
		"v0.1.0/release.json":                "{",
		"aaaaaaa/release.json":               recordOf("aaaaaaa", "", 9),
		"bbbbbbb/release.json":               recordOf("bbbbbbb", "", 7),
		"nightly/release.json":               recordOf("nightly", "", 8),
		"latest.txt":                         "v1.10.0\n",
		"fast.txt":                           "v1.10.0\n",
		"ci/main/green.txt":                  "\ufeffhttps://example.com/builds/v1.9.0\r\n",
		"notes.txt":                          "see also\nhttps://example.com/v1.9.0\n",
		"other/v1.9.0/release.json":          recordOf("v1.9.0", "", 1),
		"other/latest.txt":                   "v1.9.0\n",
		".claims/x":                          "v1.9.0\n",
	})
}

func TestNewest(t *testing.T) {
	releases := history.Releases{Store: mixedStore(t)}
	page := Must(releases.Newest(t.Context(), 100, nil))
	Equal(t, "all", versionsOf(page), "[v1.10.0-2-gabc1234 v1.10.0 v1.9.0 aaaaaaa nightly bbbbbbb] false")
	Equal(t, "the damaged record", page.Damaged[0].Key, "v0.1.0/release.json")
	Equal(t, "markers", fmt.Sprint(page.Markers["v1.10.0"], page.Markers["v1.9.0"]), "[latest.txt] [ci/main/green.txt]")
	Equal(t, "two", versionsOf(Must(releases.Newest(t.Context(), 2, nil))), "[v1.10.0-2-gabc1234 v1.10.0] true")
	four := Must(releases.Newest(t.Context(), 4, nil))
	Equal(t, "four", versionsOf(four), "[v1.10.0-2-gabc1234 v1.10.0 v1.9.0 aaaaaaa] true")

	releases.Profile = "fast"
	page = Must(releases.Newest(t.Context(), 100, nil))
	Equal(t, "a profile", fmt.Sprint(versionsOf(page), page.Markers["v1.10.0"]), "[v1.10.0] false[fast.txt]")
}

func TestScanTakesOnlyThisStoresMarkers(t *testing.T) {
	inventory := Must(history.Scan(t.Context(), mixedStore(t), nil))
	markers := slices.Sorted(maps.Keys(inventory.Markers))
	Equal(t, "markers", fmt.Sprint(markers), "[ci/main/green.txt fast.txt latest.txt]")
	Equal(t, "records", len(inventory.Releases), 8)
}

type countingStore struct {
	store.Store
	reads *atomic.Int32
}

func (s countingStore) Read(ctx context.Context, key string, read func(io.Reader) error) (store.Info, error) {
	s.reads.Add(1)
	return s.Store.Read(ctx, key, read)
}

func TestAPageReadsOnlyItsOwnRecords(t *testing.T) {
	files := Files{}
	for n := range 300 {
		v := fmt.Sprintf("v1.0.0-%d-gabc1234", n+1)
		files[v+"/release.json"] = recordOf(v, "", 0)
	}
	counted := countingStore{Store: storeOf(t, files), reads: new(atomic.Int32)}
	page := Must(history.Releases{Store: counted}.Newest(t.Context(), 20, nil))
	Equal(t, "the first", page.Releases[0].Version, "v1.0.0-300-gabc1234")
	Equal(t, "reads", counted.reads.Load(), 20)
}
