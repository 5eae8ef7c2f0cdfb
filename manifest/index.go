package manifest

import (
	"encoding/json"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/platforms"
)

// Index returns the bytes of an OCI index of the images, sorted by platform.
// Each image must name a platform of its own.
func Index(images []v1.Descriptor, annotations map[string]string) ([]byte, error) {
	seen := map[platforms.Platform]bool{}
	for _, image := range images {
		if image.Platform == nil {
			return nil, fmt.Errorf("image %s names no platform", image.Digest)
		}
		p := platforms.FromOCI(*image.Platform)
		if seen[p] {
			return nil, fmt.Errorf("two images are for %s", p)
		}
		seen[p] = true
	}
	return json.Marshal(v1.IndexManifest{
		SchemaVersion: 2,
		MediaType:     types.OCIImageIndex,
		Annotations:   annotations,
		Manifests: slices.SortedFunc(slices.Values(images), func(a, b v1.Descriptor) int {
			return platforms.Compare(platforms.FromOCI(*a.Platform), platforms.FromOCI(*b.Platform))
		}),
	})
}
