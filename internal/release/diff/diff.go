// Package diff says what differs between two releases.
//
// The records tell of components, platforms, bases, Go and files. Image settings, module versions and what lies inside
// a layer, a bundle or a chart are read from the content, and only where its digests differ. Content that cannot be
// read is reported as such, and never as unchanged.
package diff

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Side is one of the two releases, and where its content lies.
type Side struct {
	Name    string // as the user gave it
	Release *record.Release
	Yank    *record.Yank   // nil unless the release is withdrawn
	Images  staging.Images // nil if they are out of reach
	Stores  []store.Store  // any of them may hold its files
}

// Options may be zero.
type Options struct {
	Cache *cache.Cache // remembers what each layer and bundle holds
	Log   *progress.Log
}

var errOutOfReach = errors.New("only the record is here")

// comparison is the state of one call of Compare.
type comparison struct {
	from, to Side
	options  Options
	listings parallel.Memo[string, listing]

	neutralFrom, neutralTo *strings.Replacer
}

// findings are the results of one job, each with one place.
type findings struct {
	changes []Change
	gaps    []Gap
}

type job = func(context.Context) findings

// Compare returns what has changed from one release to the other. If ctx ends early, whatever was not read by then
// becomes a gap in the report.
func Compare(ctx context.Context, from, to Side, o Options) Report {
	c := &comparison{from: from, to: to, options: o}
	c.neutralFrom = neutralizer(from.Release)
	c.neutralTo = neutralizer(to.Release)
	jobs := slices.Concat(c.imageJobs(), c.fileJobs())
	// The jobs watch ctx themselves, since each must still report what the records say.
	results, _ := parallel.Map(context.WithoutCancel(ctx), jobs, func(_ context.Context, run job) (findings, error) {
		return run(ctx), nil
	})
	all := findings{changes: slices.Concat(c.releaseChanges(), c.outlineChanges())}
	for _, result := range results {
		all.changes = append(all.changes, result.changes...)
		all.gaps = append(all.gaps, result.gaps...)
	}
	if len(all.changes) == 0 && c.isOneVersion() { // no version's annotations can explain another digest
		for _, name := range from.Release.Differences(to.Release) {
			all.changes = append(all.changes, Change{Kind: Digest, Name: name, Action: Changed})
		}
	}
	return newReport(from, to, all)
}

// isOneVersion reports whether both sides are builds of one version. Then even their dates are news.
func (c *comparison) isOneVersion() bool { return c.from.Release.Version == c.to.Release.Version }

// valueChanges compares two sets of named values.
func valueChanges(kind Kind, from, to map[string]string) (changes []Change) {
	for _, name := range keysOf(from, to) {
		was, inFrom := from[name]
		now, inTo := to[name]
		if was != now || inFrom != inTo {
			change := Change{Kind: kind, Name: name, Action: actionOf(inFrom, inTo), From: was, To: now}
			changes = append(changes, change)
		}
	}
	return changes
}

func actionOf(inFrom, inTo bool) Action {
	switch {
	case !inFrom:
		return Added
	case !inTo:
		return Removed
	}
	return Changed
}

func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// at gives each change the place, and keeps any sizes that the change has.
func at(place Place, changes []Change) []Change {
	for i, change := range changes {
		if len(change.Where) > 0 {
			sized := place
			sized.FromSize = change.Where[0].FromSize
			sized.ToSize = change.Where[0].ToSize
			changes[i].Where = []Place{sized}
		} else {
			changes[i].Where = []Place{place}
		}
	}
	return changes
}
