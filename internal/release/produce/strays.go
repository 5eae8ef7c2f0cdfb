package produce

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config/shipping"
	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
)

// refuseStrays fails if a Dockerfile's image contains a stray: a file that git ignores, copied along with the tracked
// files around it. Only the built image shows what "COPY --from" or a RUN step has taken from the context.
func (w *Work) refuseStrays(ctx context.Context, img v1.Image, strays []shipping.Stray) error {
	if len(strays) == 0 {
		return nil
	}
	inside, err := w.options.Inspector.Look(ctx, img)
	if err != nil {
		return err
	}
	suspects, originals := suspectsIn(inside.Tree, strays)
	if len(suspects) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp("", "viaduct-strays")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := inside.Unpack(ctx, img, suspects, dir); err != nil {
		return err
	}
	var leaks []string
	for i, f := range suspects {
		if haveSameContent(filepath.Join(dir, f.Path), originals[i]) {
			leaks = append(leaks, f.Path)
		}
	}
	return leakError(leaks)
}

func leakError(leaks []string) error {
	if len(leaks) == 0 {
		return nil
	}
	isGitConfig := func(name string) bool { return strings.HasSuffix(name, "/.git/config") }
	example := leaks[max(0, slices.IndexFunc(leaks, isGitConfig))]
	const cure = `list such files in .dockerignore, copy less, or say "ignored: ship" under "dockerfile"`
	const leak = "%s in the image is a file of the checkout that git ignores, and may hold a secret (total: %d)"
	return fmt.Errorf(leak+"\n  %s", example, len(leaks), cure)
}

// suspectsIn returns the image's files that have the same name and neighbours as a stray in the checkout. originals
// holds the path of the matching stray for each suspect.
func suspectsIn(inside *rootfs.Tree, strays []shipping.Stray) (suspects []rootfs.File, originals []string) {
	byBase := map[string][]shipping.Stray{}
	for _, s := range strays {
		byBase[path.Base(s.Name)] = append(byBase[path.Base(s.Name)], s)
	}
	for f := range inside.Files("/") {
		for _, s := range byBase[path.Base(f.Path)] {
			folder, matches := strings.CutSuffix(f.Path, s.Name)
			isThere := func(neighbour string) bool {
				_, found := inside.Lstat(folder + neighbour)
				return found
			}
			if matches && (s.Neighbours == nil || slices.ContainsFunc(s.Neighbours, isThere)) {
				suspects = append(suspects, f)
				originals = append(originals, s.Path)
			}
		}
	}
	return suspects, originals
}

func haveSameContent(a, b string) bool {
	first, firstErr := os.ReadFile(a)
	second, secondErr := os.ReadFile(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
