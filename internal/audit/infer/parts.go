package infer

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

// Setting is a name and a value: a variable, a flag, an annotation or a key.
type Setting struct {
	Name, Value string
	Line        int
}

// siblings maps the names in one group of settings, in lower case and without punctuation, to their values. One image
// may be spread over several settings.
type siblings map[string]string

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_./", r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func siblingsOf(settings []Setting) siblings {
	all := siblings{}
	for _, s := range settings {
		all[letters(s.Name)] = strings.TrimSpace(s.Value)
	}
	return all
}

var imageSuffix = regexp.MustCompile(`(image|img)?(name|repository|repo|ref|reference|url)?$`)

// part returns the value of a setting that belongs to an image setting. For AGENT_IMAGE and the word "tag", it tries
// AGENT_IMAGE_TAG and then AGENT_TAG.
func (all siblings) part(name string, words ...string) string {
	name = letters(name)
	bare := imageSuffix.ReplaceAllString(name, "")
	for _, stem := range []string{name, bare + "image", bare} {
		for _, word := range words {
			isOwnVersion := stem == "" && word == "version" // a bare VERSION may be the program's own version
			if value := all[stem+word]; value != "" && !isOwnVersion {
				return value
			}
		}
	}
	return ""
}

// repositoryOf returns AGENT_IMAGE_REPOSITORY for AGENT_IMAGE_NAME.
func (all siblings) repositoryOf(name string) string {
	stem, isName := strings.CutSuffix(letters(name), "imagename")
	if !isName {
		return ""
	}
	return cmp.Or(all[stem+"imagerepository"], all[stem+"imagerepo"])
}

// hasName reports whether a setting such as AGENT_IMAGE_REPOSITORY is only a prefix, which AGENT_IMAGE_NAME completes.
func (all siblings) hasName(repository string) bool {
	name := all[imageSuffix.ReplaceAllString(letters(repository), "")+"imagename"]
	return name != "" && !hasHost(name)
}

// complete adds the registry, tag and digest from sibling settings to an image's name.
func (all siblings) complete(name, image string) string {
	ref, err := registry.ParseReference(image, "")
	if err != nil || ref.Layout != "" {
		return image
	}
	if repository := all.repositoryOf(name); repository != "" && !hasHost(image) {
		image = strings.TrimRight(repository, "/") + "/" + image
	}
	if prefix := all.part(name, "registry"); prefix != "" && !hasHost(image) {
		image = strings.TrimRight(prefix, "/") + "/" + image
	}
	if ref.Tag != "" || ref.Digest != "" {
		return image
	}
	if tag := all.part(name, "tag", "version"); tag != "" {
		image += ":" + tag
	}
	if digest := all.part(name, "digest"); digest != "" {
		image += "@" + digest
	}
	return image
}
