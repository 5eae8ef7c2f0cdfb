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

// setting is a variable, a flag, an annotation or a key, and its value.
type setting struct {
	name, value string
	line        int
}

// siblings are settings that stand side by side, by their names in plain letters. An image may be spread over several.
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

// part returns the setting that goes with an image's: AGENT_IMAGE_TAG or else AGENT_TAG, for AGENT_IMAGE.
func (all siblings) part(name string, words ...string) string {
	name = letters(name)
	bare := imageSuffix.ReplaceAllString(name, "")
	for _, stem := range []string{name, bare + "image", bare} {
		for _, word := range words {
			isOwnVersion := stem == "" && word == "version" // as likely the program's own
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

// hasName reports whether AGENT_IMAGE_REPOSITORY is only the start of an AGENT_IMAGE_NAME.
func (all siblings) hasName(repository string) bool {
	name := all[imageSuffix.ReplaceAllString(letters(repository), "")+"imagename"]
	return name != "" && !hasHost(name)
}

// complete adds to a repository's name what its siblings say.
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

// expand leaves a placeholder that has no value as it is.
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

// passedImages returns the values that are given, anywhere in an object, to a parameter that stands for a whole image.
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

// applyDefaults puts each parameter's default where the parameter is used, below where it is declared.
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
