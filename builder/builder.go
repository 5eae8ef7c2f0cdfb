// Package builder cross-compiles Go programs with the installed toolchain, and
// layers them into images.
//
// [Builder.Prepare] checks the packages and finds what the cache already holds.
// [Work.Run] compiles the rest, with one "go build" for all the programs that
// share a module, a platform and settings, and hands over each target as soon
// as it is ready.
package builder

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

// Options configure a Builder.
type Options struct {
	CacheDir string   // may be shared with other processes
	NoCache  bool     // read nothing from the cache; Go's own cache still counts
	Environ  []string // of the go command, as NAME=value
	// Jobs bounds the compilers, linkers and compressors that run at once.
	// Zero fills the machine.
	Jobs int
	// Outputs are files, by their real paths, that the caller will write. A program that would embed one is refused.
	Outputs []string
	// Reuse, if not nil, is asked for a binary by its Key when the cache lacks it.
	Reuse func(ctx context.Context, key string) (Binary, bool, error)
	// Compiling, if not nil, is told the indexes of targets as a compile for them starts.
	Compiling func(targets []int)
	// GoCache, if not nil, keeps compiled packages in place of the go command's own cache.
	GoCache GoCache
}

// Program is a Go package to build.
type Program struct {
	Dir     string // where the go command runs
	Main    string // ./cmd/app, or an import path
	Ldflags []string
	Tags    []string
	Flags   []string
	Env     map[string]string
	Cgo     bool
	Test    bool // build the package's tests

	Path         string // in the image
	Capabilities []string

	// Compile, if not nil, builds the program somewhere else. It runs the go
	// command there, and leaves the binary at the local path output.
	Compile func(ctx context.Context, c Command, output string) error
}

// Command is a go command that builds one program, less its -o flag.
type Command struct {
	Env   []string
	Verb  []string // build, or test -c
	Flags []string
	Main  string
}

// Target is what to build for one platform.
type Target struct {
	Name     string // for messages
	Platform platforms.Platform
	Programs []Program
	// Image is nil for binaries alone. It is called while the compiler works, so it may be slow.
	Image func(ctx context.Context) (Image, error)
}

// Image is all of an image but its programs.
type Image struct {
	Base   manifest.Base
	Files  []manifest.File
	Config manifest.Config
}

// Result is a built Target.
type Result struct {
	Image    v1.Image
	Binaries []Binary // in the order of the target's programs
}

// Binary is a compiled program.
type Binary struct {
	Key       string // of all its inputs; empty where they cannot all be known
	Digest    v1.Hash
	Size      int64
	Loader    string   // that a dynamic binary needs,
	Libraries []string // and its shared libraries
	BuildInfo *debug.BuildInfo
	Warnings  []string
	Packs     []v1.Hash // of a shared Go cache, that its packages came out of
	Layer     v1.Layer
	LayerKey  string // of the binary, its place in the image, and the compression
	Open      func() (io.ReadCloser, error)
}

// Builder builds targets. What it returns can be read until Close.
type Builder struct {
	options Options
	cache   *cache.Cache
	cpu     *semaphore.Weighted
	layers  singleflight.Group
}

// New returns a Builder.
func New(ctx context.Context, o Options) (*Builder, error) {
	if o.Jobs < 0 {
		return nil, fmt.Errorf("%d jobs cannot build anything", o.Jobs)
	}
	c, err := cache.Open(ctx, o.CacheDir)
	if err != nil {
		return nil, err
	}
	b := &Builder{options: o, cache: c}
	b.cpu = semaphore.NewWeighted(int64(b.jobs()))
	return b, nil
}

// Close lets the cache be pruned again.
func (b *Builder) Close() { b.cache.Close() }

func (b *Builder) jobs() int {
	if b.options.Jobs > 0 {
		return b.options.Jobs
	}
	return runtime.GOMAXPROCS(0)
}

// withCPU runs f as n of the jobs.
func (b *Builder) withCPU(ctx context.Context, n int, f func() error) error {
	if err := b.cpu.Acquire(ctx, int64(n)); err != nil {
		return err
	}
	defer b.cpu.Release(int64(n))
	return f()
}

// Toolchain is the installed Go, with the settings of its environment that change binaries.
type Toolchain struct {
	Version    string
	Flags      string
	Experiment string
	FIPS140    string
	Ports      []string // each GOOS/GOARCH that it builds for
}

// FindToolchain describes the Go that runs in dir.
func FindToolchain(ctx context.Context, dir string, environ []string) (Toolchain, error) {
	// A target left in the shell, even a nonsensical one, must not matter.
	tool := gotool.Tool{Dir: dir, Environ: environ}.With(hostSettings()...)
	env, err := tool.Env(ctx)
	if err != nil {
		return Toolchain{}, err
	}
	ports, err := tool.Run(ctx, "tool", "dist", "list")
	return Toolchain{
		Version:    env.GOVERSION,
		Flags:      env.GOFLAGS,
		Experiment: env.GOEXPERIMENT,
		FIPS140:    env.GOFIPS140,
		Ports:      strings.Fields(string(ports)),
	}, err
}

func hostSettings() []string {
	return platforms.Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}.GoEnv()
}
