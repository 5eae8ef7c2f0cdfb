package infer

import (
	"cmp"
	"path"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// FromField adds the images that a field of a custom resource names.
func (f Finder) FromField(w *inventory.Workload, parent *yaml.Node, key string, value *yaml.Node) {
	if strings.HasPrefix(key, "values") && value.Kind == yaml.ScalarNode { // a chart's values, as text
		f.embeddedFile(w, Setting{Name: key, Value: value.Value, Line: value.Line})
	}
	if !MentionsImage(key) || isPushedTo(key) {
		return
	}
	candidates := append(yamlfile.Items(value), value)
	if fieldsOf(value) == "" {
		for _, inner := range yamlfile.Pairs(value) { // images: {operator: ..., agent: ...}
			candidates = append(candidates, inner)
		}
	}
	for _, n := range candidates {
		at := source.Place{File: f.File, Line: n.Line}
		image, beside := strings.TrimSpace(yamlfile.Text(n)), parent
		if key == "image" && strings.ContainsAny(image, "${") {
			f.Omit(at, "the image %.100s is known only in the cluster", image)
			continue
		}
		image = image[strings.LastIndexByte(image, '=')+1:] // as in name=image
		if split := fieldsOf(n); split != "" {
			image, beside = split, n
		} else if image != "" && !strings.Contains(image, "/") {
			image = path.Join(yamlfile.Text(parent, "registry"), yamlfile.Text(parent, "repository"), image)
		}
		ref, err := registry.ParseReference(image, "")
		if err == nil && ref.Tag == "" && ref.Digest == "" {
			image += suffixFor(key, beside, beside == n)
		}
		// The key "image" holds a container image, unless the value looks like a VM image such as ubuntu-22.04.
		underImageKey := key == "image" && (n == value || beside == n)
		ofMachine := !strings.ContainsAny(image, "/:") && strings.ContainsAny(image, "0123456789")
		if underImageKey && isReference(image) && !ofMachine || looksLikeImage(key, image) {
			w.AddImage(inventory.ImageUse{
				Image:    image,
				Inferred: key != "image",
				Split:    beside == n || n != value,
				At:       at,
			})
		}
	}
}

func isReference(image string) bool {
	ref, err := registry.ParseReference(image, "")
	return err == nil && ref.Layout == "" && !strings.Contains(image, "=")
}

// suffixFor returns the tag and digest that neighbouring fields give an image. A plain "version" beside "agentImage" is
// not used, since it belongs to another image.
func suffixFor(key string, beside *yaml.Node, isOwn bool) string {
	if isOwn || key == "image" || key == "imageName" || key == "baseImage" {
		return tagAndDigest(beside)
	}
	const stand = "a.test/a"
	return strings.TrimPrefix(siblingsOf(ScalarsOf(beside, 0)).complete(key, stand), stand)
}

// tagAndDigest returns what the fields of n add to a repository's name.
func tagAndDigest(n *yaml.Node) (suffix string) {
	if tag := cmp.Or(yamlfile.Text(n, "tag"), yamlfile.Text(n, "imageTag"), yamlfile.Text(n, "version")); tag != "" {
		suffix += ":" + tag
	}
	if digest := yamlfile.Text(n, "digest"); digest != "" {
		suffix += "@" + digest
	} else if sha := yamlfile.Text(n, "sha"); sha != "" {
		suffix += "@sha256:" + strings.TrimPrefix(sha, "sha256:")
	}
	return suffix
}

// fieldsOf joins an image that is given as {registry, repository, name}.
func fieldsOf(n *yaml.Node) string {
	repository := cmp.Or(yamlfile.Text(n, "repository"), yamlfile.Text(n, "repo"))
	if repository == "" && (yamlfile.Text(n, "name") == "" || yamlfile.Get(n, "image") != nil) {
		return ""
	}
	return path.Join(yamlfile.Text(n, "registry"), repository, yamlfile.Text(n, "name"))
}
