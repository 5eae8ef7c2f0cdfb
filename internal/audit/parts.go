package audit

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// setting is a name and a value: a variable, a flag, an annotation or a key.
type setting struct {
	name, value string
	line        int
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

func siblingsOf(settings []setting) siblings {
	all := siblings{}
	for _, s := range settings {
		all[letters(s.name)] = strings.TrimSpace(s.value)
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

// $(NAME) in a container, Tekton's and Argo's parameters, and those of an OpenShift Template.
var placeholder = regexp.MustCompile(`\$\((?:(?:inputs\.)?params\.)?([\w.-]+)\)|` +
	`\{\{\s*(?:inputs|workflow)\.parameters\.([\w.-]+)\s*\}\}|\$\{\{?(\w+)\}\}?`)

// expand replaces the placeholders in a text. A placeholder without a value stays unchanged.
func expand(text string, values map[string]string) string {
	if len(values) == 0 || !strings.ContainsAny(text, "${") {
		return text
	}
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		m := placeholder.FindStringSubmatch(match)
		return cmp.Or(values[m[1]+m[2]+m[3]], match)
	})
}

var parameterLists = [][]string{{"params"}, {"parameters"}, {"inputs", "parameters"}, {"arguments", "parameters"}}

// passedImages returns the arguments, anywhere in an object, for parameters that are used as a whole image reference.
func passedImages(obj *yaml.Node) (values []*yaml.Node) {
	isImage := map[string]bool{}
	var given []*yaml.Node
	for todo := []*yaml.Node{obj}; len(todo) > 0; todo = append(todo[1:], todo[0].Content...) {
		image := yamlfile.Text(todo[0], "image")
		if m := placeholder.FindStringSubmatch(image); m != nil && m[0] == image {
			isImage[m[1]+m[2]+m[3]] = true
		}
		given = append(given, yamlfile.Items(todo[0], "arguments", "parameters")...)
	}
	for _, p := range given {
		if value := yamlfile.Get(p, "value"); value != nil && isImage[yamlfile.Text(p, "name")] {
			values = append(values, value)
		}
	}
	return values
}

// applyDefaults replaces each use of a parameter with the parameter's value or default. A declaration applies to the
// node that holds it and to all nodes below.
func applyDefaults(n *yaml.Node, outer map[string]string) {
	values, isOwn := outer, false
	for _, keys := range parameterLists {
		for _, p := range yamlfile.Items(n, keys...) {
			passed := outer[yamlfile.Text(p, "name")]
			value := expand(cmp.Or(yamlfile.Text(p, "value"), passed, yamlfile.Text(p, "default")), outer)
			if value == "" {
				continue
			}
			if !isOwn {
				values, isOwn = map[string]string{}, true
				maps.Copy(values, outer)
			}
			values[yamlfile.Text(p, "name")] = value
		}
	}
	if n.Kind == yaml.ScalarNode {
		n.Value = expand(n.Value, values)
	}
	for _, child := range n.Content {
		applyDefaults(child, values)
	}
}
