package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/diff"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// Compare returns what has changed from one release to another.
func Compare(ctx context.Context, s Services, from, to diff.Side) (diff.Report, error) {
	report := diff.Compare(ctx, from, to, diff.Options{Cache: s.Cache, Log: s.Log})
	return report, ctx.Err()
}

// StoredSide returns a release of a store, for Compare.
func StoredSide(s Services, from history.Releases, name string, release *record.Release) diff.Side {
	site := from.Site(release, s.Registry)
	return diff.Side{Name: name, Release: release, Images: site.Images, Stores: []store.Store{from.Store}}
}

// LocalSide returns the release of a record's file, for Compare. The file lies at the top of a dist folder or in its
// release's folder, unless it has been copied away from its content.
func LocalSide(s Services, name, file string, release *record.Release) diff.Side {
	dir := disk.Real(filepath.Dir(file))
	root, isInItsFolder := strings.CutSuffix(dir, string(filepath.Separator)+filepath.FromSlash(release.Folder()))
	// A dist folder may be named after its version.
	if _, err := os.Stat(filepath.Join(dir, owned.PrivateDir)); err == nil || !isInItsFolder {
		root = dir
	}
	return StoredSide(s, history.Releases{Store: store.NewFolder(root, nil)}, name, release)
}

// Marked returns the record that a marker names, in any state, or nil if there is no such marker.
func Marked(ctx context.Context, from history.Releases, name string) (*record.Release, error) {
	isValid := config.CheckMarkerName(name) == nil
	if !isValid || isSubfolder(from.Store, name) {
		return nil, nil
	}
	m, err := from.Marker(ctx, name)
	if err != nil || m.Content == "" { // some buckets serve a version's folder as an empty object
		return nil, err
	}
	text, err := disk.ReadText(strings.NewReader(m.Content), record.MaxSize) // a person may have saved it
	if err != nil {
		return nil, err
	}
	version := record.MarkedVersion(string(text))
	release, err := from.FindInAnyProfile(ctx, version)
	if err == nil && release == nil {
		return nil, fmt.Errorf("%s names %.128q, which has no record%s", name, version, from.WhyMissing(ctx, version))
	}
	return release, err
}

// Versioned returns a version's record, in any state, or nil if there is no such version.
func Versioned(ctx context.Context, from history.Releases, name string) (*record.Release, error) {
	release, err := from.Find(ctx, name)
	if errors.Is(err, syscall.ENOTDIR) { // in a folder, the name is a marker's
		return nil, nil
	}
	return release, err
}

func isSubfolder(in store.Store, name string) bool {
	folder, isFolder := in.(*store.Folder)
	if !isFolder {
		return false
	}
	info, err := os.Stat(folder.Path(name))
	return err == nil && info.IsDir()
}

// Baseline is the release that a run's first marker named before the run.
type Baseline struct {
	marker  string
	release *record.Release
	from    history.Releases
}

// How long a run waits for the two parts of a comparison that it can do without.
const (
	baselinePatience = 3 * time.Second
	comparePatience  = 15 * time.Second
)

// ReadBaseline returns nil if there is no such release, or if it cannot be read soon. A preview moves no marker, and
// is compared with the release that the marker names all the same.
func ReadBaseline(ctx context.Context, s Services, location string, spec record.Spec) *Baseline {
	if location == "" || len(spec.Markers) == 0 {
		return nil
	}
	b := &Baseline{marker: spec.Markers[0].Name, from: history.Releases{Profile: spec.Profile}}
	var err error
	b.from.Store, err = s.OpenCache(ctx, location, store.Reading)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, baselinePatience)
		defer cancel()
		b.release, err = Marked(ctx, b.from, b.marker)
	}
	if err != nil {
		s.Log.Info("the summary will not say what has changed: %v", err)
	}
	if err != nil || b.release == nil || !b.release.Pushed {
		return nil
	}
	return b
}

// Changes compares a run's release with the baseline. It reports false if there is nothing to compare.
func (b *Baseline) Changes(ctx context.Context, s Services, release *record.Release) (diff.Report, bool) {
	if b == nil || release == nil || release.Version == b.release.Version {
		return diff.Report{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, comparePatience)
	defer cancel()
	images := staging.Remote(s.BestEffortRegistry)
	stores := []store.Store{b.from.Store}
	from := diff.Side{Name: b.marker, Release: b.release, Images: images, Stores: stores}
	to := diff.Side{Name: release.Version, Release: release, Images: images, Stores: stores}
	return diff.Compare(ctx, from, to, diff.Options{Cache: s.Cache}), true
}
