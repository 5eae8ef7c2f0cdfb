package release

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/assemble"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
)

// Combine makes one index of per-architecture images, and tags it if every one is what it says.
func Combine(ctx context.Context, s Services, tag record.Name, sources []registry.Reference) (record.Component, error) {
	members, err := assemble.Members(ctx, s.Registry, verify.NewInspector(s.Cache, 0), sources)
	if err != nil {
		return record.Component{}, err
	}
	at := staging.Site{Images: staging.Destinations(s.Registry), Pushed: true}
	index, err := assemble.Combined(ctx, at.Images, tag, members)
	if err != nil {
		return record.Component{}, err
	}
	to := publish.To{Destinations: []publish.Destination{publish.BareTags(at.Images)}, Ledger: publish.Unrecorded()}
	return index, publishPart(ctx, at, &record.Release{Components: []record.Component{index}}, to)
}
