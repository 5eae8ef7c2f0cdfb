package buildkit

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/client/llb"
	gateway "github.com/moby/buildkit/frontend/gateway/client"
	specs "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/tonistiigi/fsutil"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

// Go is a program to compile in a toolchain image.
type Go struct {
	Image   string   // the toolchain image, pinned by digest
	Root    string   // the folder that is sent to the worker
	Hidden  []string // paths in Root that are not sent
	Dir     string   // where go runs, within Root
	Command builder.Command
	// Private holds variables that may be secret, such as a GOPROXY with a password. Only the go command sees them.
	Private map[string][]byte
}

// Compile builds a program on a worker, and leaves it at output.
func (p *Pool) Compile(ctx context.Context, job Job, g Go, output string) error {
	dir, err := filepath.Rel(g.Root, g.Dir)
	if err != nil || !filepath.IsLocal(dir) {
		return fmt.Errorf("the module is outside %s, the only folder that is sent to a worker", g.Root)
	}
	source, err := folder(g.Root, g.Hidden...)
	if err != nil {
		return err
	}
	out := output + ".export"
	err = p.solve(ctx, job, g.Private, func(ctx context.Context, a attempt) error {
		options := client.SolveOpt{
			Session:     a.session,
			SharedKey:   cache.Key(g.Root),
			LocalMounts: map[string]fsutil.FS{"source": source},
			Exports:     []client.ExportEntry{{Type: client.ExporterLocal, OutputDir: out}},
		}
		compile := g.buildFunc(filepath.ToSlash(dir), a.member.native)
		_, err := a.member.client.Build(ctx, options, "viaduct", compile, a.events)
		return err
	})
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(out, "program"), output)
}

// buildFunc returns a build that runs the toolchain on the worker's native platform. Go cross-compiles if the target
// has another architecture.
func (g Go) buildFunc(dir string, native specs.Platform) gateway.BuildFunc {
	return func(ctx context.Context, c gateway.Client) (*gateway.Result, error) {
		definition, err := g.state(c, dir).Marshal(ctx, llb.Platform(native))
		if err != nil {
			return nil, err
		}
		return c.Solve(ctx, gateway.SolveRequest{Definition: definition.ToPB()})
	}
}

func (g Go) state(c gateway.Client, dir string) llb.State {
	output := []string{"-o", "/viaduct/out/program"}
	args := slices.Concat([]string{"go"}, g.Command.Verb, output, g.Command.Flags, []string{g.Command.Main})
	source := llb.Local("source", llb.SharedKeyHint("viaduct"), llb.WithCustomName("[internal] sending the source"))
	options := []llb.RunOption{
		llb.Args(args),
		llb.WithCustomName("go " + strings.Join(g.Command.Verb, " ") + " " + g.Command.Main),
		llb.Dir(path.Join("/viaduct/src", dir)),
		llb.AddMount("/viaduct/src", source, llb.Readonly),
		llb.AddMount("/tmp", llb.Scratch(), llb.ForceNoOutput),
		goCache("/viaduct/build", "viaduct-go-build"),
		goCache("/viaduct/mod", "viaduct-go-mod"),
		llb.AddEnv("GOCACHE", "/viaduct/build"),
		llb.AddEnv("GOMODCACHE", "/viaduct/mod"),
		llb.AddEnv("HOME", "/tmp"),
	}
	for _, setting := range g.Command.Env {
		name, value, _ := strings.Cut(setting, "=")
		options = append(options, llb.AddEnv(name, value))
	}
	for _, name := range slices.Sorted(maps.Keys(g.Private)) {
		options = append(options, llb.AddSecret(name, llb.SecretID(name), llb.SecretAsEnv(true)))
	}
	toolchain := llb.Image(g.Image, llb.WithMetaResolver(c), llb.WithCustomName("[internal] pulling the toolchain"))
	return toolchain.Run(options...).AddMount("/viaduct/out", llb.Scratch())
}

// goCache mounts one of Go's caches, which are safe to share between builds that run at once.
func goCache(dir, id string) llb.RunOption {
	return llb.AddMount(dir, llb.Scratch(), llb.AsPersistentCacheDir(id, llb.CacheMountShared))
}
