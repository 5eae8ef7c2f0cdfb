package audit

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/yamlfile"
)

var (
	// The name says that its value is an image,
	namesImage = regexp.MustCompile(`(?i)(image|img)s?([-_]?(name|ref|reference|url|override))?$|^RELATED_IMAGE_`)
	// or only that it has to do with one.
	mentionsImage = regexp.MustCompile(`(?i)image`)
	versionLike   = regexp.MustCompile(`\d|^(latest|stable|main|master)$`)
	portLike      = regexp.MustCompile(`^(80|\d{3,5})$`)
)

// looksLikeImage judges a value by its own shape and by the name that it goes under.
// The less the name says, the more the value must: URLs, host:port and label keys all parse as references.
func looksLikeImage(name, value string) bool {
	ref, err := registry.ParseReference(value, "")
	if err != nil || ref.Layout != "" {
		return false
	}
	host, _, hasPath := strings.Cut(ref.Repository, "/")
	hasHost := hasPath && (strings.ContainsAny(host, ".:") || host == "localhost")
	switch {
	case ref.Digest != "", hasHost && versionLike.MatchString(ref.Tag):
		return true
	case namesImage.MatchString(name) && hasPath:
		return hasHost || ref.Tag != ""
	case namesImage.MatchString(name):
		return ref.Tag != "" && !portLike.MatchString(ref.Tag) && !strings.Contains(host, ".")
	}
	return mentionsImage.MatchString(name) && hasPath && ref.Tag != ""
}

func (w *workload) infer(name, value string) {
	if len(value) > 4096 {
		return
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n,\"'", r) }) {
		key := name
		if i := strings.LastIndexByte(word, '='); i >= 0 && !strings.Contains(word[:i], "://") {
			if word, key = word[i+1:], word[:i]; namesImage.MatchString(name) {
				key = name
			}
		}
		if looksLikeImage(key, word) {
			w.use(use{word, true})
		}
	}
}

func (w *workload) inferFromArguments(args []*yaml.Node) {
	flag := ""
	for _, arg := range args {
		text := yamlfile.Text(arg)
		if name, value, ok := strings.Cut(text, "="); ok && strings.HasPrefix(name, "-") {
			w.infer(name, value)
		} else {
			w.infer(flag, text)
		}
		if flag = ""; strings.HasPrefix(text, "-") && !strings.Contains(text, "=") {
			flag = text
		}
	}
}

// takeField reports whether a field of a custom resource or ConfigMap names images, and takes them.
func (w *workload) takeField(parent *yaml.Node, key string, value *yaml.Node) bool {
	if !mentionsImage.MatchString(key) {
		return false
	}
	before := len(w.images)
	candidates := append(yamlfile.Items(value), value)
	if yamlfile.Text(value, "repository") == "" {
		for _, inner := range yamlfile.Pairs(value) { // images: {operator: ..., agent: ...}
			candidates = append(candidates, inner)
		}
	}
	for _, n := range candidates {
		image, beside := strings.TrimSpace(yamlfile.Text(n)), parent
		if repository := yamlfile.Text(n, "repository"); repository != "" {
			image, beside = path.Join(yamlfile.Text(n, "registry"), repository), n
		}
		if ref, err := registry.ParseReference(image, ""); err == nil && ref.Tag == "" && ref.Digest == "" {
			if tag := cmp.Or(yamlfile.Text(beside, "tag"), yamlfile.Text(beside, "imageTag"), yamlfile.Text(beside, "version")); tag != "" {
				image += ":" + tag
			}
			if digest := yamlfile.Text(beside, "digest"); digest != "" {
				image += "@" + digest
			}
		}
		if looksLikeImage(key, image) {
			w.use(use{image, key != "image" || w.kind == "ConfigMap"})
		}
	}
	return len(w.images) > before
}
