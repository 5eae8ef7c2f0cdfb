// Package bases pins the images that a build reads, and finds for each target a base of its very architecture.
package bases

import (
	"cmp"
	"context"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/manifest"
)

// Options are what a Set works with.
type Options struct {
	File      string // build.yaml, for messages
	Registry  *registry.Client
	Cache     *cache.Cache
	Inspector *verify.Inspector
	Log       *progress.Log
	Policy    network.Policy // for downloads
}

// Set is the images that one run reads. Each reference is resolved once.
type Set struct {
	options Options
	lasting context.Context
	static  func() (manifest.Base, error)

	resolved parallel.Memo[string, *pinned]
	pinned   parallel.Memo[string, *pinned]
	choices  parallel.Memo[choiceKey, *choice]
	insides  parallel.Memo[v1.Hash, verify.Inside]
	checks   parallel.Memo[choiceKey, struct{}]

	downloads parallel.Memo[string, struct{}]
}

// NewSet returns an empty Set. Its images are read under ctx, long after the call that chose them has returned.
func NewSet(ctx context.Context, o Options) *Set {
	return &Set{options: o, lasting: ctx, static: sync.OnceValues(manifest.Static)}
}

// Choose picks every target's images, and reports every one that will not do. The other methods follow it.
func (s *Set) Choose(ctx context.Context, targets []config.Target, pins Pins) error {
	failures, err := parallel.Map(ctx, targets, func(ctx context.Context, t config.Target) (error, error) {
		return s.chooseFor(ctx, t, pins), nil
	})
	return cmp.Or(ctx.Err(), err, parallel.Distinct(failures))
}

// Digests returns what each reference was pinned to.
func (s *Set) Digests() map[string]v1.Hash {
	digests := map[string]v1.Hash{}
	for key, pin := range s.pinned.All() {
		digests[key] = pin.digest
	}
	return digests
}

// Pinned returns the reference under which a worker pulls an image.
func (s *Set) Pinned(source config.Source) string {
	pin, _ := s.pinned.Peek(source.Key())
	return s.options.Registry.Pinned(source.Ref, pin.digest)
}

// Describe returns the base of a target as its record gives it.
func (s *Set) Describe(t config.Target) string {
	source := t.Image.Base
	c, ok := s.chosen(source, t.Platform)
	if source.BuiltIn() || !ok {
		return source.Name
	}
	name, _, _ := strings.Cut(source.Name, "@")
	return name + "@" + c.offer.Digest.String()
}

// InheritedLayers returns the diff IDs of the images that a target's Dockerfile starts from.
func (s *Set) InheritedLayers(t config.Target) ([]v1.Hash, error) {
	var layers []v1.Hash
	for _, read := range t.Reads {
		c, ok := s.choices.Peek(choiceKey{source: read.Key(), platform: t.Platform, onWorker: true})
		if !ok {
			continue
		}
		file, err := c.image.ConfigFile()
		if err != nil {
			return nil, err
		}
		layers = append(layers, file.RootFS.DiffIDs...)
	}
	return layers, nil
}
