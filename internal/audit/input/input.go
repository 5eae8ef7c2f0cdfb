// Package input turns the arguments of an audit into an inventory. It walks folders, recognizes each file's format, and
// follows Flux and Argo CD objects. It reads Dockerfiles, release records and lists itself, and hands the other formats
// to their packages.
package input

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/kustomize"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/platforms"
)

// Options holds the settings for reading the arguments of an audit.
type Options struct {
	Stdin     io.Reader
	Environ   []string
	Log       *progress.Log
	Exclude   []string
	Insecure  []string
	Platforms []platforms.Platform // nil for the default
	// DockerfileReads returns the images that a Dockerfile pulls for a platform.
	DockerfileReads func(worker.Dockerfile, platforms.Platform) ([]worker.Read, error)

	// For helm.
	Values, Set            []string
	KubeVersion            string
	ReleaseName, Namespace string
}

type reader struct {
	Options
	*inventory.Collector
	args []string

	chart *helm.Chart // the chart whose output is being read

	read, deployedIndirectly map[string]bool // by real path
	// These wait until all else is read.
	foundCharts []string
	bases       []string // kustomizations that another kustomization includes
	dockerfiles []dockerfile
	gitops      []gitopsObject
	sources     []gitopsObject
	usedValues  bool
}

func newReader(in Options) *reader {
	return &reader{
		Options:            in,
		Collector:          &inventory.Collector{Inventory: inventory.New()},
		read:               map[string]bool{},
		deployedIndirectly: map[string]bool{},
	}
}

// Read returns what the arguments deploy. Each is an image reference, a file, a folder, a chart, or "-" for standard
// input.
func (in Options) Read(ctx context.Context, args []string) (*inventory.Inventory, error) {
	r := newReader(in)
	r.args = args
	r.checkFlags()
	if len(r.Problems) > 0 {
		return r.Inventory, errors.Join(r.Problems...)
	}
	for _, arg := range args {
		before := r.findings()
		r.argument(ctx, arg)
		if len(args) > 1 && r.findings() == before {
			in.Log.Warn("%s adds no images", arg)
		}
	}
	r.finish(ctx)
	if len(in.Values)+len(in.Set) > 0 && !r.usedValues {
		in.Log.Warn("--values and --set have no effect: they apply only to charts that no GitOps object deploys")
	}
	if len(r.Problems) == 0 && len(r.Inventory.Workloads) == 0 {
		lines := []string{"there are no images in " + strings.Join(args, ", ")}
		for _, o := range r.Inventory.NotAudited {
			lines = append(lines, "not audited: "+o.String())
		}
		r.Fail("", 0, "%s", strings.Join(suggest.Few(lines), "\n  "))
	}
	return r.Inventory, errors.Join(append(r.Problems[:min(len(r.Problems), inventory.MaxProblems)], ctx.Err())...)
}

func (r *reader) checkFlags() {
	for _, files := range r.Values {
		for file := range strings.SplitSeq(files, ",") { // as helm takes them
			if !strings.Contains(file, "://") && file != "-" && !source.Exists(file) {
				r.Fail("", 0, "--values: there is no file %s", file)
			}
		}
	}
	for _, pattern := range r.Exclude {
		if !doublestar.ValidatePattern(pattern) {
			r.Fail("", 0, "--exclude: %q is not a valid pattern", pattern)
		}
	}
}

// finish reads the GitOps objects, charts and Dockerfiles, which depend on the rest of the input.
func (r *reader) finish(ctx context.Context) {
	r.InFolder = true
	r.deployGitOps(ctx)
	for _, dir := range r.foundCharts {
		if !r.deployedIndirectly[disk.Real(dir)] && r.isNew(dir) {
			r.localChart(ctx, dir)
		}
	}
	r.deployGitOps(ctx) // those that the charts hold
	for _, d := range r.dockerfiles {
		r.readDockerfile(d)
	}
	r.omitOverlays()
	r.InFolder = false
	r.Inventory.Finish()
}

// findings counts everything read so far, so that Read can tell whether an argument added anything.
func (r *reader) findings() int {
	inv := r.Inventory
	waiting := len(r.foundCharts) + len(r.dockerfiles) + len(r.gitops) + len(r.sources)
	return len(inv.Workloads) + len(inv.Nodes) + len(inv.NotAudited) + len(r.Problems) + waiting
}

// looksLikePath reports whether an argument is meant as a file, so that a mistyped file name is not audited as an
// image.
func looksLikePath(arg string) bool {
	knownExtension := slices.Contains(append(manifestExtensions, ".txt", ".tgz"), source.Extension(arg))
	return knownExtension || strings.HasPrefix(arg, ".") || strings.HasPrefix(arg, "/")
}

func (r *reader) argument(ctx context.Context, arg string) {
	info, err := os.Stat(arg)
	switch base := filepath.Base(arg); {
	case arg == "-":
		r.stream("standard input", r.Stdin, true)
	case strings.Contains(arg, "://"):
		r.remoteChart(ctx, arg)
	case err == nil && source.Exists(filepath.Join(arg, helm.ChartFile)):
		r.localChart(ctx, arg)
	case err == nil && info.IsDir():
		r.folder(ctx, arg)
	case err == nil && base == helm.ChartFile:
		r.localChart(ctx, filepath.Dir(arg))
	case err == nil && slices.Contains(kustomize.FileNames, base):
		r.kustomize(ctx, arg)
	case err == nil && source.Extension(arg) == ".tgz":
		r.chartAsInput(ctx, r.standalone(helm.Chart{Arg: arg, Name: arg}))
	case err == nil && info.Size() > source.MaxInput:
		r.Fail(arg, 0, "it is larger than %d MiB, the limit", source.MaxInput>>20)
	case err == nil:
		r.file(arg, true)
	case looksLikePath(arg):
		r.Fail("", 0, "%v", err)
	default:
		r.namedImage(arg)
	}
}

func (r *reader) namedImage(arg string) {
	if _, err := registry.ParseReference(arg, ""); err != nil {
		r.Fail("", 0, "there is no such file, and %v", err)
		return
	}
	if first, _, _ := strings.Cut(arg, "/"); !strings.ContainsAny(arg, ":@") && !strings.Contains(first, ".") {
		var siblings []string
		entries, _ := os.ReadDir(filepath.Dir(arg))
		for _, e := range entries {
			siblings = append(siblings, e.Name())
		}
		hint := suggest.Hint(filepath.Base(arg), siblings)
		r.Log.Warn("there is no file or folder %s, so it is audited as an image on Docker Hub%s", arg, hint)
	}
	r.Inventory.Add(inventory.BareImage(arg, "", source.Place{}))
}

func (r *reader) file(name string, named bool) {
	if isDockerfile(name) {
		r.dockerfiles = append(r.dockerfiles, dockerfile{file: name, named: named})
		return
	}
	f, err := os.Open(name)
	if err != nil {
		r.Fail(name, 0, "%v", err)
		return
	}
	defer f.Close()
	r.stream(name, f, named)
}
