package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/network"
	"github.com/viaduct-build/viaduct/internal/progress"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/rootfs"
	"github.com/viaduct-build/viaduct/internal/verify"
	"github.com/viaduct-build/viaduct/platforms"
)

// build takes every target from source to its place by digest, and enters it in shard.
func (w *work) build(ctx context.Context, shard *record.Shard) error {
	built := make([]record.Built, len(w.config.Targets))
	inFlight := semaphore.NewWeighted(network.Connections)
	looked := make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		err := w.lookAtBases(ctx)
		if err == nil {
			close(looked)
		}
		return err
	})
	group.Go(func() error {
		return w.goWork.Run(ctx, func(ctx context.Context, i int, result builder.Result) (err error) {
			select { // nothing is written until every base has passed
			case <-looked:
			case <-ctx.Done():
				return ctx.Err()
			}
			if err := inFlight.Acquire(ctx, 1); err != nil {
				return err
			}
			defer inFlight.Release(1)
			t := w.config.Targets[i]
			if built[i], err = w.deliver(ctx, i, result); err != nil {
				return fmt.Errorf("%s for %s: %w", t.Component, t.Platform, err)
			}
			return nil
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	shard.Built, shard.Bases = built, w.bases.digests()
	return nil
}

func (w *work) lookAtBases(ctx context.Context) error {
	return each(ctx, w.config.Targets, func(ctx context.Context, _ int, t config.Target) error {
		if t.Image == nil {
			return nil
		}
		if _, err := w.bases.image(ctx, t); err != nil {
			return fmt.Errorf("%s for %s: %w", t.Component, t.Platform, err)
		}
		return nil
	})
}

func (w *work) reportCompiling(targets []int) {
	names := map[platforms.Platform][]string{}
	for _, i := range targets {
		if t := w.config.Targets[i]; !slices.Contains(names[t.Platform], t.Component) {
			names[t.Platform] = append(names[t.Platform], t.Component)
		}
	}
	for platform, components := range names {
		w.Log.Stage(progress.Compiling, platform.String(), "", components...)
	}
}

// deliver checks one target's result, and puts its image and files in place without naming them.
func (w *work) deliver(ctx context.Context, i int, result builder.Result) (built record.Built, err error) {
	t := w.config.Targets[i]
	built.Target = t.Target
	w.Log.Stage(progress.Writing, t.Platform.String(), "", t.Component)
	programs := make([]record.Program, len(result.Binaries))
	for n, bin := range result.Binaries {
		for _, warning := range bin.Warnings {
			w.Log.Warn("%s: %s", t.Component, warning)
		}
		if programs[n], err = describeProgram(t.Programs[n].Path, bin, w.goWork.Status(i, n)); err != nil {
			return built, err
		}
	}
	note := map[builder.State]string{builder.Cached: "cached", builder.Reused: "reused", builder.ToBuild: "built"}[w.status(i).State]
	if result.Image != nil {
		if err := w.checkImage(ctx, t, result); err != nil {
			return built, err
		}
	}
	if t.PushImage {
		if built.Image, err = w.pushImage(ctx, t, result.Image); err != nil {
			return built, err
		}
		built.Image.Programs = programs
		note += fmt.Sprintf(", %s, %.19s", humanize.Bytes(uint64(built.Image.Bytes)), built.Image.Digest)
	}
	if built.Files, err = w.stageOutputs(ctx, t, result, programs); err != nil {
		return built, err
	}
	w.Log.Stage(progress.Done, t.Platform.String(), note, t.Component)
	return built, nil
}

func (w *work) pushImage(ctx context.Context, t config.Target, img v1.Image) (*record.Image, error) {
	repo, err := w.site.Images(w.plan.Qualify(t.Repository))
	if err != nil {
		return nil, err
	}
	m, err := registry.Push(ctx, repo, img)
	if err != nil {
		return nil, err
	}
	config, err := img.ConfigFile()
	if err != nil {
		return nil, err
	}
	pushed := &record.Image{Platform: platforms.FromOCI(*config.Platform()), Digest: m.Digest, Size: int64(len(m.Raw)), Base: w.bases.describe(t)}
	for _, layer := range m.Layers {
		pushed.Bytes += layer.Size
	}
	return pushed, nil
}

// checkImage refuses an image that would not start. A static program that is
// its own entrypoint needs nothing of the image, which spares most a look.
func (w *work) checkImage(ctx context.Context, t config.Target, result builder.Result) error {
	if err := w.checkFiles(ctx, t, result); err != nil {
		return err
	}
	config, err := result.Image.ConfigFile()
	if err != nil {
		return err
	}
	entrypoint := strings.TrimPrefix(strings.ReplaceAll(verify.Entrypoint(config.Config), `\`, "/"), "C:")
	ours, dynamic := false, false
	for i, bin := range result.Binaries {
		ours, dynamic = ours || t.Programs[i].Path == entrypoint, dynamic || bin.Loader != ""
	}
	if ours && !dynamic || t.Image.Trust && !t.Image.Base.BuiltIn() {
		return nil
	}
	inside, err := w.bases.inspector.Look(ctx, result.Image)
	if err != nil {
		return err
	}
	for i, bin := range result.Binaries {
		outOfTheWay, err := inside.CheckLinked(t.Programs[i].Path, bin.Loader, bin.Libraries, config.Config, t.Platform)
		if err != nil {
			return fmt.Errorf("%s\n  use a base that has it, add it under \"image.files\", or link statically with ldflags: [\"-extldflags -static\"]", err.Error())
		}
		for _, library := range outOfTheWay {
			w.Log.Warn("%s: the loader finds %s only through an rpath, ld.so.conf or LD_LIBRARY_PATH", t.Component, library)
		}
	}
	if _, err := inside.CheckEntrypoint(config.Config, t.Platform); err != nil {
		return fmt.Errorf("the image would not start: %s", err.Error())
	}
	return nil
}

// checkFiles warns of foreign code among the extra files, whose layer lies just below the programs'.
func (w *work) checkFiles(ctx context.Context, t config.Target, result builder.Result) error {
	layers, err := result.Image.Layers()
	if err != nil || len(t.Image.Files)+len(t.Image.Borrowed) == 0 || len(layers) <= len(result.Binaries) {
		return err
	}
	entries, err := w.bases.inspector.Scan(ctx, layers[len(layers)-len(result.Binaries)-1])
	for _, e := range entries {
		if e.Code != nil && e.Code.Format != rootfs.Script && !e.Code.Fits(t.Platform) {
			w.Log.Warn("%s for %s: the file %s is %s code", t.Component, t.Platform, e.Path, e.Code)
		}
	}
	return err
}
