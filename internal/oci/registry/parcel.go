package registry

import (
	"context"
	"encoding/json"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Parcel is a chart or another artifact whose content is in memory.
type Parcel struct {
	ArtifactType string
	Config       Piece
	Layers       []Piece
	Annotations  map[string]string
}

// Piece is one blob of a Parcel.
type Piece struct {
	MediaType   string
	Content     []byte
	Annotations map[string]string
}

// PushParcel writes a parcel by its digest, and returns that.
func PushParcel(ctx context.Context, repo Repository, p Parcel) (v1.Hash, error) {
	var blobs []v1.Descriptor
	for _, piece := range append([]Piece{p.Config}, p.Layers...) {
		blob := static.NewLayer(piece.Content, types.MediaType(piece.MediaType))
		if err := repo.PutBlob(ctx, blob); err != nil {
			return v1.Hash{}, err
		}
		descriptor, err := partial.Descriptor(blob)
		if err != nil {
			return v1.Hash{}, err
		}
		descriptor.Annotations = piece.Annotations
		blobs = append(blobs, *descriptor)
	}
	raw, _ := json.Marshal(v1.Manifest{ // every field has a JSON form
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		ArtifactType:  p.ArtifactType,
		Config:        blobs[0],
		Layers:        blobs[1:],
		Annotations:   p.Annotations,
	})
	m, err := ParseManifest(raw)
	if err != nil {
		return v1.Hash{}, err
	}
	return m.Digest, PutByDigest(ctx, repo, m)
}
