package release

import (
	"context"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/staging"
)

// ReadPayload returns the part of a release's record that its payload image holds. It returns nil if ref is an ordinary
// image.
func ReadPayload(ctx context.Context, s Services, ref registry.Reference) (*record.Release, error) {
	repo, err := s.Registry.Open(ref)
	if err != nil {
		return nil, err
	}
	found, err := verify.NewInspector(s.Cache, 0).Payload(ctx, repo, ref.Identifier())
	if err != nil || found == nil {
		return nil, verify.AsRefusal(err)
	}
	found.Payload.Name = strings.TrimPrefix(ref.Repository, found.Registry+"/")
	found.Payload.Repository = ref.Repository
	if ref.Layout != "" {
		return found, nil
	}
	return found, history.FindTags(ctx, staging.Remote(s.Registry), found, ref.Tag)
}
