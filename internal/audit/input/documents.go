package input

import (
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/compose"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/kubernetes"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// stream reads one file. Only a file that the user named may be a plain list of references.
func (r *reader) stream(name string, src io.Reader, named bool) {
	data, err := disk.ReadText(src, source.MaxInput)
	if err != nil {
		r.Fail(name, 0, "%v", err)
		return
	}
	if len(data) > source.MaxSettings {
		runtime.GC() // reading left a second copy of the text, which would double the collector's heap target
	}
	if named && !slices.Contains(manifestExtensions, source.Extension(name)) && startsWithReference(data) {
		r.list(name, data)
		return
	}
	if r.InFolder && source.Extension(name) == ".json" && isLooseSettings(data) {
		r.Omit(source.Place{File: name}, "it is JSON with comments, so it is not a manifest")
		return
	}
	for doc, problem := range yamlfile.Objects(data) {
		if problem != nil {
			r.syntaxError(name, data, problem)
			return
		}
		r.document(name, yamlfile.Resolve(doc), named)
	}
}

// A tool's own settings may be JSON with comments, or with a comma at the end of a list.
var (
	looseJSON  = regexp.MustCompile(`(?m)(^|\s)//|/\*|,\s*[}\]]`)
	deployable = regexp.MustCompile(`"(kind|services)"`)
)

func isLooseSettings(data []byte) bool {
	return !deployable.Match(data) && looseJSON.Match(data) && !json.Valid(data)
}

func (r *reader) syntaxError(name string, data []byte, problem *yamlfile.Error) {
	n := 0
	for line := range bytes.Lines(data) {
		n++
		if n > problem.Line {
			break
		}
		// The parser often notices only some lines after the action that tripped it.
		if n >= problem.Line-3 && bytes.Contains(line, []byte("{{")) && !bytes.Contains(line, []byte("${{")) {
			r.Fail(name, n, "%s (%s)", kubernetes.Unrendered, problem.Message)
			return
		}
	}
	hint, _ := yamlfile.Hint(data, problem.Line)
	r.Fail(name, problem.Line, "%s%s", problem.Message, hint)
}

func (r *reader) document(name string, doc *yaml.Node, named bool) {
	switch {
	case yamlfile.Text(doc, "kind") != "":
		objects := kubernetes.Reader{Collector: r.Collector, Chart: r.chart, TakeGitOps: r.takeGitOps}
		objects.Read(name, doc)
	case yamlfile.Get(doc, "apiVersion") != nil && yamlfile.Get(doc, "spec") != nil && yamlfile.Get(doc, "kind") == nil:
		r.Fail(name, doc.Line, `this object has no "kind"`)
	case yamlfile.Text(doc, "schema") != "" && yamlfile.Get(doc, "complete") != nil:
		r.releaseRecord(name, doc)
	case yamlfile.Get(doc, "services") != nil && yamlfile.Get(doc, "services").Kind == yaml.MappingNode:
		services := compose.Reader{Collector: r.Collector, Environ: r.Environ, Args: r.args, Excludes: r.excludes}
		services.Read(name, doc)
	case yamlfile.IsTemplate(doc), yamlfile.Get(doc, "kind") != nil && yamlfile.IsTemplate(yamlfile.Get(doc, "kind")):
		r.Fail(name, doc.Line, kubernetes.Unrendered)
	case doc.Kind == yaml.MappingNode:
		if strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)) == "fleet" {
			r.takeFleet(name, doc)
		}
		r.otherDocument(name, doc)
	default:
		for _, item := range yamlfile.Items(doc) {
			if image := yamlfile.Text(item); image == "" {
				r.document(name, item, false)
			} else if named {
				r.reference(name, item.Line, image)
			}
		}
	}
}

// otherDocument reports a document of an unknown format as not audited, if the document has an "image" key. Examples
// are a chart's values and CI settings.
func (r *reader) otherDocument(name string, doc *yaml.Node) {
	for n := range source.ScalarsIn(doc) {
		if n.Value == "image" || n.Value == "images" {
			r.Omit(source.Place{File: name, Line: doc.Line},
				"it mentions images, but is not a Kubernetes or Compose file")
			return
		}
	}
}

// releaseRecord reads the components of a release.json.
func (r *reader) releaseRecord(file string, doc *yaml.Node) {
	service := "release " + yamlfile.Text(doc, "version")
	for _, c := range yamlfile.Items(doc, "components") {
		repository := yamlfile.Text(c, "repository")
		if yamlfile.Text(doc, "pushed") == "false" {
			repository = "oci:" + layoutBeside(file)
		}
		w := inventory.BareImage(repository+"@"+yamlfile.Text(c, "digest"), service, source.Place{File: file})
		w.Name = yamlfile.Text(c, "name")
		r.Inventory.Add(w)
	}
}

// layoutBeside finds dist/oci from dist/release.json, or from dist/<version>/release.json.
func layoutBeside(record string) string {
	if beside := filepath.Join(filepath.Dir(record), "oci"); source.IsDir(beside) {
		return beside
	}
	return filepath.Join(filepath.Dir(record), "..", "oci")
}
