package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/platforms"
)

// Mixing Docker's media types with OCI's breaks podman and CRI-O. The bytes are the same.
var ociLayerTypes = map[types.MediaType]types.MediaType{
	types.DockerLayer:             types.OCILayer,
	types.DockerUncompressedLayer: types.OCIUncompressedLayer,
	types.DockerForeignLayer:      types.OCIRestrictedLayer,

	"application/vnd.docker.image.rootfs.diff.tar.zstd":    types.OCILayerZStd,
	"application/vnd.docker.image.rootfs.foreign.diff.tar": types.OCIUncompressedRestrictedLayer,
}

// Image puts layers on base, and labels the result as platform p. A Windows
// image takes the base's full version. The result is OCI throughout.
func Image(base Base, p platforms.Platform, c Config, layers ...v1.Layer) (v1.Image, error) {
	created := v1.Time{Time: c.Created.UTC()}
	config := v1.ConfigFile{
		OS: p.OS, Architecture: p.Arch, Variant: p.Variant, OSVersion: p.OSVersion,
		Created: created, RootFS: v1.RootFS{Type: "layers"},
	}
	img := &image{manifest: v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		Layers:        []v1.Descriptor{},
		Annotations:   map[string]string{},
	}}
	if base.Image != nil {
		if err := img.inherit(base, &config); err != nil {
			return nil, fmt.Errorf("reading the base: %w", err)
		}
	}
	config.Config = c.over(config.Config, base.Own, p.OS)
	maps.Copy(img.manifest.Annotations, c.Annotations)
	for _, layer := range layers {
		desc, err := partial.Descriptor(layer)
		if err != nil {
			return nil, err
		}
		diffID, err := layer.DiffID()
		if err != nil {
			return nil, err
		}
		img.add(layer, v1.Descriptor{MediaType: desc.MediaType, Digest: desc.Digest, Size: desc.Size})
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, diffID)
		config.History = append(config.History, v1.History{Created: created, CreatedBy: "viaduct"})
	}
	return img, img.seal(config)
}

func (img *image) inherit(base Base, config *v1.ConfigFile) error {
	from, err := base.Image.ConfigFile()
	if err != nil {
		return err
	}
	m, err := base.Image.Manifest()
	if err != nil {
		return err
	}
	layers, err := base.Image.Layers()
	if err != nil {
		return err
	}
	if len(layers) != len(m.Layers) || len(layers) != len(from.RootFS.DiffIDs) {
		return fmt.Errorf("its manifest has %d layers and its config %d", len(m.Layers), len(from.RootFS.DiffIDs))
	}
	for i, layer := range layers {
		img.add(layer, m.Layers[i])
	}
	config.Config = from.Config
	config.RootFS.DiffIDs = slices.Clone(from.RootFS.DiffIDs)
	config.History = historyOf(from)
	if config.OS == "windows" {
		config.OSVersion, config.OSFeatures = from.OSVersion, from.OSFeatures
	}
	if base.Name != "" {
		digest, err := base.Image.Digest()
		if err != nil {
			return err
		}
		img.manifest.Annotations[specs.AnnotationBaseImageName] = base.Name
		img.manifest.Annotations[specs.AnnotationBaseImageDigest] = digest.String()
	}
	return nil
}

// historyOf returns a base's history. Tools refuse a history without one entry for each layer, so such a history is
// replaced by empty entries.
func historyOf(config *v1.ConfigFile) []v1.History {
	lines := 0
	for _, h := range config.History {
		if !h.EmptyLayer {
			lines++
		}
	}
	if lines == len(config.RootFS.DiffIDs) {
		return slices.Clone(config.History)
	}
	return make([]v1.History, len(config.RootFS.DiffIDs))
}

// image implements v1.Image. It returns its layers unwrapped, so that a push can still mount them from another
// repository.
type image struct {
	manifest               v1.Manifest
	layers                 []v1.Layer
	rawManifest, rawConfig []byte
}

func (img *image) add(layer v1.Layer, desc v1.Descriptor) {
	if oci, ok := ociLayerTypes[desc.MediaType]; ok {
		desc.MediaType = oci
	}
	img.layers = append(img.layers, layer)
	img.manifest.Layers = append(img.manifest.Layers, desc)
}

func (img *image) seal(config v1.ConfigFile) (err error) {
	img.rawConfig, err = json.Marshal(config)
	if err != nil {
		return err
	}
	digest, size, err := v1.SHA256(bytes.NewReader(img.rawConfig))
	if err != nil {
		return err
	}
	img.manifest.Config = v1.Descriptor{MediaType: types.OCIConfigJSON, Digest: digest, Size: size}
	img.rawManifest, err = json.Marshal(img.manifest)
	return err
}

func (img *image) Layers() ([]v1.Layer, error)         { return slices.Clone(img.layers), nil }
func (img *image) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }
func (img *image) Size() (int64, error)                { return partial.Size(img) }
func (img *image) Digest() (v1.Hash, error)            { return partial.Digest(img) }
func (img *image) Manifest() (*v1.Manifest, error)     { return partial.Manifest(img) }
func (img *image) RawManifest() ([]byte, error)        { return img.rawManifest, nil }
func (img *image) ConfigName() (v1.Hash, error)        { return img.manifest.Config.Digest, nil }
func (img *image) ConfigFile() (*v1.ConfigFile, error) { return partial.ConfigFile(img) }
func (img *image) RawConfigFile() ([]byte, error)      { return img.rawConfig, nil }

func (img *image) LayerByDigest(digest v1.Hash) (v1.Layer, error) {
	if digest == img.manifest.Config.Digest {
		return partial.ConfigLayer(img)
	}
	i := slices.IndexFunc(img.manifest.Layers, func(d v1.Descriptor) bool { return d.Digest == digest })
	if i < 0 {
		return nil, fmt.Errorf("the image has no layer %s", digest)
	}
	return img.layers[i], nil
}

func (img *image) LayerByDiffID(diffID v1.Hash) (v1.Layer, error) {
	digest, err := partial.DiffIDToBlob(img, diffID)
	if err != nil {
		return nil, err
	}
	return img.LayerByDigest(digest)
}
