package render

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

const maxInput = 64 << 20

var (
	placeholder = regexp.MustCompile(`\bviaduct://([A-Za-z0-9][A-Za-z0-9._/-]*)?([:@][\w.:-]+)?`)
	numbered    = regexp.MustCompile(`\bviaduct://(\d+)`)
)

// File renders a file. The file is a template if its name or its {{actions}} show that, and a manifest otherwise.
func (v Values) File(name string, r io.Reader) ([]byte, error) {
	source, err := disk.ReadText(r, maxInput)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	if isTemplate(name, source) {
		source, err = v.Template(name, string(source))
		if err != nil || hasTemplateName(name) || !placeholder.Match(source) {
			return source, err
		}
	} else if bytes.Contains(source, []byte("{{")) && !placeholder.Match(source) {
		return source, nil // another tool's template, which may not be valid YAML
	}
	return v.Manifest(name, source)
}

// OutputName returns the name of what a file renders to: its own, without .tmpl.
func OutputName(name string) string {
	if strings.EqualFold(path.Ext(name), ".tmpl") {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func hasTemplateName(name string) bool {
	return slices.Contains([]string{".tmpl", ".tpl", ".gotmpl"}, strings.ToLower(filepath.Ext(name)))
}

var (
	comment = regexp.MustCompile(`(?m)^((?:"[^"\n]*"|'[^'\n]*'|[^#"'\n]|\w["']|\S#)*?)(?:^|\s)#.*$`)
	action  = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// Only Viaduct's templates use these names.
	ourOwn = regexp.MustCompile(`[\s({|-](\$?\.(Components|Bundles)\b|(image|file|bundles?)\s+["$.(])`)
	// Other tools have a .Version or a .Tag too, and a Kubernetes object may hold their templates.
	ourValue = regexp.MustCompile(`[\s({|-]\$?\.(Version|Commit|Registry|Tag|Files)[^\w.]`)
	object   = regexp.MustCompile(`(?m)^kind:|"kind":`)
)

// isTemplate reports whether an action outside the comments uses one of our names.
func isTemplate(name string, source []byte) bool {
	if hasTemplateName(name) || !bytes.Contains(source, []byte("{{")) {
		return hasTemplateName(name)
	}
	isManifest := placeholder.Match(source) || object.Match(source)
	return firstAction(source, ourOwn) != "" || !isManifest && firstAction(source, ourValue) != ""
}

func firstAction(text []byte, uses *regexp.Regexp) string {
	for _, found := range action.FindAll(comment.ReplaceAll(text, []byte("$1")), -1) {
		if uses.Match(found) {
			return string(found)
		}
	}
	return ""
}

// Manifest replaces each viaduct:// reference in a YAML or JSON value, and leaves every other byte unchanged. To tell
// references in values from references in comments, it parses a copy in which the references are numbered.
func (v Values) Manifest(name string, source []byte) ([]byte, error) {
	source, err := v.fillParts(name, source)
	if err != nil {
		return nil, err
	}
	n := 0
	probe := placeholder.ReplaceAllFunc(source, func([]byte) []byte {
		n++
		return fmt.Appendf(nil, "viaduct://%d", n-1)
	})
	inValue := map[int]bool{}
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		for _, m := range numbered.FindAllStringSubmatch(node.Value, -1) {
			i, _ := strconv.Atoi(m[1])
			inValue[i] = true
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	for doc, problem := range yamlfile.DocumentsOrJSON(probe) {
		if problem != nil {
			return nil, fmt.Errorf("%s:%d: %s", name, problem.Line, problem.Message)
		}
		visit(doc)
	}
	var out []byte
	var problems []error
	done := 0
	for i, m := range placeholder.FindAllSubmatchIndex(source, -1) {
		if !inValue[i] {
			continue
		}
		img, err := v.image(string(source[max(m[2], 0):max(m[3], 0)]))
		// "latest" chooses nothing. kustomize leaves it behind where it renames a scaffold's controller:latest.
		if err == nil && m[4] >= 0 && string(source[m[4]:m[5]]) != ":latest" {
			err = errors.New("the release gives the tag and the digest, so a viaduct:// reference has neither")
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s:%d: %w", name, 1+bytes.Count(source[:m[0]], []byte("\n")), err))
		}
		out = append(out, source[done:m[0]]...)
		out = append(out, img.Reference...)
		done = m[1]
	}
	return append(out, source[done:]...), errors.Join(problems...)
}

const (
	toolReference = `\b(?:ko|viaduct):\\?/\\?/[\w./-]+` // JSON may escape the slashes
	imageAction   = `\{\{-? *(?:\.Components|(?:with )?image )[^}]*\}\}`
)

var unresolved = regexp.MustCompile(`(?m)^[^#\n]*?(` + toolReference + `|` + imageAction + `)`)

// Unresolved returns the first thing in rendered text that still looks like a reference to fill in, or "".
func Unresolved(rendered []byte) string {
	if m := unresolved.FindSubmatch(rendered); m != nil {
		return string(m[1])
	}
	if !bytes.Contains(rendered, []byte("{{")) {
		return ""
	}
	return firstAction(rendered, ourValue)
}
