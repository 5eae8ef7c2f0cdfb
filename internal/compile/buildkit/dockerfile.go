package buildkit

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/moby/buildkit/client"
	"github.com/tonistiigi/fsutil"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// Inputs are what the run adds to a Dockerfile.
type Inputs struct {
	Pins     map[string]string                        // for each image that the Dockerfile reads, the reference to pull
	Binaries map[string]func() (io.ReadCloser, error) // by file name
	Date     time.Time
	Push     bool // the registry cache may be written
}

// Build returns the target's image, which can be read until done is called.
//
// The image comes back into a layout that the target keeps in the cache, so
// that a worker sends only the blobs that are new.
func (p *Pool) Build(ctx context.Context, job Job, d worker.Dockerfile, in Inputs) (_ v1.Image, done func(), _ error) {
	dir, unlock, err := p.cache.Workdir(ctx, cache.Key("dockerfile", d.Context, job))
	if err != nil {
		return nil, nil, err
	}
	img, err := p.buildIn(ctx, dir, job, d, in)
	if err != nil {
		unlock()
		return nil, nil, err
	}
	return img, unlock, nil
}

func (p *Pool) buildIn(ctx context.Context, dir string, job Job, d worker.Dockerfile, in Inputs) (v1.Image, error) {
	options, err := solveOptions(d, job, in, dir)
	if err != nil {
		return nil, err
	}
	out := layoutIn(dir)
	var digest string
	export := func(ctx context.Context, a attempt) error {
		// What a lost worker had half sent would block the next.
		_ = os.RemoveAll(filepath.Join(out, "ingest"))
		options.Session = a.session
		resp, err := a.member.client.Solve(ctx, nil, options, a.events)
		if err != nil {
			return err
		}
		digest = resp.ExporterResponse["containerimage.digest"]
		return nil
	}
	var damage error
	for range 2 {
		if err := p.solve(ctx, job, d.Secrets, export); err != nil {
			return nil, err
		}
		img, err := collect(ctx, out, digest)
		if !errors.Is(err, registry.ErrNotFound) {
			return img, err
		}
		damage = err
		_ = os.RemoveAll(out) // a blob kept from an earlier build is damaged
	}
	return nil, damage
}

func layoutIn(dir string) string { return filepath.Join(dir, "layout") }

func solveOptions(d worker.Dockerfile, job Job, in Inputs, dir string) (client.SolveOpt, error) {
	epoch := strconv.FormatInt(in.Date.Unix(), 10)
	attrs, err := frontendAttrs(d, job, in, epoch)
	if err != nil {
		return client.SolveOpt{}, err
	}
	mounts, err := localMounts(d, in, dir)
	if err != nil {
		return client.SolveOpt{}, err
	}
	export := client.ExportEntry{
		Type:      client.ExporterOCI,
		OutputDir: layoutIn(dir),
		Attrs: map[string]string{
			"tar":               "false",
			"oci-mediatypes":    "true",
			"rewrite-timestamp": "true",
			"source-date-epoch": epoch,
		},
	}
	o := client.SolveOpt{
		Frontend:      "dockerfile.v0",
		FrontendAttrs: attrs,
		SharedKey:     cache.Key(d.Context, job), // lets the worker keep its copy of the context
		LocalMounts:   mounts,
		Exports:       []client.ExportEntry{export},
	}
	for _, ref := range d.CacheFrom {
		o.CacheImports = append(o.CacheImports, registryCache(ref))
	}
	if d.CacheTo != "" && in.Push {
		everyStage := registryCache(d.CacheTo)
		everyStage.Attrs["mode"] = "max"
		o.CacheExports = append(o.CacheExports, everyStage)
	}
	return o, nil
}

func registryCache(ref string) client.CacheOptionsEntry {
	return client.CacheOptionsEntry{Type: "registry", Attrs: map[string]string{"ref": ref}}
}

func frontendAttrs(d worker.Dockerfile, job Job, in Inputs, epoch string) (map[string]string, error) {
	attrs := map[string]string{
		"filename":                    filepath.Base(d.File),
		"platform":                    job.Platform.String(),
		"target":                      d.Target,
		"build-arg:SOURCE_DATE_EPOCH": epoch,
	}
	for name, value := range d.Args {
		attrs["build-arg:"+name] = value
	}
	for name, pinned := range in.Pins {
		named, err := reference.ParseNormalizedNamed(name)
		if err != nil {
			return nil, err
		}
		// The frontend looks a context up under this spelling.
		familiar := strings.TrimSuffix(reference.FamiliarString(named), ":latest")
		attrs["context:"+familiar] = "docker-image://" + pinned
	}
	if len(in.Binaries) > 0 {
		attrs["context:"+worker.BinariesContext] = "local:" + worker.BinariesContext
	}
	return attrs, nil
}

// localMounts returns the folders that the worker may read. The one with the binaries is made in dir.
func localMounts(d worker.Dockerfile, in Inputs, dir string) (map[string]fsutil.FS, error) {
	folders := map[string]string{"context": d.Context, "dockerfile": filepath.Dir(d.File)}
	if len(in.Binaries) > 0 {
		binaries := filepath.Join(dir, worker.BinariesContext)
		if err := writeBinaries(binaries, in.Binaries); err != nil {
			return nil, err
		}
		folders[worker.BinariesContext] = binaries
	}
	mounts := map[string]fsutil.FS{}
	for name, path := range folders {
		files, err := folder(path, d.Hidden...)
		if err != nil {
			return nil, err
		}
		mounts[name] = files
	}
	return mounts, nil
}

// writeBinaries writes the binaries to dir with the current time, which the export later rewrites. With a fixed time,
// the worker would not notice that a binary of the same size has changed.
func writeBinaries(dir string, binaries map[string]func() (io.ReadCloser, error)) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, open := range binaries {
		r, err := open()
		if err != nil {
			return err
		}
		path := filepath.Join(dir, name)
		if err := errors.Join(disk.Write(path, r), r.Close(), os.Chmod(path, 0o755)); err != nil {
			return err
		}
	}
	return nil
}
