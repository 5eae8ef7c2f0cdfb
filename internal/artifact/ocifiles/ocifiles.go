// Package ocifiles packs files as an OCI artifact: for Flux, or under a media type of the user's.
package ocifiles

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/artifact/bundle"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
)

// Flux is the type of an artifact as "flux push artifact" makes it.
const Flux = "flux"

const (
	fluxConfigType  = "application/vnd.cncf.flux.config.v1+json"
	fluxContentType = "application/vnd.cncf.flux.content.v1.tar+gzip"
)

// Each layer is a request and an entry of the manifest, and registries limit those.
const maxLayers = 100

var mediaType = regexp.MustCompile(`^[A-Za-z0-9][\w!#$&^.+-]{0,126}/[A-Za-z0-9][\w!#$&^.+-]{0,126}$`)

// IsType reports whether an artifact can have the type.
func IsType(name string) bool { return name == Flux || mediaType.MatchString(name) }

// Pack returns the artifact that holds the files. A type that ends in tar+gzip gets one archive of them, and any other
// type a layer for each.
func Pack(files record.Tree, spec record.ArtifactSpec, date time.Time) (registry.Parcel, error) {
	if spec.Type == Flux || spec.Type == fluxContentType {
		return forFlux(files, spec, date)
	}
	p := registry.Parcel{
		ArtifactType: spec.Type,
		Config:       registry.Piece{MediaType: specs.MediaTypeEmptyJSON, Content: specs.DescriptorEmptyJSON.Data},
		Annotations:  spec.Annotations,
	}
	if strings.HasSuffix(spec.Type, "tar+gzip") {
		archive, err := archiveOf(files, date)
		if err != nil {
			return p, err
		}
		files = record.Tree{spec.Name + ".tar.gz": archive}
	}
	if len(files) > maxLayers {
		const cure = "a type that ends in tar+gzip packs them into one"
		return p, fmt.Errorf("it has %d files, and the limit is %d layers; %s", len(files), maxLayers, cure)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		title := map[string]string{specs.AnnotationTitle: name} // which "oras pull" gives the file
		p.Layers = append(p.Layers, registry.Piece{MediaType: spec.Type, Content: files[name], Annotations: title})
	}
	return p, nil
}

func forFlux(files record.Tree, spec record.ArtifactSpec, date time.Time) (registry.Parcel, error) {
	archive, err := archiveOf(files, date)
	if err != nil {
		return registry.Parcel{}, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return registry.Parcel{}, err
	}
	diffID, _, err := v1.SHA256(unpacked)
	if err != nil {
		return registry.Parcel{}, err
	}
	config, err := json.Marshal(v1.ConfigFile{
		Created: v1.Time{Time: date},
		RootFS:  v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{diffID}},
	})
	annotations := maps.Clone(spec.Annotations)
	annotations[specs.AnnotationRevision] = fluxRevision(spec.Annotations)
	return registry.Parcel{
		Config:      registry.Piece{MediaType: fluxConfigType, Content: config},
		Layers:      []registry.Piece{{MediaType: fluxContentType, Content: archive}},
		Annotations: annotations,
	}, err
}

// fluxRevision has the form from which Flux's notifications take the commit.
func fluxRevision(annotations map[string]string) string {
	const sha1Length = 40
	version, commit := annotations[specs.AnnotationVersion], annotations[specs.AnnotationRevision]
	switch len(commit) {
	case 0:
		return version
	case sha1Length:
		return version + "@sha1:" + commit
	}
	return version + "@sha256:" + commit
}

// archiveOf returns a tar.gz of the files. A lone file that is one already is taken as it is.
func archiveOf(files record.Tree, date time.Time) ([]byte, error) {
	var entries []manifest.File
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if len(files) == 1 && (strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz")) {
			return files[name], nil
		}
		entries = append(entries, manifest.File{
			Path: name,
			Mode: 0o644,
			Size: int64(len(files[name])),
			Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files[name])), nil },
		})
	}
	var archive bytes.Buffer
	err := bundle.Write(&archive, bundle.TarGz, entries, date)
	return archive.Bytes(), err
}
