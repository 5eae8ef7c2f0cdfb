package release

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/random"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// pruneRig makes releases without compiling, and prunes them.
type pruneRig struct {
	t        *testing.T
	registry *Registry
	standIn  *StandIn // nil for a real registry
	proxy    *Proxy   // whose host the records name
	location string
	services Services
	store    store.Store
	adjust   func(host string, o *registry.Options)
}

func newPruneRig(t *testing.T, rules Deleting) *pruneRig {
	standIn := NewStandIn(t, rules)
	r := rigOn(t, standIn.Registry, func(host string, o *registry.Options) {
		api := registry.VendorAPI{Registry: host, URL: standIn.API}
		switch rules {
		case LikeGHCR:
			o.GitHub = api
		case LikeDockerHub:
			o.DockerHub = api
		}
	})
	r.standIn = standIn
	return r
}

func rigOn(t *testing.T, server *Registry, adjust func(host string, o *registry.Options)) *pruneRig {
	r := &pruneRig{t: t, registry: server, proxy: NewProxy(t, server.Host), adjust: adjust}
	r.services = r.newRun()
	r.useStore(t.TempDir())
	return r
}

// newRun returns the services of a run on another machine, which remembers nothing of what was pushed.
func (r *pruneRig) newRun() Services {
	dir := r.t.TempDir()
	Write(r.t, dir, Files{"config.json": Logins(r.proxy.Host, Robot, Password)})
	options := registry.Options{Keychain: registry.NewKeychain(dir + "/config.json"), Cache: fixture.Cache(r.t)}
	r.adjust(r.proxy.Host, &options)
	client := Must(registry.New(options))
	return Services{
		Cache:    options.Cache,
		Registry: client,
		OpenStore: func(ctx context.Context, where string, use store.Use) (store.Store, error) {
			return store.Open(ctx, where, store.Options{Use: use, Registry: client})
		},
	}
}

func (r *pruneRig) useStore(location string) {
	r.location = location
	r.store = Must(r.services.OpenStore(r.t.Context(), location, store.Committing))
}

func (r *pruneRig) useOCIStore() { r.useStore("oci://" + r.proxy.Host + "/ci/store") }

// build returns the spec of the nth CI build: one component on two platforms, a file, latest and latest.txt.
func (r *pruneRig) build(n int) record.Spec {
	commit := Sum(fmt.Sprint(n))
	spec := fixture.SpecAt(fmt.Sprintf("v1.0.0-%d-g%.7s", n, commit), time.Unix(1e9+int64(n), 0).UTC())
	spec.Commit = commit
	spec.GitTagged = record.GitTagNo
	spec.Registry = r.proxy.Host + "/ci"
	spec.Store = r.location
	spec.Components = spec.Components[:1]
	return spec
}

// asProfile returns a release of the same version that has the same image for amd64, and no other.
func asProfile(spec record.Spec) record.Spec {
	spec.Profile = "fast"
	spec.Markers = nil
	spec.Components = slices.Clone(spec.Components)
	spec.Components[0].Targets = spec.Components[0].Targets[:1]
	spec.Components[0].Tags = []string{spec.Version + "-fast"}
	return spec
}

func (r *pruneRig) site() staging.Site { return staging.ToRegistry(r.services.Registry, r.store) }

func (r *pruneRig) withChart(spec record.Spec) record.Spec {
	tree := record.Tree{"Chart.yaml": []byte("apiVersion: v2\nname: demo\nversion: 0.0.0\n")}
	f, open := staging.WithContent(record.File{Kind: record.KindSource}, tree.Encode())
	f.Name = record.SourceName(f.SHA256)
	Check(r.t, r.site().Files(spec.Source).Stage(r.t.Context(), f, open))
	v := strings.TrimPrefix(spec.Version, "v")
	spec.Given = []record.File{f}
	spec.Templates.Charts = []record.ChartSpec{
		{Name: "demo", Repository: "charts/demo", Tags: []string{v}, Version: v, AppVersion: v, Source: f.SHA256},
	}
	return spec
}

func (r *pruneRig) shard(spec record.Spec) *record.Shard {
	return fixture.Shard(r.t, r.site(), spec, "x")
}

func (r *pruneRig) publish(s Services, built *record.Shard) (Result, error) {
	return Publish(r.t.Context(), s, shard.Set{Shards: []*record.Shard{built}}, Publication{Dist: r.t.TempDir()})
}

func (r *pruneRig) release(spec record.Spec) *record.Release {
	return Must(r.publish(r.services, r.shard(spec))).Release
}

// pruning keeps the last n, two days from now.
func (r *pruneRig) pruning(n int) Pruning {
	later := time.Now().Add(48 * time.Hour)
	return Pruning{Store: r.location, Rule: config.Retention{KeepLast: n}, Now: later, Delete: true}
}

func (r *pruneRig) prune(n int) PruneReport {
	return Must(Prune(r.t.Context(), r.services, r.pruning(n)))
}

// fates words a report, newest first.
func fates(report PruneReport) string {
	var words []string
	for _, p := range report.Releases {
		words = append(words, strings.TrimSuffix(fmt.Sprint(p.Action, ":", p.Reason), ":"))
	}
	return strings.Join(words, " ")
}

func (r *pruneRig) history(profile string) history.Releases {
	return history.Releases{Store: r.store, Profile: profile}
}

func (r *pruneRig) path(repository string) string {
	return strings.TrimPrefix(repository, r.proxy.Host+"/")
}

// tagByHand gives a manifest one more tag, through another client than Viaduct's.
func (r *pruneRig) tagByHand(subject record.Subject, tag string) {
	repository := r.path(subject.Repository)
	r.registry.Push(repository+":"+tag, r.registry.Get(repository+"@"+subject.Digest.String()))
}

// sign leaves what cosign 2 does.
func (r *pruneRig) sign(subject record.Subject) {
	for _, tag := range []string{registry.SignatureTag(subject.Digest), registry.AttestationTag(subject.Digest)} {
		r.registry.Push(r.path(subject.Repository)+":"+tag, Must(random.Image(8, 1)))
	}
}

func manifestsOf(release *record.Release) []record.Subject {
	return history.Stored{Release: release}.Manifests()
}

// checkWhole reads a release back from the store and from each registry, with its attachments.
func (r *pruneRig) checkWhole(release *record.Release) {
	r.t.Helper()
	ctx, from := r.t.Context(), r.history(release.Profile)
	passed, err := readWhole(ctx, r.services, from, release.Version)
	Check(r.t, err)
	Check(r.t, passed.CheckAttached(ctx))
	r.services.BestEffortRegistry = r.services.Registry
	Check(r.t, verifyStored(ctx, r.services, from, passed.Release(), gate.ByHash))
	for _, subject := range manifestsOf(release) {
		if r.registry.Get(r.path(subject.String())) == nil {
			r.t.Errorf("%s has lost %s", release.Folder(), subject)
		}
	}
}

// everything lists the store's keys, and all that the stand-in holds outside the store.
func (r *pruneRig) everything() []string {
	all := Must(r.store.Walk(r.t.Context(), ""))
	if r.standIn != nil {
		isTheStores := func(name string) bool { return strings.HasPrefix(name, "ci/store") }
		all = append(all, slices.DeleteFunc(r.standIn.Contents(), isTheStores)...)
	}
	return all
}

// checkGone asserts that nothing is left of a release but the manifests that the kept releases have too.
func (r *pruneRig) checkGone(release *record.Release, kept ...*record.Release) {
	r.t.Helper()
	var shared []record.Subject
	isVersionKept := false
	for _, other := range kept {
		shared = append(shared, manifestsOf(other)...)
		isVersionKept = isVersionKept || other.Version == release.Version
	}
	all := strings.Join(r.everything(), "\n")
	for _, subject := range manifestsOf(release) {
		if slices.Contains(shared, subject) {
			continue
		}
		Equal(r.t, "the digest of "+subject.String(), r.registry.Digest(r.path(subject.String())), "")
		Lacks(r.t, all, r.path(subject.Repository)+":sha256-"+subject.Digest.Hex)
	}
	for _, tag := range (history.Stored{Release: release}).TagsEverywhere() {
		if release.IsOwnTag(tag.Tag) {
			Equal(r.t, "the tag "+tag.String(), r.registry.Digest(r.path(tag.String())), "")
		}
	}
	Lacks(r.t, all, release.RecordKey(), release.FileKey(release.Files[0]))
	if !isVersionKept {
		Lacks(r.t, all, release.Version)
	}
}

func (r *pruneRig) checkNoEmptyFolderOf(release *record.Release) {
	r.t.Helper()
	Check(r.t, filepath.WalkDir(r.location, func(path string, _ fs.DirEntry, err error) error {
		Lacks(r.t, path, release.Version)
		return err
	}))
}

// hookedStore calls before ahead of each write and delete.
type hookedStore struct {
	store.Store
	before func(key string) error
}

func (s hookedStore) Swap(ctx context.Context, key, revision string, o store.Object) error {
	if err := s.before(key); err != nil {
		return err
	}
	return s.Store.Swap(ctx, key, revision, o)
}

func (s hookedStore) Drop(ctx context.Context, key string) error {
	if err := s.before(key); err != nil {
		return err
	}
	return s.Store.Drop(ctx, key)
}

// hooked returns the services of a run whose store calls before.
func (r *pruneRig) hooked(before func(key string) error) Services {
	s := r.newRun()
	s.OpenStore = func(context.Context, string, store.Use) (store.Store, error) {
		return hookedStore{Store: r.store, before: before}, nil
	}
	return s
}
