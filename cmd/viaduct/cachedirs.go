package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

var errNoCache = errors.New("there is no cache folder")

func (a *app) cacheSettings() (dir string, limit int64, err error) {
	limitText := cmp.Or(a.getenv("VIADUCT_CACHE_LIMIT"), fmt.Sprint(cache.DefaultLimit))
	limit, err = parseSize("VIADUCT_CACHE_LIMIT", limitText)
	if err != nil {
		return "", 0, err
	}
	if named := a.getenv("VIADUCT_CACHE"); named != "" {
		return named, limit, nil
	}
	dir, err = os.UserCacheDir()
	if err != nil {
		return "", limit, usage("%w (%w); name one in VIADUCT_CACHE", errNoCache, err)
	}
	return filepath.Join(dir, "viaduct"), limit, nil
}

func parseSize(what, text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || int64(size) < 0 {
		return 0, usage("%s is %q, not a size such as 2GB", what, text)
	}
	return int64(size), nil
}

// usableCache is cacheSettings for a run that can do without a cache, as on a read-only machine.
func (a *app) usableCache(ctx context.Context) (dir string, limit int64, err error) {
	dir, limit, err = a.cacheSettings()
	if err == nil {
		err = cache.Usable(ctx, dir)
	} else if !errors.Is(err, errNoCache) {
		return "", 0, err
	}
	if err == nil || ctx.Err() != nil {
		return dir, limit, err
	}
	a.log.Warn("going on without the cache: %v", err)
	dir, err = a.tempDir()
	return dir, limit, err
}

// ensureGoCache gives the go command a cache for this run, if its usual one cannot be written. It needs one.
func (a *app) ensureGoCache(ctx context.Context) error {
	if a.getenv("GOCACHE") != "" {
		return nil
	}
	dir, err := os.UserCacheDir()
	if err == nil {
		err = disk.TryWriting(ctx, filepath.Join(dir, "go-build"))
	}
	if err == nil {
		return nil
	}
	a.log.Warn("going on without Go's build cache: %v\n  GOCACHE names another folder", err)
	dir, err = a.tempDir()
	a.environ = append(a.environ, "GOCACHE="+dir)
	return err
}

// tempDir returns a folder that is deleted when the run ends.
func (a *app) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "viaduct-cache-")
	a.temporary = append(a.temporary, dir)
	return dir, err
}

func (a *app) deleteTemporary() {
	for _, dir := range a.temporary {
		_ = os.RemoveAll(dir)
	}
}
