package produce

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime/debug"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
)

// linkingCure returns advice for a dynamic binary whose loader or libraries the image lacks.
func linkingCure(p config.Program, bin builder.Binary) string {
	const supply = `use a base that has it, add it under "image.files", or `
	isPIE := bin.BuildInfo != nil &&
		slices.Contains(bin.BuildInfo.Settings, debug.BuildSetting{Key: "-buildmode", Value: "pie"})
	isPIE = isPIE || strings.Contains(strings.Join(p.Ldflags, "="), "buildmode=pie")
	switch {
	case isPIE && p.Cgo:
		return supply + `link statically with ldflags: [-linkmode=external, "-extldflags -static-pie"]`
	case isPIE:
		return supply + "leave out -buildmode=pie, which needs a loader even without cgo"
	}
	// If only the standard library uses cgo, Go links internally and ignores -extldflags. Hence -linkmode=external.
	return supply + `link statically with ldflags: [-linkmode=external, "-extldflags -static"]`
}

// checkImage refuses an image that would not start.
func (w *Work) checkImage(ctx context.Context, t config.Target, result builder.Result) error {
	file, err := result.Image.ConfigFile()
	if err != nil {
		return err
	}
	if err := w.checkUser(ctx, t, result.Image); err != nil {
		return err
	}
	trusted := t.Image.Trust && !t.Image.Base.BuiltIn()
	if trusted || startsAlone(t, result.Binaries, file.Config) {
		return nil
	}
	inside, err := w.options.Inspector.Look(ctx, result.Image)
	if err != nil {
		return err
	}
	for i, bin := range result.Binaries {
		unsearched, err := inside.CheckLinked(t.Programs[i].Path, bin.Loader, bin.Libraries, file.Config, t.Platform)
		if err != nil {
			return fmt.Errorf("%w\n  %s", err, linkingCure(t.Programs[i], bin))
		}
		for _, library := range unsearched {
			const only = "only through an rpath, ld.so.conf or LD_LIBRARY_PATH"
			w.options.Log.Warn("%s: the loader finds %s %s", t.Component, library, only)
		}
	}
	if _, err := inside.CheckEntrypoint(file.Config, t.Platform); err != nil {
		return fmt.Errorf("the image would not start: %w", err)
	}
	return nil
}

// checkUser refuses an image whose user is not defined in the image. A user that the base sets is not checked, unless
// files were added to a base that is not trusted.
func (w *Work) checkUser(ctx context.Context, t config.Target, img v1.Image) error {
	if t.Image.Config.User == "" && (t.Image.Trust || !t.Image.HasFiles()) {
		return nil
	}
	err := w.options.Inspector.CheckUser(ctx, img)
	if verify.IsMismatch(err) {
		const cure = `give "user" as a number, such as 65532, or use a base that has this name`
		return fmt.Errorf("the image would not start: %w\n  %s", err, cure)
	}
	return err
}

// startsAlone reports whether the programs are all static, and one of them is the entrypoint. Such an image starts on
// any base, so its layers need not be inspected.
func startsAlone(t config.Target, binaries []builder.Binary, image v1.Config) bool {
	entrypoint := strings.TrimPrefix(strings.ReplaceAll(verify.Entrypoint(image), `\`, "/"), "C:")
	ours := slices.ContainsFunc(t.Programs, func(p config.Program) bool { return p.Path == entrypoint })
	dynamic := slices.ContainsFunc(binaries, func(bin builder.Binary) bool { return bin.Loader != "" })
	return ours && !dynamic
}

// checkBuilt checks that a Dockerfile's image can start, and holds no foreign code. It assumes nothing about the image.
func (w *Work) checkBuilt(ctx context.Context, t config.Target, img v1.Image, binaries []builder.Binary) error {
	file, err := img.ConfigFile()
	if err != nil {
		return err
	}
	inside, err := w.options.Inspector.Look(ctx, img)
	if err != nil {
		return err
	}
	inherited, err := w.options.Bases.InheritedLayers(t)
	if err != nil {
		return err
	}
	if _, err := inside.CheckEntrypoint(file.Config, t.Platform); err != nil {
		return err
	}
	if err := w.options.Inspector.CheckUser(ctx, img); err != nil {
		return err
	}
	for i, bin := range binaries {
		program := path.Base(t.Programs[i].Path)
		if _, err := inside.CheckLinked(program, bin.Loader, bin.Libraries, file.Config, t.Platform); err != nil {
			return err
		}
	}
	added := func(layer int) bool { return !slices.Contains(inherited, file.RootFS.DiffIDs[layer]) }
	return errors.Join(inside.CheckMachine(t.Platform), inside.CheckAdded(t.Platform, added))
}
