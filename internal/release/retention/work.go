package retention

import (
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
)

// Work is an object that a run writes on its way to a release: a staged file or a shard.
type Work struct {
	Key      string
	Source   record.Source // only its version and profile
	Modified time.Time
}

func (w Work) isShard() bool { return path.Base(path.Dir(w.Key)) == record.ShardsDir }

// Only names of the very form that Viaduct writes count, since a store may hold other people's objects.
var workKey = regexp.MustCompile(
	`^([^/]+)(?:/profiles/([^/]+))?/(?:\.staged/[0-9a-f]{64}|shards/[0-9a-f]{16}(?:-preview)?\.json)$`)

// WorkAt returns the work that a key holds, without its time. It reports false for any other key.
func WorkAt(key string) (Work, bool) {
	if !strings.Contains(key, "/"+record.StagedDir+"/") && !strings.Contains(key, "/"+record.ShardsDir+"/") {
		return Work{}, false
	}
	m := workKey.FindStringSubmatch(key)
	if m == nil || !record.ValidVersion(m[1]) {
		return Work{}, false
	}
	return Work{Key: key, Source: record.Source{Version: m[1], Profile: m[2]}}, true
}

func byKey(releases []history.Stored) map[string]history.Stored {
	found := map[string]history.Stored{}
	for _, release := range releases {
		found[release.Key] = release
	}
	return found
}

// activeWork returns the work of runs that may still be going: that of the last day, unless its release has ended
// since.
func activeWork(f Facts) (active []Work) {
	releases := byKey(f.Releases)
	for _, w := range f.Work {
		release := releases[w.Source.RecordKey()]
		hasEnded := release.Release != nil && (release.Complete || release.State == record.StatePruning)
		isOver := hasEnded && !w.Modified.After(release.Info.Modified)
		if isWithin(w.Modified, Grace, f.Now) && !isOver {
			active = append(active, w)
		}
	}
	return active
}

// Leftovers returns the keys of what failed runs have left in folders that no run has written to for a day.
// A finished release keeps its shards, from which "publish" can run again. A draft has yet to be finished from them.
func Leftovers(f Facts) (keys []string) {
	releases := byKey(f.Releases)
	isFresh := map[string]bool{}
	for _, w := range f.Work {
		if isWithin(w.Modified, Grace, f.Now) {
			isFresh[w.Source.Folder()] = true
		}
	}
	for _, w := range f.Work {
		release, hasRecord := releases[w.Source.RecordKey()]
		switch {
		case isFresh[w.Source.Folder()], f.Profile != "" && w.Source.Profile != f.Profile:
		case hasRecord && (release.Release == nil || release.State != "" || isRunning(release, f.Now)):
		case hasRecord && release.Complete && w.isShard():
		default:
			keys = append(keys, w.Key)
		}
	}
	return keys
}
