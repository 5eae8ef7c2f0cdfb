// Package infer finds image references in settings that are not declared as images: variables, flags, annotations,
// ConfigMaps and fields of custom resources.
package infer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

var (
	// namesImage matches the name of a setting whose value is an image.
	namesImage = regexp.MustCompile(`(?i)(image|img)s?([-_]?(name|ref|reference|url|override))?$|^RELATED_IMAGE_`)
	// namesRepository matches the name of a setting whose value may be an image without its tag.
	namesRepository      = regexp.MustCompile(`(?i)(image|img|[-_.])[-_.]?repo(sitory)?$`)
	namesOtherRepository = regexp.MustCompile(`(?i)git|chart|helm|source|code|maven|restic|backup`)
	versionLike          = regexp.MustCompile(`\d|^(latest|stable|main|master)$`)
	number               = regexp.MustCompile(`^\d\d+$`) // may be a port
	portLike             = regexp.MustCompile(`^(80|\d{3,5})$`)
)

// Finder adds the images that it finds in one file's settings to workloads.
type Finder struct {
	*inventory.Collector
	File string
}

func hasHost(repository string) bool {
	host, _, hasPath := strings.Cut(repository, "/")
	return hasPath && (strings.ContainsAny(host, ".:") || host == "localhost")
}

// looksLikeImage reports whether a value is probably an image reference. URLs, host:port pairs and label keys all parse
// as references, so the value needs a registry and a version unless the setting's name suggests an image.
func looksLikeImage(name, value string) bool {
	if !strings.ContainsAny(value, ":/") || strings.Contains(value, "=") {
		return false
	}
	ref, err := registry.ParseReference(value, "")
	if err != nil || ref.Layout != "" {
		return false
	}
	host, _, hasPath := strings.Cut(ref.Repository, "/")
	switch {
	case ref.Digest != "", hasHost(ref.Repository) && versionLike.MatchString(ref.Tag) && !number.MatchString(ref.Tag):
		return true
	case namesImage.MatchString(name) && hasPath:
		return hasHost(ref.Repository) || ref.Tag != ""
	case namesImage.MatchString(name):
		return ref.Tag != "" && !portLike.MatchString(ref.Tag) && !strings.Contains(host, ".")
	}
	return MentionsImage(name) && hasPath && ref.Tag != ""
}

// MentionsImage reports whether a setting's name contains "image", in any case.
func MentionsImage(name string) bool { return strings.Contains(strings.ToLower(name), "image") }

// FromSettings adds the images that a group of settings names. One image may be spread over several settings of the
// group.
func (f Finder) FromSettings(w *inventory.Workload, settings []Setting) {
	beside := sync.OnceValue(func() siblings { return siblingsOf(settings) })
	for _, s := range settings {
		const longest = 4096
		mayBeImage := strings.ContainsAny(s.Value, ":/") || MentionsImage(s.Name)
		if mayBeImage && len(s.Value) <= longest && !isPushedTo(s.Name) {
			f.inferOne(w, s, beside)
		}
	}
}

func (f Finder) inferOne(w *inventory.Workload, s Setting, beside func() siblings) {
	at := source.Place{File: f.File, Line: s.Line}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n,\"'", r) }
	flag := ""
	for word := range strings.FieldsFuncSeq(s.Value, isSeparator) {
		key := cmp.Or(flag, s.Name)
		flag = ""
		if strings.HasPrefix(word, "-") && !strings.Contains(word, "=") { // in a script
			flag = word
			continue
		}
		if i := strings.LastIndexByte(word, '='); i >= 0 && !strings.Contains(word[:i], "://") {
			if !namesImage.MatchString(key) {
				key = word[:i]
			}
			word = word[i+1:]
		}
		if isPushedTo(key) {
			continue
		}
		isOfImages := MentionsImage(key) || !namesOtherRepository.MatchString(key)
		isRepository := namesRepository.MatchString(key) && isOfImages
		if isRepository && beside().hasName(key) {
			continue
		}
		if namesImage.MatchString(key) || isRepository {
			word = beside().complete(key, word)
			if strings.Contains(word, "$(") {
				f.Omit(at, "%s is %s, which is known only in the cluster", key, word)
			}
		}
		if looksLikeImage(key, word) {
			w.AddImage(inventory.ImageUse{Image: word, Inferred: true, At: at})
		} else if namesImage.MatchString(key) && untaggedOnHub.MatchString(word) {
			f.Omit(at, "%s is %s, which may be an image without its tag", key, word)
		}
	}
}

var untaggedOnHub = regexp.MustCompile(`^[a-z0-9]+/[a-z0-9_-]+$`)

var pushFlag = regexp.MustCompile(`(?i)^(--?(destination|output|push|cache-(repo|to)|t)|-*(output|dest\w*)[-_]?image)$`)

// isPushedTo reports whether a setting names the output of a build. Nothing runs that image here.
func isPushedTo(name string) bool { return pushFlag.MatchString(name) }

// argumentsOf pairs each flag with its value, which is joined to it or follows it.
func argumentsOf(args []*yaml.Node, variables map[string]string) (settings []Setting) {
	flag := ""
	for _, arg := range args {
		text := expand(yamlfile.Text(arg), variables)
		if name, value, ok := strings.Cut(text, "="); ok && strings.HasPrefix(name, "-") {
			settings = append(settings, Setting{Name: name, Value: value, Line: arg.Line})
		} else {
			settings = append(settings, Setting{Name: flag, Value: text, Line: arg.Line})
		}
		flag = ""
		if strings.HasPrefix(text, "-") && !strings.Contains(text, "=") {
			flag = text
		}
	}
	return settings
}

// FromContainer adds the images in a container's variables and arguments. $(NAME) expands to an earlier variable.
func (f Finder) FromContainer(w *inventory.Workload, container *yaml.Node) {
	variables := map[string]string{}
	var env []Setting
	for _, item := range yamlfile.Items(container, "env") {
		s := Setting{Name: yamlfile.Text(item, "name"), Line: item.Line}
		s.Value = expand(yamlfile.Text(item, "value"), variables)
		variables[s.Name] = s.Value
		env = append(env, s)
		if s.Value == "" && yamlfile.Get(item, "valueFrom") != nil && namesImage.MatchString(s.Name) {
			f.Omit(source.Place{File: f.File, Line: item.Line}, "%s takes its value from another object", s.Name)
		}
	}
	f.FromSettings(w, env)
	args := append(yamlfile.Items(container, "command"), yamlfile.Items(container, "args")...)
	f.FromSettings(w, argumentsOf(args, variables))
}

// FromAnnotations adds the images in the annotations of sidecar injectors. It skips other annotations, which may repeat
// the whole object or list images to watch.
func (f Finder) FromAnnotations(w *inventory.Workload, metadata *yaml.Node) {
	settings := slices.DeleteFunc(ScalarsOf(yamlfile.Get(metadata, "annotations"), 0), func(s Setting) bool {
		isPart := strings.HasSuffix(s.Name, "version") || strings.HasSuffix(s.Name, "tag")
		return !MentionsImage(s.Name) && !isPart || strings.Contains(s.Name, "image-updater")
	})
	f.FromSettings(w, settings)
}

// ScalarsOf returns the scalar entries of a mapping as settings. If line is not 0, it replaces each entry's own line.
func ScalarsOf(mapping *yaml.Node, line int) (settings []Setting) {
	for key, value := range yamlfile.Pairs(mapping) {
		if value.Kind == yaml.ScalarNode {
			settings = append(settings, Setting{Name: key.Value, Value: value.Value, Line: cmp.Or(line, value.Line)})
		}
	}
	return settings
}
