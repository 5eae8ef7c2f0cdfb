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
	"github.com/moby/buildkit/session"
	"github.com/tonistiigi/fsutil"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/cache"
)

// Go is a program to compile in a toolchain image.
type Go struct {
	Image   string   // pinned
	Root    string   // the folder that the worker gets,
	Hidden  []string // less these
	Dir     string   // where go runs, within Root
	Command builder.Command
	// Private settings, such as a GOPROXY with a password, reach the go command and nothing else.
	Private map[string][]byte
}

// Compile builds a program on a worker, and leaves it at output.
func (p *Pool) Compile(ctx context.Context, job Job, g Go, output string) error {
	dir, err := filepath.Rel(g.Root, g.Dir)
	if err != nil || !filepath.IsLocal(dir) {
		return fmt.Errorf("a worker gets only %s, and the module lies outside it", g.Root)
	}
	source, err := folder(g.Root, g.Hidden...)
	if err != nil {
		return err
	}
	out := output + ".export"
	err = p.solve(ctx, job, g.Private, func(ctx context.Context, m *member, attached []session.Attachable, events chan *client.SolveStatus) error {
		options := client.SolveOpt{
			Session: attached, SharedKey: cache.Key(g.Root), LocalMounts: map[string]fsutil.FS{"source": source},
			Exports: []client.ExportEntry{{Type: client.ExporterLocal, OutputDir: out}},
		}
		_, err := m.client.Build(ctx, options, "viaduct", func(ctx context.Context, c gateway.Client) (*gateway.Result, error) {
			// The toolchain runs natively, and cross-compiles where the worker is not of the target's architecture.
			definition, err := g.state(c, filepath.ToSlash(dir)).Marshal(ctx, llb.Platform(m.native))
			if err != nil {
				return nil, err
			}
			return c.Solve(ctx, gateway.SolveRequest{Definition: definition.ToPB()})
		}, events)
		return err
	})
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(out, "program"), output)
}

func (g Go) state(c gateway.Client, dir string) llb.State {
	options := []llb.RunOption{
		llb.Args(slices.Concat([]string{"go"}, g.Command.Verb, []string{"-o", "/viaduct/out/program"}, g.Command.Flags, []string{g.Command.Main})),
		llb.WithCustomName("go " + strings.Join(g.Command.Verb, " ") + " " + g.Command.Main),
		llb.Dir(path.Join("/viaduct/src", dir)),
		llb.AddMount("/viaduct/src", llb.Local("source", llb.SharedKeyHint("viaduct"), llb.WithCustomName("[internal] sending the source")), llb.Readonly),
		llb.AddMount("/tmp", llb.Scratch(), llb.ForceNoOutput),
		// Go's caches are safe to share between builds that run at once.
		llb.AddMount("/viaduct/build", llb.Scratch(), llb.AsPersistentCacheDir("viaduct-go-build", llb.CacheMountShared)),
		llb.AddMount("/viaduct/mod", llb.Scratch(), llb.AsPersistentCacheDir("viaduct-go-mod", llb.CacheMountShared)),
		llb.AddEnv("GOCACHE", "/viaduct/build"), llb.AddEnv("GOMODCACHE", "/viaduct/mod"), llb.AddEnv("HOME", "/tmp"),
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
