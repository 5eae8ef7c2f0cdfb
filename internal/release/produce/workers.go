package produce

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/compile/buildkit"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/process"
	"github.com/viaduct-build/viaduct/platforms"
)

// CheckWorkers fails unless a worker answers for each platform that will need one.
func (w *Work) CheckWorkers(ctx context.Context, earlier Earlier) error {
	var needed []platforms.Platform
	for _, t := range w.plan.Compiled() {
		_, repeated := earlierImage(earlier.Repeat, w.plan.Release, t)
		needsOne := t.Toolchain != nil || t.Dockerfile != nil && !repeated
		if needsOne && !slices.Contains(needed, t.Platform) {
			needed = append(needed, t.Platform)
		}
	}
	return parallel.Each(ctx, needed, w.pool.Check)
}

func jobOf(t config.Target) buildkit.Job {
	return buildkit.Job{Component: t.Component, Platform: t.Platform}
}

// compileOnWorker returns a function that compiles p on a BuildKit worker. The worker receives the checkout without the
// files in leftOut, the plan's hidden files and the cache.
func (w *Work) compileOnWorker(
	t config.Target, p config.Program, leftOut []string,
) func(context.Context, builder.Command, string) error {
	return func(ctx context.Context, command builder.Command, output string) error {
		g := buildkit.Go{
			Image:   w.options.Bases.Pinned(*t.Toolchain),
			Root:    w.plan.Checkout,
			Hidden:  slices.Concat(w.plan.Hidden, leftOut, []string{w.options.Cache.Dir()}),
			Dir:     p.Dir,
			Command: command,
		}
		if !setsBuildVCS(p) {
			g.Hidden = append(g.Hidden, filepath.Join(g.Root, ".git"))
		}
		here := slices.Concat(w.options.Environ, w.savedGoSettings(ctx))
		g.Command.Env, g.Private = workerEnv(w.plan.Go, here, command.Env)
		return w.pool.Compile(ctx, jobOf(t), g, output)
	}
}

// moduleSettings are the variables that say where modules come from. They may hold passwords, and affect no binary.
var moduleSettings = []string{"GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOINSECURE"}

// workerEnv returns the environment in which a worker builds the same binary as this machine would. The module settings
// are returned separately, in private, to be passed as secrets.
func workerEnv(tc record.Toolchain, here, command []string) (open []string, private map[string][]byte) {
	private = map[string][]byte{}
	for _, setting := range slices.Concat(here, command) {
		if variable, value, _ := strings.Cut(setting, "="); slices.Contains(moduleSettings, variable) {
			private[variable] = []byte(value)
		}
	}
	open = []string{"GOFLAGS=" + tc.Flags, "GOEXPERIMENT=" + tc.Experiment, "GOFIPS140=" + tc.FIPS140}
	if process.Getenv(here, "GOWORK") == "off" { // any other value is a local path, which the worker does not have
		open = append(open, "GOWORK=off")
	}
	for _, setting := range command {
		if variable, _, _ := strings.Cut(setting, "="); !slices.Contains(moduleSettings, variable) {
			open = append(open, setting)
		}
	}
	return open, private
}

// savedGoSettings returns what "go env -w" has set here, or nothing on a host without Go.
func (w *Work) savedGoSettings(ctx context.Context) (settings []string) {
	cmd := process.Command(ctx, "go", append([]string{"env", "-changed", "-json"}, moduleSettings...)...)
	cmd.Dir = w.plan.Dir
	cmd.Env = w.options.Environ
	out, err := cmd.Output()
	var values map[string]string
	if err != nil || json.Unmarshal(out, &values) != nil {
		return nil
	}
	for variable, value := range values {
		settings = append(settings, variable+"="+value)
	}
	return settings
}
