package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/platforms"
)

// Verdict says whether something runs on a platform.
type Verdict string

// The verdicts. Unknown never counts as supported.
const (
	Supported   Verdict = "supported"
	Restricted  Verdict = "pinned" // to other platforms; scripts rely on this value in JSON and metrics
	Unknown     Verdict = "unknown"
	Missing     Verdict = "missing"
	Mislabelled Verdict = "mislabelled"
)

func (v Verdict) isGap() bool { return v == Missing || v == Mislabelled }

// Auditor checks images against their registries. It fetches each image once.
type Auditor struct {
	client    *registry.Client
	policy    network.Policy
	log       *progress.Log
	inspector *verify.Inspector
	deep      bool

	images   parallel.Memo[string, *resolved]
	findings parallel.Memo[findingKey, finding]
	tags     parallel.Memo[string, []string]
}

// Options configures an Auditor.
type Options struct {
	Registry *registry.Client
	Cache    *cache.Cache
	Policy   network.Policy // for chart repositories
	Log      *progress.Log
	Deep     bool // also read each entrypoint's machine code
}

// NewAuditor returns an Auditor.
func NewAuditor(o Options) *Auditor {
	return &Auditor{
		client:    o.Registry,
		policy:    o.Policy,
		log:       o.Log,
		inspector: verify.NewInspector(o.Cache, 0),
		deep:      o.Deep,
	}
}

type resolved struct {
	repo   registry.Repository
	digest string
	offers []verify.Offer
}

type findingKey struct {
	image    string
	platform platforms.Platform
}

type finding struct {
	verdict Verdict
	detail  string
}

func (a *Auditor) resolve(ctx context.Context, image string) (*resolved, error) {
	ref, err := registry.ParseReference(image, "")
	if err != nil {
		return nil, errors.New("not an image reference")
	}
	return a.images.Get(ref.Canonical(), func() (*resolved, error) {
		repo, err := a.client.Source(ref)
		if err != nil {
			return nil, err
		}
		top, err := repo.Manifest(ctx, ref.Identifier())
		if err != nil {
			return nil, err
		}
		offers, err := verify.Offers(ctx, repo, top)
		return &resolved{repo: repo, digest: top.Digest.String(), offers: offers}, err
	})
}

func (a *Auditor) find(ctx context.Context, image string, p platforms.Platform) finding {
	r, err := a.resolve(ctx, image)
	if err != nil {
		return unknown(err)
	}
	found, _ := a.findings.Get(findingKey{r.repo.String() + r.digest, p}, func() (finding, error) {
		offer, ok := verify.Best(r.offers, p)
		if !ok {
			return finding{Missing, "it offers " + verify.Describe(r.offers)}, nil
		}
		img, err := verify.Open(ctx, r.repo, offer)
		if err == nil && a.deep {
			err = a.inspector.Image(ctx, img, offer.Platform, new(verify.Row))
		}
		var mismatch *verify.Mismatch
		switch {
		case err == nil:
			return finding{verdict: Supported}, nil
		case !errors.As(err, &mismatch):
			return unknown(err), nil
		case mismatch.Absent:
			return finding{Missing, err.Error()}, nil
		}
		return finding{Mislabelled, err.Error()}, nil
	})
	return found
}

func (a *Auditor) supports(ctx context.Context, image string, p platforms.Platform) bool {
	return a.find(ctx, image, p).verdict == Supported
}

func unknown(err error) finding {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	switch {
	case errors.Is(err, registry.ErrDenied):
		return finding{Unknown, "denied"}
	case errors.Is(err, registry.ErrNotFound):
		return finding{Unknown, "not found"}
	case strings.HasPrefix(cause, "reading "):
		_, cause, _ = strings.Cut(cause, ": ")
		return finding{Unknown, fmt.Sprintf("unreachable: %.200s", cause)}
	}
	return finding{Unknown, fmt.Sprintf("%.200s", cause)}
}
