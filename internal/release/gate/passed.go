package gate

import (
	"bytes"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
)

// Passed is a release that has been read back whole, and has passed its gates.
// Its methods return copies, so nothing outside this package can change what has passed.
type Passed struct {
	release   *record.Release
	partial   bool
	at        staging.Site
	manifests map[v1.Hash][]byte
	staged    []record.File
	documents []string
}

// Valid is false for the one Passed that other packages can make: the empty one.
func (p Passed) Valid() bool { return p.release != nil }

// Release returns the record.
func (p Passed) Release() *record.Release { return p.release.Clone() }

// Source returns what the release was made from.
func (p Passed) Source() record.Source { return p.release.Source }

// Partial reports whether this is only a part of a release, which can have no record in a store, and no marker.
func (p Passed) Partial() bool { return p.partial }

// Site returns where the release was read back.
func (p Passed) Site() staging.Site { return p.at }

// Manifest returns a manifest that the release can tag, with the bytes that the gate read back.
func (p Passed) Manifest(digest v1.Hash) (registry.Manifest, error) {
	raw, ok := p.manifests[digest]
	if !ok {
		return registry.Manifest{}, fmt.Errorf("%s has not been read back", digest)
	}
	return registry.ParseManifest(bytes.Clone(raw))
}

// Staged returns the files that do not have their final names yet.
func (p Passed) Staged() []record.File { return record.CloneFiles(p.staged) }

// Documents returns the keys of the attestations that were written to dist/.
func (p Passed) Documents() []string { return slices.Clone(p.documents) }

// addFiles enters attestations that lie beside the release's files.
func (p *Passed) addFiles(files ...storedFile) {
	for _, f := range files {
		i, _ := slices.BinarySearchFunc(p.release.Files, f.File, record.CompareFiles)
		p.release.Files = slices.Insert(p.release.Files, i, f.File)
		if f.staged {
			p.staged = append(p.staged, f.File)
		}
	}
}
