package bases

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

func (s *Set) look(ctx context.Context, c *choice) (verify.Inside, error) {
	return s.insides.Get(c.offer.Digest, func() (verify.Inside, error) {
		return s.options.Inspector.Look(ctx, c.image)
	})
}

// Check inspects the contents of every target's base. A base is downloaded the first time that it is inspected.
func (s *Set) Check(ctx context.Context, targets []config.Target) error {
	return parallel.Each(ctx, targets, func(ctx context.Context, t config.Target) error {
		if t.Image == nil {
			return nil
		}
		if _, err := s.Image(ctx, t); err != nil {
			return fmt.Errorf("%s for %s: %w", t.Component, t.Platform, err)
		}
		return nil
	})
}

// Image returns a target's image without its programs: the base, the config and the added files. It fails if the base
// holds machine code of another architecture.
func (s *Set) Image(ctx context.Context, t config.Target) (img builder.Image, err error) {
	// Check the base first: if files are copied from a wrong base, the error about the base names the real cause.
	img.Base, err = s.base(ctx, t)
	if err != nil {
		return img, err
	}
	img.Config = t.Image.Config
	img.Config.Labels = map[string]string{}
	maps.Copy(img.Config.Labels, t.Image.Config.Labels)
	foreign := foreignFiles{platform: t.Platform, labels: img.Config.Labels}
	img.Files = slices.Clone(t.Image.Files)
	for _, borrowed := range t.Image.Borrowed {
		files, err := s.borrow(ctx, borrowed, foreign)
		if err != nil {
			return img, fmt.Errorf("%s%s: %w", borrowed.From.At.In(s.options.File), borrowed.From.Name, err)
		}
		img.Files = append(img.Files, files...)
	}
	for _, d := range t.Image.Downloads {
		f, err := s.download(ctx, d, foreign)
		if err != nil {
			return img, fmt.Errorf("%sthe download for %s: %w", d.At.In(s.options.File), d.Dst, err)
		}
		img.Files = append(img.Files, f)
	}
	if len(t.Image.Users) == 0 {
		return img, nil
	}
	accounts, err := s.withUsers(ctx, t, img.Base)
	img.Files = slices.Concat(accounts, img.Files)
	return img, err
}

func (s *Set) base(ctx context.Context, t config.Target) (manifest.Base, error) {
	source := t.Image.Base
	switch source.Name {
	case config.Static:
		return s.static()
	case config.Scratch, config.FromDockerfile:
		return manifest.Base{}, nil
	}
	base, err := s.external(ctx, t)
	if err != nil {
		return base, fmt.Errorf("%sbase %s: %w", source.At.In(s.options.File), source.Name, err)
	}
	return base, nil
}

var errNotChosen = errors.New("it was not pinned in preflight")

func (s *Set) external(ctx context.Context, t config.Target) (manifest.Base, error) {
	c, ok := s.chosen(t.Image.Base, t.Platform)
	if !ok {
		return manifest.Base{}, errNotChosen
	}
	base := manifest.Base{Image: c.image, Name: t.Image.Base.Name}
	onlyPrograms := !t.Image.HasFiles() && t.Image.Config.WorkingDir == ""
	if t.Image.Trust && onlyPrograms && !slices.ContainsFunc(t.Programs, mayCrossSymlink) {
		return base, nil
	}
	inside, err := s.look(ctx, c)
	if err != nil {
		return base, err
	}
	base.Lstat = LstatIn(inside, t.Platform)
	if t.Image.Trust {
		return base, nil
	}
	key := choiceKey{source: t.Image.Base.Key(), platform: t.Platform}
	_, err = s.checks.Get(key, func() (struct{}, error) { return struct{}{}, inside.CheckMachine(t.Platform) })
	if err != nil {
		const trust = `if the label is right, "trustBase: true" skips this check`
		return base, fmt.Errorf("it is labelled %s, but %w\n  %s\n  %s", c.offer.Platform, err, baseAdvice, trust)
	}
	return base, nil
}

// LstatIn returns a function for manifest.Base.Lstat that looks up paths in an inspected image. With that function,
// added files follow the image's symlinks and do not replace them.
func LstatIn(inside verify.Inside, p platforms.Platform) func(string) (manifest.File, bool) {
	return func(name string) (manifest.File, bool) {
		f, ok := inside.Lstat(name)
		entry := manifest.File{Path: name, Mode: f.FileMode(), UID: int(f.UID), GID: int(f.GID), Link: f.Link}
		if p.OS == "windows" && f.IsDir() { // file modes in Windows layers have no meaning
			entry.Mode = fs.ModeDir | 0o755
		}
		return entry, ok
	}
}

// mayCrossSymlink reports whether a program's path may lead through a symlink of the base, such as /bin. If so, even a
// trusted base must be read, so that the program does not replace the link.
func mayCrossSymlink(p config.Program) bool {
	dir := path.Dir(p.Path)
	return dir != "/" && dir != "/usr/local/bin" && dir != "/ko-app" || slices.Contains(usualLinks, p.Path)
}

var usualLinks = []string{"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}
