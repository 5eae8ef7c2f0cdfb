// Package bases pins the images that a build reads to their digests, and finds for each target a base image that really
// has the target's architecture.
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

// Options holds the dependencies of a Set.
type Options struct {
	File      string // build.yaml, for messages
	Registry  *registry.Client
	Cache     *cache.Cache
	Inspector *verify.Inspector
	Log       *progress.Log
	Policy    network.Policy // for downloads
}

// Set holds the images that one run reads. Each reference is resolved once.
type Set struct {
	options Options
	runCtx  context.Context
	static  func() (manifest.Base, error)

	resolved parallel.Memo[string, *pinned]
	pinned   parallel.Memo[string, *pinned]
	choices  parallel.Memo[choiceKey, *choice]
	insides  parallel.Memo[v1.Hash, verify.Inside]
	checks   parallel.Memo[choiceKey, struct{}]

	downloads parallel.Memo[string, struct{}]
	moved     parallel.Memo[string, struct{}] // see NoteMoved
}

// NewSet returns an empty Set. Layers are downloaded lazily, after Choose has returned, so ctx must last for the whole
// run.
func NewSet(ctx context.Context, o Options) *Set {
	return &Set{options: o, runCtx: ctx, static: sync.OnceValues(manifest.Static)}
}

// Choose picks the images of every target, and reports all unsuitable images in one error. Call Choose before any other
// method except Lock.
func (s *Set) Choose(ctx context.Context, targets []config.Target, pins Pins) error {
	failures, err := parallel.Map(ctx, targets, func(ctx context.Context, t config.Target) (error, error) {
		return s.chooseFor(ctx, t, pins), nil
	})
	return cmp.Or(ctx.Err(), err, parallel.Distinct(failures))
}

// Digests returns the digest that each reference was pinned to, by the reference's key.
func (s *Set) Digests() map[string]v1.Hash {
	digests := map[string]v1.Hash{}
	for key, pin := range s.pinned.All() {
		digests[key] = pin.digest
	}
	return digests
}

// Pinned returns the reference, with its digest, that a BuildKit worker uses to pull source.
func (s *Set) Pinned(source config.Source) string {
	pin, _ := s.pinned.Peek(source.Key())
	return s.options.Registry.Pinned(source.Ref, pin.digest)
}

// Describe returns a target's base in the form that the release record stores: name@digest, or only the name of a
// built-in base.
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
