package produce

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/rootfs"
)

// refuseGitConfig fails if a Dockerfile's result holds a copy of one of the named .git/config files.
// Only the result tells what "COPY --from" or a RUN step has brought along from the context.
func (w *Work) refuseGitConfig(ctx context.Context, img v1.Image, originals []string) error {
	if len(originals) == 0 {
		return nil
	}
	inside, err := w.options.Inspector.Look(ctx, img)
	if err != nil {
		return err
	}
	var suspects []rootfs.File
	for f := range inside.Files("/") {
		if strings.HasSuffix(f.Path, "/.git/config") {
			suspects = append(suspects, f)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp("", "viaduct-git")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := inside.Unpack(ctx, img, suspects, dir); err != nil {
		return err
	}
	for _, f := range suspects {
		for _, original := range originals {
			if haveSameContent(filepath.Join(dir, f.Path), original) {
				const cure = `list .git in .dockerignore, copy less, or say "ignored: ship" under "dockerfile"`
				return fmt.Errorf("%s in the image is the checkout's own, which may hold a token\n  %s", f.Path, cure)
			}
		}
	}
	return nil
}

func haveSameContent(a, b string) bool {
	first, firstErr := os.ReadFile(a)
	second, secondErr := os.ReadFile(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
