package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/release/diff"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/store/owned"
)

// sideFinder turns the arguments of diff into releases.
type sideFinder struct {
	services release.Services
	// history opens the store at its first call. Its Store is nil if nothing names one.
	history func() (history.Releases, error)
}

// reading is one thing that a name can mean.
type reading struct {
	spelling string // that means it alone
	side     diff.Side
}

func (a *app) newSideFinder(ctx context.Context, s release.Services, f projectFlags) sideFinder {
	open := func() (history.Releases, error) {
		if f.Store == "" && f.File == "" {
			if _, err := a.open(ctx, f); errors.Is(err, config.ErrNoFile) {
				return history.Releases{}, nil
			}
		}
		where, err := a.storeLocation(ctx, f)
		if err != nil {
			return history.Releases{}, err
		}
		return release.OpenHistory(ctx, s, where, f.Profile)
	}
	return sideFinder{services: s, history: sync.OnceValues(open)}
}

func (f sideFinder) find(ctx context.Context, name string) (diff.Side, error) {
	isPath := filepath.IsAbs(name) || strings.HasPrefix(name, ".")
	local, localErr := f.local(name)
	if isPath {
		return f.withStore(local), localErr
	}
	stored, err := f.stored(ctx, name)
	switch {
	case err != nil && localErr == nil:
		const cure = "to compare the path %s without asking the store, write ./%[2]s"
		return diff.Side{}, fmt.Errorf("%w\n  "+cure, err, name)
	case err != nil:
		return diff.Side{}, err
	case localErr == nil:
		stored = append(stored, reading{spelling: "./" + name, side: f.withStore(local)})
	case len(stored) == 0:
		return diff.Side{}, f.whyMissing(ctx, name, localErr)
	}
	return onlyReading(name, stored)
}

// onlyReading refuses a name that means several releases.
func onlyReading(name string, readings []reading) (diff.Side, error) {
	first := readings[0].side
	isAnother := func(r reading) bool {
		return r.side.Release.Version != first.Release.Version || len(r.side.Release.Differences(first.Release)) > 0
	}
	if !slices.ContainsFunc(readings, isAnother) {
		return first, nil
	}
	var spellings []string
	for _, r := range readings {
		spellings = append(spellings, r.spelling)
	}
	return diff.Side{}, usage("%s is ambiguous; write %s", name, strings.Join(spellings, " or "))
}

// local reads a record's file, or the one in a folder.
func (f sideFinder) local(name string) (diff.Side, error) {
	info, err := os.Stat(name)
	if err != nil {
		return diff.Side{}, usageError{err}
	}
	file := name
	if info.IsDir() {
		file = filepath.Join(name, owned.ReleaseKey)
		if _, err := os.Stat(file); err != nil {
			return diff.Side{}, usage("the folder %s has no %s, so it holds no build", name, owned.ReleaseKey)
		}
	}
	found, err := readRecordFile(file)
	if err != nil {
		return diff.Side{}, err
	}
	return release.LocalSide(f.services, name, file, found), nil
}

// withStore adds the store to the places of a pushed release's files, since dist/ gets only a copy of its record.
func (f sideFinder) withStore(side diff.Side) diff.Side {
	if side.Release == nil || !side.Release.Pushed || len(side.Release.Files) == 0 {
		return side
	}
	from, err := f.history()
	if err != nil {
		f.services.Log.Warn("the store cannot be read: %v", err)
	} else if from.Store != nil {
		side.Stores = append(side.Stores, from.Store)
	}
	return side
}

// stored returns the version and the marker that have the name.
func (f sideFinder) stored(ctx context.Context, given string) (readings []reading, err error) {
	from, err := f.history()
	if err != nil || from.Store == nil {
		return nil, err
	}
	name, onlyVersion := strings.CutPrefix(given, "version:")
	name, onlyMarker := strings.CutPrefix(name, "marker:")
	var ofVersion, ofMarker *record.Release
	if !onlyMarker {
		ofVersion, err = release.Versioned(ctx, from, name)
	}
	isRecord := path.Base(name) == record.FileName // a file of the store, and yet no marker
	if err == nil && !onlyVersion && !isRecord {
		ofMarker, err = release.Marked(ctx, from, name)
	}
	if err != nil {
		return nil, err
	}
	for i, found := range []*record.Release{ofVersion, ofMarker} {
		if found == nil {
			continue
		}
		if err := found.Check(); err != nil {
			return nil, fmt.Errorf("release %s: %w", found.Version, err)
		}
		side := release.StoredSide(f.services, from, name, found)
		side.Yank, err = history.Releases{Store: from.Store, Profile: found.Profile}.Yank(ctx, found.Version)
		if err != nil {
			return nil, err
		}
		readings = append(readings, reading{spelling: []string{"version:", "marker:"}[i] + name, side: side})
	}
	return readings, nil
}

// whyMissing is a usage error, since exit code 3 would say that the releases differ.
func (f sideFinder) whyMissing(ctx context.Context, name string, localErr error) error {
	if !errors.Is(localErr, os.ErrNotExist) {
		return localErr
	}
	from, _ := f.history() // stored has returned any error
	if from.Store == nil {
		return usage("there is no file or folder %s; for a version or a marker, name the store with --store", name)
	}
	hint := from.WhyMissing(ctx, strings.TrimPrefix(name, "version:"))
	return usage("%s is no file or folder here, and no version or marker in %s%s", name, from.Store, hint)
}
