// Package verify answers two questions about any image: are all its parts present, and does it really have the
// architecture that it claims?
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/platforms"
)

// Limits on an index. Real ones nest once, and list a few dozen images.
const (
	maxNesting = 4
	maxEntries = 1000
)

// Offer is one platform's image within a reference.
type Offer struct {
	Platform platforms.Platform // as its index entry says, or else its config
	Digest   v1.Hash
}

// Offers lists the images that the manifest top contains. It follows nested indexes, and skips attestations.
func Offers(ctx context.Context, repo registry.Repository, top registry.Manifest) ([]Offer, error) {
	w := offerWalk{repo: repo}
	err := w.manifest(ctx, top, 0)
	return w.offers, err
}

type offerWalk struct {
	repo    registry.Repository
	offers  []Offer
	entries int
}

func (w *offerWalk) manifest(ctx context.Context, m registry.Manifest, depth int) error {
	if !m.MediaType.IsIndex() {
		return w.image(ctx, m)
	}
	if depth > maxNesting {
		return fmt.Errorf("its indexes nest more than %d deep, the limit", maxNesting)
	}
	for _, entry := range m.Manifests {
		w.entries++
		if w.entries > maxEntries {
			return fmt.Errorf("its indexes have more than %d entries, the limit", maxEntries)
		}
		switch {
		case isAttestation(entry):
		case entry.MediaType.IsImage() && entry.Platform != nil && entry.Platform.OS != "":
			w.offers = append(w.offers, Offer{platforms.FromOCI(*entry.Platform), entry.Digest})
		case entry.MediaType.IsImage() || entry.MediaType.IsIndex():
			child, err := w.repo.Manifest(ctx, entry.Digest.String())
			if errors.Is(err, registry.ErrNotFound) {
				return absent("manifest", entry.Digest)
			} else if err != nil {
				return err
			}
			if err := w.manifest(ctx, child, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// image adds an offer for a manifest, with the platform from the image's config.
func (w *offerWalk) image(ctx context.Context, m registry.Manifest) error {
	if !m.Config.MediaType.IsConfig() {
		return nil // a chart, a signature, or some other artifact
	}
	config, err := registry.Image(ctx, w.repo, m).ConfigFile()
	if err != nil {
		return err
	}
	if config.OS != "unknown" {
		w.offers = append(w.offers, Offer{platformOf(config), m.Digest})
	}
	return nil
}

func isAttestation(entry v1.Descriptor) bool {
	return entry.Annotations["vnd.docker.reference.type"] != "" ||
		entry.Platform != nil && entry.Platform.OS == "unknown"
}

func platformOf(config *v1.ConfigFile) platforms.Platform {
	return platforms.FromOCI(v1.Platform{
		OS:           config.OS,
		Architecture: config.Architecture,
		Variant:      config.Variant,
		OSVersion:    config.OSVersion,
	})
}

// Best returns the offer that suits p best.
func Best(offers []Offer, p platforms.Platform) (Offer, bool) {
	if i := p.Best(Platforms(offers)); i >= 0 {
		return offers[i], true
	}
	return Offer{}, false
}

// Platforms returns each offer's platform.
func Platforms(offers []Offer) []platforms.Platform {
	list := make([]platforms.Platform, len(offers))
	for i, o := range offers {
		list[i] = o.Platform
	}
	return list
}

// Describe lists what is offered, for a message.
func Describe(offers []Offer) string {
	var names []string
	for _, p := range slices.Compact(slices.SortedFunc(slices.Values(Platforms(offers)), platforms.Compare)) {
		names = append(names, p.String())
	}
	if len(names) == 0 {
		return "no images"
	}
	return strings.Join(names, ", ")
}

// Open returns an offer's image, if its config agrees with its index entry.
func Open(ctx context.Context, repo registry.Repository, offer Offer) (v1.Image, error) {
	m, err := repo.Manifest(ctx, offer.Digest.String())
	if errors.Is(err, registry.ErrNotFound) {
		return nil, absent("manifest", offer.Digest)
	} else if err != nil {
		return nil, err
	}
	if !m.MediaType.IsImage() {
		return nil, Mismatchf("its index entry says it is an image, but it is %s", m.MediaType)
	}
	img := registry.Image(ctx, repo, m)
	config, err := img.ConfigFile()
	if errors.Is(err, registry.ErrNotFound) {
		return nil, absent("config", m.Config.Digest)
	} else if err != nil {
		return nil, err
	}
	// Configs often leave out the variant, and either side may leave out the Windows version.
	listed, actual := offer.Platform, platformOf(config)
	if config.Variant == "" {
		actual.Variant = listed.Variant
	}
	listed.OSVersion = WindowsBuild(listed.OSVersion)
	if actual.OSVersion == "" {
		listed.OSVersion = ""
	}
	if !listed.Runs(actual) {
		return nil, Mismatchf("its index entry says %s, but its config says %s", offer.Platform, platformOf(config))
	}
	return img, nil
}

// WindowsBuild drops the revision from a Windows version. Hosts run any revision of their build.
func WindowsBuild(osVersion string) string {
	parts := strings.Split(osVersion, ".")
	return strings.Join(parts[:min(3, len(parts))], ".")
}
