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
	From     []string // To is among these
	To       string   // empty unless this run may write it
	IsForced bool     // To comes from the command line
}

// writtenBy leaves the config's cache to builds of reviewed commits, since its writers choose other people's code.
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

// cachePlace returns "" for none. Where a template's variable is not set, the build goes on without.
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
		where, _ = filepath.Abs(p.path(from, where)) // Open has found the current folder
	}
	return strings.TrimRight(where, "/")
}

// packFolders returns the real folders on this machine that hold nothing but packs and their indexes.
// Some CI systems keep only folders inside the checkout between runs.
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
	entries, _ := os.ReadDir(dir) // one that cannot be read is in no image either
	return len(entries) == 1 && entries[0].Name() == name
}
