// Package produce builds targets from source into images and files, and stages them by digest.
package produce

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/compile/buildkit"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/release/bases"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/platforms"
)

// Options holds the dependencies and settings of a Work.
type Options struct {
	Cache     *cache.Cache
	Log       *progress.Log
	Inspector *verify.Inspector
	Bases     *bases.Set // call Bases.Choose before Run
	Workers   buildkit.Options
	Environ   []string
	Jobs      int
	NoCache   bool
	Reuse     Reuse           // may be nil
	GoCache   builder.GoCache // may be nil
}

// Work is a plan whose packages have been checked. What it produces can be read until Close.
type Work struct {
	options  Options
	plan     *config.Plan
	jobs     []job
	members  map[*config.Output][]*member
	builder  *builder.Builder
	programs *builder.Work
	pool     *buildkit.Pool
	testing  *semaphore.Weighted // smoke tests and users' commands that run at once
	results  *results            // set by Run
}

// Prepare checks the packages, and finds what the cache holds. It compiles nothing.
func Prepare(ctx context.Context, plan *config.Plan, o Options) (*Work, error) {
	w := &Work{
		options: o,
		plan:    plan,
		pool:    buildkit.NewPool(plan.Workers, o.Workers),
		testing: semaphore.NewWeighted(int64(cmp.Or(o.Jobs, runtime.GOMAXPROCS(0)))),
	}
	w.jobs, w.members = jobsOf(plan)
	var err error
	w.builder, err = builder.New(ctx, builder.Options{
		CacheDir:  o.Cache.Dir(),
		NoCache:   o.NoCache,
		Environ:   goEnviron(ctx, plan, o),
		Jobs:      o.Jobs,
		Outputs:   plan.OwnFiles,
		Reuse:     o.Reuse,
		GoCache:   o.GoCache,
		Compiling: w.reportCompiling,
	})
	if err != nil {
		return nil, err
	}
	if err := w.preparePrograms(ctx); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// preparePrograms prepares the builder's work. If a program would embed a file that must not ship, it prepares the work
// again with that file hidden.
func (w *Work) preparePrograms(ctx context.Context) error {
	prepare := func(leftOut map[programIndex][]string) error {
		targets, err := w.builderTargets(leftOut)
		if err != nil {
			return err
		}
		w.programs, err = w.builder.Prepare(ctx, targets)
		return w.placeInFile(err)
	}
	if err := prepare(nil); err != nil {
		return err
	}
	leftOut, err := w.checkSources(ctx)
	if err != nil || len(leftOut) == 0 {
		return err
	}
	return prepare(leftOut)
}

// Close disconnects from the workers, and lets the cache be pruned.
func (w *Work) Close() {
	w.pool.Close()
	w.builder.Close()
}

func (w *Work) builderTargets(leftOut map[programIndex][]string) ([]builder.Target, error) {
	var targets []builder.Target
	for i, j := range w.jobs {
		t := j.Target
		t.Platform = j.compiledFor()
		target := builder.Target{Name: t.Component, Platform: t.Platform}
		for n, p := range t.Programs {
			hidden := leftOut[programIndex{target: i, program: n}]
			if t.Toolchain != nil {
				p.Compile = w.compileOnWorker(t, p, hidden)
			} else if len(hidden) > 0 {
				flag, err := w.withoutFiles(p, hidden)
				if err != nil {
					return nil, err
				}
				p.Flags = append(slices.Clip(p.Flags), flag)
			}
			p.After = w.afterCompiling(j, n)
			target.Programs = append(target.Programs, p.Program)
		}
		if t.Image != nil && t.Dockerfile == nil {
			target.Image = func(ctx context.Context) (builder.Image, error) { return w.options.Bases.Image(ctx, t) }
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// placeInFile turns the builder's package errors into problems with a position in build.yaml.
func (w *Work) placeInFile(err error) error {
	var joined interface{ Unwrap() []error }
	if !errors.As(err, new(*builder.PackageError)) || !errors.As(err, &joined) {
		return err
	}
	var problems config.Problems
	for _, each := range joined.Unwrap() {
		if bad, ok := errors.AsType[*builder.PackageError](each); ok {
			t := w.jobs[bad.Target]
			problems.Add(t.Programs[bad.Program].At, "%s: %s", t.Component, bad.Problem)
		}
	}
	return problems.Err(w.plan.File)
}

// CheckLoads fails where go can tell, without compiling, that a program will not build.
func (w *Work) CheckLoads() error { return w.programs.CheckLoads() }

// CheckCompilers fails if cgo needs a compiler that this machine lacks.
func (w *Work) CheckCompilers(ctx context.Context) error { return w.programs.CheckCompilers(ctx) }

// Status says where a target, given by its index in the plan, will come from. If the target has several programs, the
// one that needs the most work decides.
func (w *Work) Status(target int) builder.Status {
	t := w.plan.Targets[target]
	if t.Dockerfile != nil {
		return builder.Status{State: builder.ToBuild, Reason: "BuildKit decides, by its own cache"}
	}
	status := w.programs.Status(target, 0)
	jobs := []int{target}
	if half := w.jobs[target].otherHalf; half != nil {
		jobs = append(jobs, slices.IndexFunc(w.jobs, func(j job) bool { return j.member == half }))
	}
	for _, j := range jobs {
		for i := range t.Programs {
			next := w.programs.Status(j, i)
			if status.State != builder.ToBuild && next.State != builder.Cached {
				status = next
			}
		}
	}
	return status
}

// Compiles reports whether any target has to be built.
func (w *Work) Compiles() bool {
	for i := range w.plan.Targets {
		if w.Status(i).State == builder.ToBuild {
			return true
		}
	}
	return false
}

func (w *Work) reportCompiling(targets []int) {
	components := map[platforms.Platform][]string{}
	for _, i := range targets {
		t := w.jobs[i]
		if t.member == nil && !slices.Contains(components[t.Platform], t.Component) {
			components[t.Platform] = append(components[t.Platform], t.Component)
		}
	}
	for platform, names := range components {
		w.options.Log.Stage(progress.Compiling, platform.String(), "", names...)
	}
}

func (w *Work) report(stage progress.Stage, t config.Target, note string) {
	w.options.Log.Stage(stage, t.Platform.String(), note, t.Component)
}
