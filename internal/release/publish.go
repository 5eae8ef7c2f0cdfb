package release

import (
	"context"
	"errors"
	"fmt"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/location"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Publication says how to release shards.
type Publication struct {
	shard.Wanted
	Dist  string
	Dir   string // where the gates run
	Force bool
}

// Publish joins shards and releases them. It needs no Go.
func Publish(ctx context.Context, s Services, shards shard.Set, p Publication) (Result, error) {
	spec, err := shards.SpecFor(p.Wanted)
	if err != nil {
		return Result{}, err
	}
	if location.IsFolder(spec.Store) && disk.Real(spec.Store) == disk.Real(p.Dist) {
		spec.Store = ""
	}
	joined, err := shard.Join(spec, shards.Shards)
	if err != nil {
		return Result{}, err
	}

	if err := spec.Refusal(); err != nil {
		return Result{}, err
	}
	announce(spec, s.Log)
	spec = onItsBranches(spec, s.Log)

	out, err := openDist(ctx, s, p.Dist, spec.Store != "")
	if err != nil {
		return Result{}, err
	}
	defer out.Close()
	r, err := pushRoute(ctx, s, spec, s.ruleIn(p.Dir, p.Force), out)
	if err != nil {
		return Result{}, err
	}
	if err := out.CheckFree(r.inDist); err != nil {
		return Result{}, err
	}
	host := s.host(p.Dir)
	if err := errors.Join(r.site.Store.Check(ctx), r.checkGates(ctx, host)); err != nil {
		return Result{}, err
	}

	if err := r.refuseYanked(ctx); err != nil {
		return Result{}, err
	}
	earlier, _ := r.earlier(ctx) // a record that cannot be read is for the ledger to judge, which knows of --force
	if earlier != nil && !p.Force && !version.Mutable(spec.Version) {
		joined.Adopt(earlier)
	}
	probe := publish.Probe{Writes: !isReleased(earlier, r.spec), StoreUse: store.Committing}
	if err := r.probe(ctx, probe); err != nil {
		return Result{}, err
	}
	means := shard.Clients{Registry: s.Registry, Cache: s.Cache, Log: s.Log, OpenStore: s.OpenStore}
	if err := shards.Gather(ctx, spec, r.site, means); err != nil {
		return Result{}, err
	}
	passed, _, err := r.assembleAndGate(ctx, joined, host, out)
	if err != nil {
		return Result{}, err
	}
	r.sweep = out.SweepDocuments // and no more, since the shards may lie here
	return r.publish(ctx, s, passed, out, nil)
}

// Awaited says which shards to wait for.
type Awaited struct {
	Store  string
	Source record.Source // at least its version
	RunID  string
}

// AwaitShards waits until the store has a shard for every target of a release.
func AwaitShards(ctx context.Context, s Services, want Awaited, polling Polling) (shard.Set, error) {
	in, err := s.openChecked(ctx, want.Store, store.Committing)
	if err != nil {
		return shard.Set{}, err
	}
	var shards []*record.Shard
	var setAside string
	err = polling.poll(ctx, s.Log, func() (waitingFor string, err error) {
		found, err := shard.List(ctx, in, want.Source)
		if err != nil {
			return "", err
		}
		shards, setAside, err = shard.Select(found, want.Source, want.RunID)
		if err != nil {
			return "", err
		}
		if len(shards) == 0 {
			return withNote(fmt.Sprintf("there is no shard of %s in %s", want.Source.Version, in), setAside), nil
		}
		if missing := shard.Missing(shards[0].Spec, shards); len(missing) > 0 {
			return withNote("missing "+shard.ListTargets(missing), setAside), nil
		}
		return "", nil
	})
	if err != nil {
		return shard.Set{}, err
	}
	if setAside != "" {
		s.Log.Warn("%s", withNote("the other shards cover every target, so this one is left out:", setAside))
	}
	return shard.Set{Shards: shards}, nil
}

func withNote(message, note string) string {
	if note == "" {
		return message
	}
	return message + "\n  " + note
}
