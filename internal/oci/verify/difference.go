package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
)

// Differences says how two indexes, or two images, of one repository differ.
func Differences(ctx context.Context, repo registry.Repository, was, now v1.Hash) ([]string, error) {
	before, err := describeTop(ctx, repo, was)
	if err != nil {
		return nil, err
	}
	after, err := describeTop(ctx, repo, now)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, platform := range changedKeys(before.images, after.images) {
		what, err := imageDifference(ctx, repo, before.images[platform], after.images[platform])
		if err != nil {
			return nil, err
		}
		lines = append(lines, platform+": "+what)
	}
	if keys := changedKeys(before.annotations, after.annotations); len(lines) == 0 && len(keys) > 0 {
		lines = append(lines, "the annotation "+some(keys))
	}
	return lines, nil
}

type top struct {
	images      map[string]Offer // by platform
	annotations map[string]string
}

func describeTop(ctx context.Context, repo registry.Repository, digest v1.Hash) (top, error) {
	m, err := repo.Manifest(ctx, digest.String())
	if err != nil {
		return top{}, err
	}
	offers, err := Offers(ctx, repo, m)
	t := top{images: map[string]Offer{}, annotations: m.Annotations}
	for _, offer := range offers {
		t.images[offer.Platform.String()] = offer
	}
	return t, err
}

func imageDifference(ctx context.Context, repo registry.Repository, was, now Offer) (string, error) {
	switch {
	case was == Offer{}:
		return "it is new", nil
	case now == Offer{}:
		return "it is gone", nil
	}
	before, err := describeImage(ctx, repo, was)
	if err != nil {
		return "", err
	}
	after, err := describeImage(ctx, repo, now)
	if err != nil {
		return "", err
	}
	const base = specs.AnnotationBaseImageDigest
	if before.annotations[base] != after.annotations[base] {
		return "the base", nil // listing the base's files and settings would hide the other differences
	}
	oldFiles, err := before.filesNotIn(ctx, after)
	if err != nil {
		return "", err
	}
	newFiles, err := after.filesNotIn(ctx, before)
	if err != nil {
		return "", err
	}
	var found []string
	note := func(kind string, names []string) {
		if len(names) > 0 {
			found = append(found, kind+" "+some(names))
		}
	}
	note("the file", changedKeys(oldFiles, newFiles))
	note("the config's", changedKeys(before.settings, after.settings))
	note("the annotation", changedKeys(before.annotations, after.annotations))
	const unseen = "its files' capabilities, or how its layers are packed, as by another version of Viaduct"
	return cmp.Or(strings.Join(found, "; "), unseen), nil
}

type described struct {
	annotations map[string]string
	settings    map[string]string
	layers      []v1.Layer
	diffIDs     []v1.Hash
}

func describeImage(ctx context.Context, repo registry.Repository, offer Offer) (described, error) {
	img, err := Open(ctx, repo, offer)
	if err != nil {
		return described{}, err
	}
	m, manifestErr := img.Manifest()
	config, configErr := img.ConfigFile()
	layers, layersErr := img.Layers()
	if err := errors.Join(manifestErr, configErr, layersErr); err != nil {
		return described{}, err
	}
	return described{
		annotations: m.Annotations,
		settings:    settingsOf(config),
		layers:      layers,
		diffIDs:     config.RootFS.DiffIDs,
	}, nil
}

// settingsOf returns an image's settings, named as in build.yaml. Only the names are ever shown, since a value may be a
// secret.
func settingsOf(file *v1.ConfigFile) map[string]string {
	c := file.Config
	settings := map[string]string{
		"created":    file.Created.String(),
		"entrypoint": fmt.Sprintf("%q", c.Entrypoint),
		"cmd":        fmt.Sprintf("%q", c.Cmd),
		"user":       c.User,
		"workdir":    c.WorkingDir,
		"stopSignal": c.StopSignal,
		"ports":      fmt.Sprint(c.ExposedPorts),
		"volumes":    fmt.Sprint(c.Volumes),
	}
	for _, setting := range c.Env {
		name, _, _ := strings.Cut(setting, "=")
		settings["env "+name] = setting
	}
	for name, value := range c.Labels {
		settings["label "+name] = "=" + value
	}
	return settings
}

// filesNotIn returns a summary of each file's content and metadata, for the layers that the other image lacks.
func (d described) filesNotIn(ctx context.Context, other described) (map[string]string, error) {
	files := map[string]string{}
	sum := func(e rootfs.Entry, content io.Reader, _ int64) error {
		digest, _, err := v1.SHA256(content)
		files[e.Path] = fmt.Sprint(digest, e.Link, e.Mode, e.UID, e.GID)
		return err
	}
	for i, layer := range d.layers {
		if i < len(d.diffIDs) && slices.Contains(other.diffIDs, d.diffIDs[i]) {
			continue
		}
		if err := rootfs.WalkLayer(ctx, layer, sum); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func changedKeys[V comparable](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return a[key] == b[key] })
}

func some(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
