package release_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// rig runs the verbs in this process, on a project with one tiny program.
type rig struct {
	t        *testing.T
	dir      string
	registry *Registry
	services release.Services
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, dir: t.TempDir(), registry: NewRegistry(t)}
	Write(t, r.dir, Files{
		"go.mod":          "module example.com/app\n\ngo 1.24\n",
		"cmd/app/main.go": "package main\n\nfunc main() {}\n",
		"build.yaml": `
platforms: [linux/amd64, linux/arm64]
tags: ["{{.Version}}", latest]
components: [{name: app, outputs: [image, binary], image: {base: scratch}, go: {ldflags: -s -w}}]`,
	})
	r.services = release.Services{
		Cache:    fixture.Cache(t),
		Registry: fixture.Client(t),
		Environ:  Environ(t),
		OpenStore: func(_ context.Context, where string, _ store.Use) (store.Store, error) {
			return store.NewFolder(where, nil), nil
		},
	}
	return r
}

// place is a registry, a store and a dist folder that nothing has used.
type place struct {
	*rig
	prefix, store, dist string
}

func (r *rig) place(prefix string) place {
	return place{rig: r, prefix: prefix, store: r.t.TempDir(), dist: r.t.TempDir()}
}

func (p place) plan(o config.Options) *config.Plan {
	o.File = p.dir
	o.Environ = p.services.Environ
	o.Version = "v1.0.0"
	o.Registry = p.registry.Host + "/" + p.prefix
	o.Dist = p.dist
	return Must(Must(config.Open(p.t.Context(), o)).Plan(p.t.Context()))
}

func (p place) build(flags config.Options, o release.Options) release.Result {
	flags.Push = o.Push
	if o.Shard {
		return Must(release.PushShard(p.t.Context(), p.services, p.plan(flags), o))
	}
	return Must(release.Build(p.t.Context(), p.services, p.plan(flags), o))
}

// names lists all that has a name there.
func (p place) names() string {
	var found []string
	for _, tag := range []string{"v1.0.0", "latest", "try"} {
		if p.registry.Get(p.prefix+"/app:"+tag) != nil {
			found = append(found, ":"+tag)
		}
	}
	for _, folder := range [][2]string{{"store", p.store}, {"dist", p.dist}} {
		for _, key := range [][2]string{
			{"layout", "oci/index.json"},
			{"file", "v1.0.0/linux/amd64/app"},
			{"record", "v1.0.0/release.json"},
			{"marker", "latest-ci.txt"},
		} {
			if _, err := os.Stat(filepath.Join(folder[1], key[1])); err == nil {
				found = append(found, folder[0]+"."+key[0])
			}
		}
	}
	return strings.Join(found, " ")
}

var (
	push      = release.Options{Push: true}
	pushShard = release.Options{Push: true, Shard: true}
	amd64     = []string{"linux/amd64"}
)

func TestEachRouteGivesItsOwnNames(t *testing.T) {
	t.Parallel()
	r, try := newRig(t), []string{"try"}
	const inDist = "dist.file dist.record dist.marker"
	for route, c := range map[string]struct {
		flags    config.Options
		options  release.Options
		hasStore bool
		want     string
	}{
		"local":         {hasStore: true, want: "dist.layout " + inDist},
		"local-part":    {flags: config.Options{Platforms: amd64}, want: "dist.layout dist.file"},
		"local-trial":   {flags: config.Options{Tags: try}, want: "dist.layout dist.file"},
		"push":          {options: push, hasStore: true, want: ":v1.0.0 :latest store.file store.record store.marker"},
		"push-to-dist":  {options: push, want: ":v1.0.0 :latest " + inDist},
		"trial":         {flags: config.Options{Tags: try}, options: push, hasStore: true, want: ":try dist.file"},
		"shard":         {options: pushShard, hasStore: true, want: ""},
		"shard-to-dist": {options: pushShard, want: "dist.file"},
	} {
		p := r.place(route)
		if c.hasStore {
			c.flags.Store = p.store
		}
		Must(release.DryRun(t.Context(), r.services, p.plan(c.flags), release.Options{Push: c.options.Push}))
		Equal(t, route+": files after a preview", len(Must(os.ReadDir(p.dist)))+len(Must(os.ReadDir(p.store))), 0)
		result := p.build(c.flags, c.options)
		Equal(t, route, p.names(), c.want)
		if result.Release != nil {
			Equal(t, route+" is complete", result.Release.Complete, c.flags.Platforms == nil)
		}
	}
}

func TestAPartCannotTakeTheRouteOfARelease(t *testing.T) {
	t.Parallel()
	p := newRig(t).place("ci")
	plan := p.plan(config.Options{Push: true, Store: p.store, Platforms: amd64})
	_, err := release.Build(t.Context(), p.services, plan, push)
	Contains(t, fmt.Sprint(err), "a part of a release")
	Equal(t, "names", p.names(), "")
}

func TestARerunRepairsWhatHasGone(t *testing.T) {
	t.Parallel()
	p := newRig(t).place("ci")
	first := p.build(config.Options{Store: p.store}, push).Release
	p.registry.Delete("ci/app", "blobs", first.Components[0].Images[0].Programs[0].Layer.Digest)
	from := Must(release.OpenHistory(t.Context(), p.services, p.store, ""))
	Contains(t, Must(release.ShowMarker(t.Context(), p.services, from, "latest-ci.txt")).Problem, "is missing")

	p.services.Registry = fixture.Client(t) // a client remembers what it has sent
	p.build(config.Options{Store: p.store}, push)
	Equal(t, "whole", Must(release.ShowMarker(t.Context(), p.services, from, "latest-ci.txt")).Whole, true)
}

func TestShardsThenPromotion(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	ci, production := r.place("ci"), r.place("production")
	want := release.Awaited{Store: ci.store, Source: record.Source{Version: "v1.0.0"}}

	ci.build(config.Options{Store: ci.store, Platforms: amd64}, pushShard)
	_, err := release.AwaitShards(ctx, r.services, want, release.Polling{})
	Contains(t, fmt.Sprint(err), "missing app linux/arm64")
	ci.build(config.Options{Store: ci.store, Platforms: []string{"linux/arm64"}}, pushShard)
	shards := Must(release.AwaitShards(ctx, r.services, want, release.Polling{}))
	published := Must(release.Publish(ctx, r.services, shards, release.Publication{Dist: ci.dist})).Release
	oneJob := r.place("local").build(config.Options{}, release.Options{}).Release
	Equal(t, "differences from one job's", fmt.Sprint(published.Differences(oneJob)), "[]")

	from := Must(release.OpenHistory(ctx, r.services, ci.store, ""))
	awaited := release.WaitOptions{Marker: "latest-ci.txt"}
	arrived := Must(release.Wait(ctx, r.services, from, awaited, release.Polling{}))
	Equal(t, "what is waited for", arrived, "v1.0.0")
	promotion := release.Promotion{Version: "v1.0.0", To: r.registry.Host + "/production"}
	Equal(t, "markers without a store", len(Must(release.Promote(ctx, r.services, from, promotion)).Release.Markers), 0)
	Equal(t, "promoted", production.names(), ":v1.0.0 :latest")
	promotion.ToStore = production.store
	Must(release.Promote(ctx, r.services, from, promotion))
	Equal(t, "promoted with a store", production.names(), ci.names())
}
