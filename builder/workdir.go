package builder

import (
	"io/fs"
	"slices"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

// lacksWorkdir reports whether neither the base nor the entries hold the image's working folder.
// Docker makes a missing one, but stricter runtimes refuse to start.
func lacksWorkdir(image Image, p platforms.Platform, entries [][]manifest.File) bool {
	base := image.Base
	unknown := base.Image != nil && base.Lstat == nil
	if image.Config.WorkingDir == "" || p.OS == "windows" || unknown {
		return false
	}
	ours := map[string]manifest.File{}
	for _, f := range slices.Concat(entries...) {
		ours[f.Path] = f
	}
	lstat := func(name string) (manifest.File, bool) {
		if f, ok := ours[name]; ok || base.Lstat == nil {
			return f, ok
		}
		return base.Lstat(name)
	}
	readlink := func(name string) (string, bool) {
		f, _ := lstat(name)
		return f.Link, f.Mode&fs.ModeSymlink != 0
	}
	dir, err := rootfs.Resolve(image.Config.WorkingDir, readlink)
	f, _ := lstat(dir)
	return err != nil || dir != "/" && !f.Mode.IsDir()
}
