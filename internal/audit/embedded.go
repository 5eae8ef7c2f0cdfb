package audit

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// fromData adds the images in data of any shape, such as a ConfigMap or a chart's values. A value may hold a whole
// file. If n was parsed from such a value, line is the value's line; otherwise line is 0.
func (f imageFinder) fromData(w *inventory.Workload, n *yaml.Node, line int) {
	for _, item := range yamlfile.Items(n) {
		f.fromData(w, item, line)
	}
	var plain []setting
	for _, s := range scalarsOf(n, line) {
		if !f.embeddedFile(w, s) {
			plain = append(plain, s)
		}
	}
	if name, value := yamlfile.Text(n, "name"), yamlfile.Text(n, "value"); name != "" && value != "" {
		plain = append(plain, setting{name: name, value: value, line: cmp.Or(line, n.Line)})
	}
	f.fromSettings(w, plain)
	for key, value := range yamlfile.Pairs(n) {
		if image := fieldsOf(value); image != "" && namesImage.MatchString(key.Value) {
			image += tagAndDigest(value)
			if looksLikeImage(key.Value, image) || yamlfile.Text(value, "repository") != "" && isReference(image) {
				w.AddImage(inventory.ImageUse{Image: image, Inferred: true, At: source.Place{File: f.file, Line: cmp.Or(line, value.Line)}})
			}
			continue
		}
		for _, item := range yamlfile.Items(value) {
			f.fromSettings(w, []setting{{name: key.Value, value: yamlfile.Text(item), line: cmp.Or(line, item.Line)}})
		}
		f.fromData(w, value, line)
	}
}

// embeddedFile reports whether a value holds a whole file, and if so adds the file's images. A file that is neither
// YAML nor JSON is read line by line.
func (f imageFinder) embeddedFile(w *inventory.Workload, s setting) bool {
	text := strings.TrimSpace(s.value)
	if !strings.Contains(text, "\n") && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return strings.Contains(text, ": ") && f.inferByLine(w, s)
	}
	var docs []*yaml.Node
	for doc, problem := range yamlfile.DocumentsOrJSON([]byte(s.value)) {
		if problem != nil || yamlfile.Resolve(doc).Kind == yaml.ScalarNode {
			return f.inferByLine(w, s)
		}
		docs = append(docs, yamlfile.Resolve(doc))
	}
	for _, doc := range docs {
		for _, item := range yamlfile.Items(doc) {
			f.fromSettings(w, []setting{{name: s.name, value: yamlfile.Text(item), line: s.line}})
		}
		f.fromData(w, doc, s.line)
	}
	return true
}

func (f imageFinder) inferByLine(w *inventory.Workload, s setting) bool {
	var settings []setting
	for line := range strings.Lines(s.value) {
		name, value, ok := strings.Cut(strings.TrimLeft(line, " -"), ": ")
		if !ok {
			name, value, ok = strings.Cut(line, "=")
		}
		if !ok {
			name, value = s.name, line
		}
		settings = append(settings, setting{name: strings.Trim(name, ` "`), value: value, line: s.line})
	}
	f.fromSettings(w, settings)
	return true
}
