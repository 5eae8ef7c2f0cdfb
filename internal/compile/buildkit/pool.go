// Package buildkit builds targets on BuildKit workers: Dockerfiles, and Go
// programs in a toolchain image. Nothing else imports BuildKit.
package buildkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/moby/buildkit/session"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/platforms"
)

// howToStart ends every message about a missing worker.
const howToStart = `start one with "docker run -d --name buildkitd --privileged moby/buildkit", and set
  BUILDKIT_HOST=docker-container://buildkitd; or list yours under "buildkit.workers"`

// slots is the number of concurrent builds on one worker. A few builds keep a worker busy while others transfer files.
// Further builds wait in the pool, so that they can go to whichever worker is free first.
const slots = 4

// Pool hands builds to workers.
type Pool struct {
	cache   *cache.Cache
	log     *progress.Log
	stall   time.Duration
	auth    session.Attachable
	members []*member

	mu      sync.Mutex
	changed chan struct{} // closed, and replaced, when a slot is freed
}

// Options holds the dependencies and settings of a Pool.
type Options struct {
	Keychain *registry.Keychain // for the images that workers pull
	Cache    *cache.Cache
	Log      *progress.Log
	Stall    time.Duration // how long a worker may fail to answer; 0 for an hour
}

// NewPool returns a pool that has not yet connected.
func NewPool(workers []worker.Daemon, o Options) *Pool {
	p := &Pool{
		cache:   o.Cache,
		log:     o.Log,
		stall:   cmp.Or(o.Stall, time.Hour),
		auth:    registryAuth(o.Keychain),
		changed: make(chan struct{}),
	}
	for _, w := range workers {
		p.members = append(p.members, &member{Daemon: w})
	}
	return p
}

// Close disconnects from the workers.
func (p *Pool) Close() {
	for _, m := range p.members {
		m.close()
	}
}

// Check fails unless some worker for the platform answers.
func (p *Pool) Check(ctx context.Context, platform platforms.Platform) error {
	return p.do(ctx, platform, func(context.Context, *member) error { return nil })
}

// do runs a build on the least busy worker for the platform, and moves it to another if that one is lost.
func (p *Pool) do(ctx context.Context, platform platforms.Platform, build task) error {
	for {
		m, err := p.take(ctx, platform)
		if err != nil {
			return err
		}
		lost, err := m.try(ctx, p.stall, build)
		p.release(m, lost)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if lost == nil {
			return err
		}
	}
}

// take waits for a slot, which the caller must release.
func (p *Pool) take(ctx context.Context, platform platforms.Platform) (*member, error) {
	for {
		m, changed, err := p.reserve(platform)
		if m != nil || err != nil {
			return m, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// reserve takes a slot if one is free. Otherwise it returns a channel that is closed when a slot is freed.
func (p *Pool) reserve(platform platforms.Platform) (*member, <-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var tried string
	var best *member
	for _, m := range p.members {
		switch {
		case !m.Serves(platform):
		case m.lost != nil:
			tried += fmt.Sprintf("\n  %s: %v", m.Address, m.lost)
		case best == nil || m.busy < best.busy:
			best = m
		}
	}
	if best == nil {
		return nil, nil, fmt.Errorf("no BuildKit worker is left for %s%s\n  %s", platform, tried, howToStart)
	}
	if best.busy >= slots {
		return nil, p.changed, nil
	}
	best.busy++
	return best, nil, nil
}

func (p *Pool) release(m *member, lost error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m.busy--
	if lost != nil && m.lost == nil {
		m.lost = lost
		othersLeft := slices.ContainsFunc(p.members, func(other *member) bool { return other.lost == nil })
		if othersLeft && !errors.Is(lost, context.Canceled) {
			p.log.Warn("worker %s is lost, so its targets move to other workers: %v", m.Address, lost)
		}
	}
	close(p.changed)
	p.changed = make(chan struct{})
}
