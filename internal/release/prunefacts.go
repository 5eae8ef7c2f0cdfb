package release

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/retention"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// look is one reading of a store and its registries, and what follows from it.
type look struct {
	inventory *history.Inventory
	facts     retention.Facts
	verdicts  []retention.Verdict
}

// going returns the releases that the look lets go.
func (l look) going() (releases []history.Stored) {
	for _, v := range l.verdicts {
		if v.Goes() {
			releases = append(releases, v.Stored)
		}
	}
	return releases
}

func (p *pruner) look(ctx context.Context) (l look, err error) {
	l.inventory, err = history.Scan(ctx, p.store, p.Log)
	if err != nil {
		return l, err
	}
	l.facts = retention.Facts{
		Rule:     p.Rule,
		Profile:  p.Profile,
		Now:      p.Now,
		GitTags:  p.GitTags,
		Releases: l.inventory.Releases,
		Mentions: l.inventory.Mentions,
	}
	l.facts.Markers, err = p.readMarkers(ctx, l.inventory)
	if err != nil {
		return l, err
	}
	l.facts.Work, err = p.readWork(ctx, l.inventory)
	if err != nil {
		return l, err
	}
	l.verdicts = retention.Decide(l.facts)
	l.facts.Survey, err = l.inventory.SurveyTags(ctx, p.access.Images, l.going(), p.Log)
	if err != nil {
		return l, err
	}
	l.facts.Committed, err = publish.Committed(ctx, p.accessTo(p.store, p.Own), l.going())
	l.verdicts = retention.Decide(l.facts)
	return l, err
}

// readMarkers adds the markers that releases list to those that the listing has shown. A listing may be minutes old.
func (p *pruner) readMarkers(ctx context.Context, inventory *history.Inventory) (map[string]history.Marker, error) {
	at := history.Releases{Store: p.store}
	listed := func(ctx context.Context, release history.Stored) ([]record.Marker, error) {
		if release.Release == nil {
			return nil, nil
		}
		var err error
		if release.State == record.StatePruning && !p.store.Atomic() {
			release.Given, err = at.GivenMarkers(ctx, release.Source)
		}
		return slices.Concat(release.Markers, release.OffBranch, release.Given), err
	}
	lists, err := parallel.Map(ctx, inventory.Releases, listed)
	if err != nil {
		return nil, err
	}
	unseen := map[string]bool{}
	for _, m := range slices.Concat(lists...) {
		if !inventory.Markers[m.Name].Exists {
			unseen[m.Name] = true
		}
	}
	names := slices.Collect(maps.Keys(unseen))
	found, err := parallel.Map(ctx, names, at.Marker)
	markers := maps.Clone(inventory.Markers)
	for i, m := range found {
		if m.Exists {
			markers[names[i]] = m
		}
	}
	return markers, err
}

// readWork learns when each staged file and each shard was written.
func (p *pruner) readWork(ctx context.Context, inventory *history.Inventory) ([]retention.Work, error) {
	var listed []retention.Work
	for _, key := range inventory.Keys {
		if w, isWork := retention.WorkAt(key); isWork {
			listed = append(listed, w)
		}
	}
	count := p.Log.Count("reading what runs have left", len(listed))
	work, err := parallel.Map(ctx, listed, func(ctx context.Context, w retention.Work) (retention.Work, error) {
		defer count()
		info, err := p.store.Read(ctx, w.Key, func(io.Reader) error { return nil })
		if errors.Is(err, store.ErrNotFound) {
			return retention.Work{}, nil
		}
		w.Modified = info.Modified
		return w, err
	})
	return slices.DeleteFunc(work, func(w retention.Work) bool { return w.Key == "" }), err
}

// unexplained returns the keys of the listing that the look has found no object for. In an oci:// store, the traces of
// deleted objects are among them.
func (l look) unexplained() []string {
	known := map[string]bool{}
	for _, release := range l.inventory.Releases {
		known[release.Key] = true
		if release.Release == nil {
			continue
		}
		for _, f := range release.Files {
			known[release.FileKey(f)] = true
		}
	}
	for _, w := range l.facts.Work {
		known[w.Key] = true
	}
	isKnown := func(key string) bool { return known[key] || l.facts.Markers[key].Exists }
	return slices.DeleteFunc(slices.Clone(l.inventory.Keys), isKnown)
}
