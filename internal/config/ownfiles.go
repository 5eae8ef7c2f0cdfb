package config

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store/location"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// storeFolder returns the store's path with symlinks resolved, or "" if the store is not a folder or is dist/.
// findStore reports any mistake in the setting.
func (p *Project) storeFolder() string {
	where, from := p.options.Store, "."
	if where == "" {
		where, _ = p.top().try(p.settings.Store.Value)
		from = p.Dir
	}
	if strings.TrimSpace(where) == "" || !location.IsFolder(where) {
		return ""
	}
	abs, _ := filepath.Abs(p.path(from, strings.TrimSpace(where))) // Open has shown that Abs works
	if disk.Real(abs) == disk.Real(p.Dist) {
		return ""
	}
	return disk.Real(abs)
}

// outputs returns sample paths of the files that runs of this project write: one for each place that they write to.
func (p *Project) outputs(spec record.Spec) (files []string) {
	storeKeys := []string{spec.RecordKey(), spec.StagedKey(record.File{SHA256: "0"})}
	for _, m := range spec.Markers {
		storeKeys = append(storeKeys, m.Name)
	}
	ownKeys := []string{
		owned.ReleaseKey, owned.ShardKey, owned.ListKey, ".lock",
		path.Join(owned.LayoutDir, specs.ImageIndexFile),
		path.Join(owned.DocumentsDir, "0"),
	}
	for _, key := range slices.Concat(ownKeys, storeKeys) {
		files = append(files, filepath.Join(disk.Real(p.Dist), filepath.FromSlash(key)))
	}
	if folder := p.storeFolder(); folder != "" {
		for _, key := range storeKeys {
			files = append(files, filepath.Join(folder, filepath.FromSlash(key)))
		}
	}
	for _, where := range p.goCache().From {
		if location.IsFolder(where) {
			files = append(files, filepath.Join(disk.Real(where), location.GoCacheDir, "0"))
		}
	}
	return append(files, p.leftInDefaultDist()...)
}

// leftInDefaultDist returns the records that earlier runs left in the default output folder, if this run uses --dist.
// Each record stands for the other output in its folder.
func (p *Project) leftInDefaultDist() (files []string) {
	for _, key := range []string{owned.ReleaseKey, owned.ShardKey} {
		file := filepath.Join(disk.Real(p.path(p.Dir, p.UsualDist)), key)
		if filepath.Dir(file) != disk.Real(p.Dist) && owned.IsRecord(file) {
			files = append(files, file)
		}
	}
	return files
}

// hiddenOutput returns the paths that hold only Viaduct's output, present or future, and none of the user's files.
func (p *Project) hiddenOutput(outputs []string) []string {
	ours, dist := p.ours(), disk.Real(p.Dist)
	paths := append(ours.Covered(dist), p.packFolders()...)
	for _, name := range outputs {
		for ; ours.Covers(name); name = filepath.Dir(name) {
			paths = append(paths, name)
		}
	}
	if folder := p.storeFolder(); folder != "" {
		paths = append(paths, owned.In(folder).Covered(folder)...)
	}
	// The paths so far have their symlinks resolved. Add each one as it is reached from the project's folder.
	for _, name := range slices.Clone(paths) {
		if rel, err := filepath.Rel(disk.Real(p.Dir), name); err == nil {
			paths = append(paths, filepath.Join(p.Dir, rel))
		}
	}
	return paths
}
