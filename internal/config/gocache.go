package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store/location"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// GoCache says where compiled packages are shared. Each place is a URL or an absolute path.
type GoCache struct {
	From     []string // includes To
	To       string   // empty unless this run may write it
	IsForced bool     // To comes from the command line
}

// writtenBy returns the cache as a build of source may use it. A preview or a dirty build does not write the config's
// cache: whoever writes a cache can put code into other people's builds, so only reviewed commits may.
func (c GoCache) writtenBy(source record.Source) GoCache {
	if !c.IsForced && (source.IsPreview() || source.IsDirty()) {
		c.To = ""
	}
	return c
}

func (p *Project) findGoCache() (c GoCache) {
	settings := p.settings.GoCache
	for _, where := range p.options.GoCacheFrom {
		c.From = append(c.From, p.cachePlace(where, text{}))
	}
	if p.options.GoCacheFrom == nil {
		for _, item := range settings.From {
			c.From = append(c.From, p.cachePlace("", item))
		}
	}
	to := p.cachePlace(p.options.GoCacheTo, settings.To)
	c.From = slices.DeleteFunc(append(c.From, to), func(where string) bool { return where == "" })

	c.IsForced = p.options.GoCacheTo != ""
	if p.options.Push || c.IsForced {
		c.To = to
	}
	return c
}

// cachePlace returns the location of a cache from a flag or else from a setting, or "" if there is none. A template
// that cannot be expanded gives only a warning, since the build works without a cache.
func (p *Project) cachePlace(flag string, setting text) string {
	where, from, at := flag, ".", Position{}
	if flag == "" {
		var err error
		where, err = p.top().try(setting.Value)
		if err != nil {
			p.warn(setting.At, "this Go cache is not used: %v", err)
			return ""
		}
		from = p.Dir
		at = setting.At
	}
	where = strings.TrimSpace(where)
	if where == "" {
		return ""
	}
	if err := location.Check(where); err != nil {
		p.problems.Add(at, "%v", err)
		return ""
	}
	if location.IsFolder(where) {
		where, _ = filepath.Abs(p.path(from, where)) // cannot fail: Open already resolved the current folder
	}
	return strings.TrimRight(where, "/")
}

// packFolders returns the local folders that hold nothing but a Go cache, with symlinks resolved. They may be inside
// the checkout, because some CI systems keep no other folders between runs.
func (p *Project) packFolders() (folders []string) {
	for _, where := range p.goCache().From {
		if !location.IsFolder(where) {
			continue
		}
		folder := filepath.Join(disk.Real(where), location.GoCacheDir)
		for holdsOnly(filepath.Dir(folder), filepath.Base(folder)) {
			folder = filepath.Dir(folder)
		}
		folders = append(folders, folder)
	}
	return folders
}

func holdsOnly(dir, name string) bool {
	entries, _ := os.ReadDir(dir) // an unreadable folder cannot get into an image either
	return len(entries) == 1 && entries[0].Name() == name
}
