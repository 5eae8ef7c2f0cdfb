package bases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/platforms"
)

const baseAdvice = `use "base: static", or give this platform its own base under "overrides"`

type choiceKey struct {
	source   string
	platform platforms.Platform
	onWorker bool // a BuildKit worker pulls by the index's digest, so ImagePins do not apply
}

// choice is the image that was selected from a reference for one platform.
type choice struct {
	pin     *pinned
	offer   verify.Offer
	image   v1.Image
	foreign bool // the image belongs to another platform, so only its files without machine code can be used
}

func (s *Set) chosen(source config.Source, p platforms.Platform) (*choice, bool) {
	return s.choices.Peek(choiceKey{source: source.Key(), platform: p})
}

func (s *Set) choose(ctx context.Context, source config.Source, p platforms.Platform, pins Pins) (*choice, error) {
	return s.choices.Get(choiceKey{source: source.Key(), platform: p}, func() (*choice, error) {
		pin, err := s.pinFor(ctx, source, p, pins)
		if err != nil {
			return nil, err
		}
		return s.open(ctx, pin, p)
	})
}

func (s *Set) open(ctx context.Context, pin *pinned, p platforms.Platform) (*choice, error) {
	offer, foreign, err := pick(pin.offers, p)
	if err != nil {
		return nil, err
	}
	img, err := verify.Open(ctx, pin.repo, offer)
	if err != nil {
		return nil, err
	}
	m, err := registry.ManifestOf(img)
	if err != nil {
		return nil, err
	}
	return &choice{pin: pin, offer: offer, image: registry.Image(s.runCtx, pin.repo, m), foreign: foreign}, nil
}

var errNoOffer = errors.New("it has no image for this platform")

// pick returns the image that suits p best. If none suits a Linux platform, pick returns the image of another Linux
// platform, preferably amd64, and reports it as foreign.
func pick(offers []verify.Offer, p platforms.Platform) (offer verify.Offer, foreign bool, err error) {
	if offer, ok := verify.Best(offers, p); ok {
		return offer, false, checkOneWindows(offers, p, verify.WindowsBuild(offer.Platform.OSVersion))
	}
	donors := slices.DeleteFunc(slices.Clone(offers), func(o verify.Offer) bool { return o.Platform.OS != "linux" })
	if p.OS != "linux" || len(donors) == 0 {
		return verify.Offer{}, false, errNoOffer
	}
	if offer, ok := verify.Best(donors, platforms.Platform{OS: "linux", Arch: "amd64"}); ok {
		return offer, true, nil
	}
	byPlatform := func(a, b verify.Offer) int { return platforms.Compare(a.Platform, b.Platform) }
	return slices.MinFunc(donors, byPlatform), true, nil
}

func checkOneWindows(offers []verify.Offer, p platforms.Platform, build string) error {
	for _, o := range offers {
		if p.Runs(o.Platform) && verify.WindowsBuild(o.Platform.OSVersion) != build {
			cure := fmt.Sprintf(`name those that you want in "platforms", as in windows(%s)/%s`, build, p.Arch)
			return fmt.Errorf("it has several Windows versions: %s\n  %s", verify.Describe(offers), cure)
		}
	}
	return nil
}

// place returns the prefix "file:line:column: component: " for a message about source.
func (s *Set) place(source config.Source, component string) string {
	return source.At.In(s.options.File) + component + ": "
}

func (s *Set) chooseFor(ctx context.Context, t config.Target, pins Pins) error {
	reads := slices.Clone(t.Reads)
	if t.Toolchain != nil {
		reads = append(reads, config.Read{Source: *t.Toolchain})
	}
	for _, read := range reads {
		if err := s.chooseForWorker(ctx, t.Component, read, pins); err != nil {
			return err
		}
	}
	if t.Image == nil {
		return nil
	}
	if t.Dockerfile == nil {
		if err := s.chooseBase(ctx, t, pins); err != nil {
			return err
		}
	}
	for _, borrowed := range t.Image.Borrowed {
		if _, err := s.choose(ctx, borrowed.From, borrowed.Platform, pins); err != nil {
			return fmt.Errorf("%s%s: %w", s.place(borrowed.From, t.Component), borrowed.From.Name, err)
		}
	}
	return nil
}

// chooseForWorker pins an image that a BuildKit worker will pull. It fails if the image lacks the platform that the
// Dockerfile's FROM asks for.
func (s *Set) chooseForWorker(ctx context.Context, component string, read config.Read, pins Pins) error {
	where := s.place(read.Source, component) + "base " + read.Name
	pin, err := s.pin(ctx, read.Source, pins)
	if err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	if read.Platform.OS == "" {
		return nil
	}
	if _, ok := verify.Best(pin.offers, read.Platform); !ok {
		const advice = "choose a base for each platform with an ARG, or with $TARGETARCH"
		return missingPlatformError(where, read.Platform, pin, advice)
	}
	key := choiceKey{source: read.Key(), platform: read.Platform, onWorker: true}
	if _, err := s.choices.Get(key, func() (*choice, error) { return s.open(ctx, pin, read.Platform) }); err != nil {
		return fmt.Errorf("%s is not sound for %s: %w", where, read.Platform, err)
	}
	return nil
}

func (s *Set) chooseBase(ctx context.Context, t config.Target, pins Pins) error {
	source := t.Image.Base
	if source.BuiltIn() {
		go s.static() //nolint:errcheck // starts the work early; Image reads the result and the error
		return nil
	}
	where := s.place(source, t.Component) + "base " + source.Name
	cure := baseAdvice
	if t.Platform.OS != "linux" {
		cure = `give this platform its own base under "overrides"`
	}
	c, err := s.choose(ctx, source, t.Platform, pins)
	switch {
	case errors.Is(err, errNoOffer):
		pin, _ := s.pinFor(ctx, source, t.Platform, pins) // cannot fail: choose has just made the same call
		return missingPlatformError(where, t.Platform, pin, cure)
	case verify.IsMismatch(err):
		return fmt.Errorf("%s is not sound for %s: %w\n  %s", where, t.Platform, err, baseAdvice)
	case err != nil:
		return fmt.Errorf("%s: %w", where, err)
	case !c.foreign:
		return nil
	}
	inside, err := s.look(ctx, c)
	if err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	if code := inside.MachineCode(); code != "" {
		reason := "another platform's image cannot be used instead, because it holds " + code
		return missingPlatformError(where, t.Platform, c.pin, reason, cure)
	}
	s.options.Log.Once("base %s has no %s image, but holds no machine code: using the files of its %s image",
		source.Name, t.Platform, c.offer.Platform)
	return nil
}

func missingPlatformError(where string, p platforms.Platform, pin *pinned, advice ...string) error {
	offers := verify.Describe(pin.offers)
	return fmt.Errorf("%s has no %s image\n  it offers: %s\n  %s", where, p, offers, strings.Join(advice, "\n  "))
}
