package infer

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// FromData adds the images in data of any shape, such as a ConfigMap or a chart's values. A value may hold a whole
// file. If n was parsed from such a value, line is the value's line; otherwise line is 0.
func (f Finder) FromData(w *inventory.Workload, n *yaml.Node, line int) {
	for _, item := range yamlfile.Items(n) {
		f.FromData(w, item, line)
	}
	var plain []Setting
	for _, s := range ScalarsOf(n, line) {
		if !f.embeddedFile(w, s) {
			plain = append(plain, s)
		}
	}
	if name, value := yamlfile.Text(n, "name"), yamlfile.Text(n, "value"); name != "" && value != "" {
		plain = append(plain, Setting{Name: name, Value: value, Line: cmp.Or(line, n.Line)})
	}
	f.FromSettings(w, plain)
	for key, value := range yamlfile.Pairs(n) {
		if image := fieldsOf(value); image != "" && namesImage.MatchString(key.Value) {
			image += tagAndDigest(value)
			if looksLikeImage(key.Value, image) || yamlfile.Text(value, "repository") != "" && isReference(image) {
				at := source.Place{File: f.File, Line: cmp.Or(line, value.Line)}
				w.AddImage(inventory.ImageUse{Image: image, Inferred: true, At: at})
			}
			continue
		}
		for _, item := range yamlfile.Items(value) {
			f.FromSettings(w, []Setting{{Name: key.Value, Value: yamlfile.Text(item), Line: cmp.Or(line, item.Line)}})
		}
		f.FromData(w, value, line)
	}
}

// embeddedFile reports whether a value holds a whole file, and if so adds the file's images. A file that is neither
// YAML nor JSON is read line by line.
func (f Finder) embeddedFile(w *inventory.Workload, s Setting) bool {
	text := strings.TrimSpace(s.Value)
	if !strings.Contains(text, "\n") && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return strings.Contains(text, ": ") && f.inferByLine(w, s)
	}
	var docs []*yaml.Node
	for doc, problem := range yamlfile.DocumentsOrJSON([]byte(s.Value)) {
		if problem != nil || yamlfile.Resolve(doc).Kind == yaml.ScalarNode {
			return f.inferByLine(w, s)
		}
		docs = append(docs, yamlfile.Resolve(doc))
	}
	for _, doc := range docs {
		for _, item := range yamlfile.Items(doc) {
			f.FromSettings(w, []Setting{{Name: s.Name, Value: yamlfile.Text(item), Line: s.Line}})
		}
		f.FromData(w, doc, s.Line)
	}
	return true
}

func (f Finder) inferByLine(w *inventory.Workload, s Setting) bool {
	var settings []Setting
	for line := range strings.Lines(s.Value) {
		name, value, ok := strings.Cut(strings.TrimLeft(line, " -"), ": ")
		if !ok {
			name, value, ok = strings.Cut(line, "=")
		}
		if !ok {
			name, value = s.Name, line
		}
		settings = append(settings, Setting{Name: strings.Trim(name, ` "`), Value: value, Line: s.Line})
	}
	f.FromSettings(w, settings)
	return true
}
