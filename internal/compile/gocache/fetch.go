package gocache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// download is the transfer of one pack.
type download struct {
	pack pack
	done chan struct{}
}

// Expect implements builder.GoCache.
func (c *Cache) Expect(b builder.GoBuild) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expect(b)
}

func (c *Cache) expect(b builder.GoBuild) *build {
	if i := slices.IndexFunc(c.builds, func(known *build) bool { return known.GoBuild == b }); i >= 0 {
		return c.builds[i]
	}
	expected := &build{GoBuild: b, seeded: make(chan struct{})}
	c.builds = append(c.builds, expected)
	var fetches sync.WaitGroup
	for _, s := range c.sources {
		// Builds start their downloads in order, so that the first build can compile while later builds' packs arrive.
		turn, next := s.turn, make(chan struct{})
		s.turn = next
		fetches.Go(func() { c.fetch(s, b, turn, next) })
	}
	c.running.Go(func() {
		fetches.Wait()
		close(expected.seeded)
	})
	return expected
}

// indexOf returns a build's index in a store, and reads each index only once. It returns nil if the store has failed.
func (c *Cache) indexOf(s *source, b builder.GoBuild) *index {
	x, _ := s.indexes.Get(indexKey(b), func() (*index, error) {
		x, err := readIndex(c.ctx, s.store, indexKey(b))
		c.got.Add(minProgress)
		if x == nil {
			s.down.Store(true)
		}
		c.fail(s, err)
		return x, nil
	})
	return x
}

func (c *Cache) fail(s *source, err error) {
	if err != nil && c.ctx.Err() == nil {
		c.warn("the Go cache in %s cannot be read, so more may be compiled: %v", s.store, err)
	}
}

func (c *Cache) fetch(s *source, b builder.GoBuild, turn <-chan struct{}, next chan<- struct{}) {
	x := c.indexOf(s, b)
	<-turn
	var ours, all []*download
	if x != nil && !c.options.OnlyLook {
		ours, all = c.claim(c.lacking(x, b))
	}
	for _, d := range ours {
		s.slots <- struct{}{}
		c.running.Go(func() {
			c.download(s, d.pack)
			<-s.slots
			close(d.done)
		})
	}
	close(next)
	for _, d := range all {
		<-d.done
	}
}

// need is a pack, with the entries of the pack that a build uses and the local folder lacks.
type need struct {
	pack  pack
	lacks []entry
}

func (c *Cache) lacking(x *index, b builder.GoBuild) (needs []need) {
	for i, p := range x.holding(x.Builds[buildKey(b)].actions()) {
		if lacks := slices.DeleteFunc(p.Entries, c.folder.keep); len(lacks) > 0 {
			needs = append(needs, need{pack: x.Packs[i], lacks: lacks})
		}
	}
	return needs
}

// claim assigns a download to each needed pack. all holds every download that the caller must wait for. ours holds the
// new downloads, which the caller must start.
func (c *Cache) claim(needs []need) (ours, all []*download) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range needs {
		if slices.ContainsFunc(n.lacks, func(e entry) bool { return c.claimed[e.Action] == nil }) {
			d := &download{pack: n.pack, done: make(chan struct{})}
			ours = append(ours, d)
			for _, e := range n.pack.Entries {
				c.claimed[e.Action] = d
			}
		}
		for _, e := range n.lacks {
			if d := c.claimed[e.Action]; !slices.Contains(all, d) {
				all = append(all, d)
			}
		}
	}
	return ours, all
}

func (c *Cache) download(s *source, p pack) {
	if s.down.Load() || c.ctx.Err() != nil {
		return
	}
	_, err := s.store.Read(c.ctx, p.key(), func(r io.Reader) error {
		fetched := counted{ReadCloser: io.NopCloser(r), sum: &c.fetched}
		return c.folder.unpack(p, counted{ReadCloser: fetched, sum: &c.got})
	})
	c.got.Add(minProgress)
	if err == nil || c.ctx.Err() != nil {
		return
	}
	if errors.As(err, new(*network.TransientError)) {
		s.down.Store(true)
	} else {
		s.damaged.Store(p.SHA256, true)
	}
	c.fail(s, fmt.Errorf("the pack %.12s: %w", p.SHA256, err))
}

// Await implements builder.GoCache. Downloads continue after Await returns, and the go command uses each package that
// has arrived by the time it is needed.
func (c *Cache) Await(ctx context.Context, b builder.GoBuild) (seeded bool) {
	c.mu.Lock()
	expected := c.expect(b)
	c.mu.Unlock()
	select {
	case <-expected.seeded:
	case <-c.impatient():
	case <-ctx.Done():
	}
	select {
	case <-ctx.Done():
	case <-expected.seeded:
		seeded = c.knows(b)
		if c.to == nil && !seeded { // a run that writes the cache is expected to find it empty
			c.warn(`the Go cache has no packs for %s; "viaduct plan" says why`, b.Platform)
		}
	default:
		c.warn("going on without the rest of the Go cache: %v", errSlow)
	}
	return seeded
}

// knows reports whether any store's index lists the build.
func (c *Cache) knows(b builder.GoBuild) bool {
	return slices.ContainsFunc(c.sources, func(s *source) bool {
		x := c.indexOf(s, b)
		return x != nil && x.Builds[buildKey(b)] != nil
	})
}
