package release

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/verify"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

func (b *bases) look(ctx context.Context, c *choice) (verify.Inside, error) {
	return b.insides.Get(c.offer.Digest, func() (verify.Inside, error) { return b.inspector.Look(ctx, c.image) })
}

// image looks inside a target's base, which takes a download the first time.
func (b *bases) image(ctx context.Context, t config.Target) (img builder.Image, err error) {
	img.Config, img.Files = t.Image.Config, slices.Clone(t.Image.Files)
	for _, borrowed := range t.Image.Borrowed {
		files, err := b.borrow(ctx, borrowed, t.Platform)
		if err != nil {
			return img, fmt.Errorf("%s%s: %w", borrowed.From.At.In(b.file), borrowed.From.Name, err)
		}
		img.Files = append(img.Files, files...)
	}
	switch t.Image.Base.Name {
	case config.Static:
		img.Base, err = b.static()
	case config.Scratch, config.FromDockerfile:
	default:
		if img.Base, err = b.external(ctx, t, img.Files); err != nil {
			err = fmt.Errorf("%sbase %s: %w", t.Image.Base.At.In(b.file), t.Image.Base.Name, err)
		}
	}
	return img, err
}

func (b *bases) external(ctx context.Context, t config.Target, files []manifest.File) (manifest.Base, error) {
	c, err := b.choice(ctx, t.Image.Base, t.Platform)
	if err != nil {
		return manifest.Base{}, err
	}
	base := manifest.Base{Image: c.image, Name: t.Image.Base.Name}
	if t.Image.Trust && len(files) == 0 && !slices.ContainsFunc(t.Programs, mayCrossSymlink) {
		return base, nil
	}
	inside, err := b.look(ctx, c)
	if err != nil {
		return base, err
	}
	if !t.Image.Trust {
		if _, err := b.checks.Get(choiceKey{t.Image.Base.Key(), t.Platform}, func() (struct{}, error) {
			return struct{}{}, inside.CheckMachine(t.Platform)
		}); err != nil {
			return base, fmt.Errorf("it is labelled %s, but %s\n  %s\n  if the label is right, \"trustBase: true\" skips this check", c.offer.Platform, err.Error(), waysOut)
		}
	}
	base.Lstat = lstatIn(inside, t.Platform)
	return base, nil
}

func lstatIn(inside verify.Inside, p platforms.Platform) func(string) (manifest.File, bool) {
	return func(name string) (manifest.File, bool) {
		f, ok := inside.Lstat(name)
		entry := manifest.File{Path: name, Mode: f.FileMode(), UID: int(f.UID), GID: int(f.GID), Link: f.Link}
		if p.OS == "windows" && f.IsDir() { // its layers' modes mean nothing
			entry.Mode = fs.ModeDir | 0o755
		}
		return entry, ok
	}
}

// mayCrossSymlink reports whether even a trusted base must be read, to place a
// program without shadowing a link such as /bin.
func mayCrossSymlink(p config.Program) bool {
	dir := path.Dir(p.Path)
	return dir != "/" && dir != "/usr/local/bin" && dir != "/ko-app"
}
