package helmcheck_test

import (
	"cmp"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/viaduct-build/viaduct/internal/artifact/chart/helmcheck"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const (
	top = "apiVersion: v2\nname: top\nversion: 1.0.0\n"
	sub = "apiVersion: v2\nname: sub\nversion: 1.0.0\n"
)

// install returns the manifests as one line, or what is wrong.
func install(files Files, given string) string {
	files["Chart.yaml"] = cmp.Or(files["Chart.yaml"], top)
	var buffered []*loader.BufferedFile
	for name, content := range files {
		buffered = append(buffered, &loader.BufferedFile{Name: name, Data: []byte(content)})
	}
	result, err := helmcheck.Install(Must(loader.LoadFiles(buffered)), []byte(given))
	switch {
	case err != nil:
		return "error: " + err.Error()
	case result.Demand != nil:
		return "demand: " + result.Demand.Error()
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(string(result.Manifests), "---", "")), " ")
}

func TestTemplates(t *testing.T) {
	for text, want := range map[string]string{
		`a: {{.Values.a}}{{.Values.none}} {{.Chart.Name}}`:          "a: 2 top",
		`a: {{include "name" .}} {{tpl "{{.Values.a}}" .}}`:         "a: helper 2",
		`a: {{(.Files.Glob "f/**.txt").AsConfig | fromYaml | len}}`: "a: 2",
		`a: {{.Capabilities.APIVersions.Has "policy/v1"}}`:          "a: true",
		`a: {{(lookup "v1" "Secret" "" "s").data.key}}`:             "",
		`a: {{required "give b" .Values.b}}`:                        "demand: top/templates/t.yaml fails: give b",
		`a: {{if}}`:                                                 "error: top/templates/t.yaml:1: missing value",
		`a: {{env "HOME"}}`:                                         `error: top/templates/t.yaml:1: function "env"`,
		`a: {{.Values.b.c}}`:                                        "error: top/templates/t.yaml:1:12: executing",
		`a: {{include "none" .}}`:                                   "error: top/templates/t.yaml:1:5: executing",
		"a: [":                                                      "error: top/templates/t.yaml gives no manifest",
		"metadata: {annotations: [a]}":                              "error: top/templates/t.yaml gives no manifest",
	} {
		got := install(Files{
			"values.yaml":           "a: 1\n---\na: 2",
			"f/a.txt":               "",
			"f/g/b.txt":             "",
			"templates/_helper.tpl": `{{define "name"}}helper{{end}} [`,
			"templates/NOTES.txt":   "[",
			"templates/t.yaml":      text,
		}, "")
		if !strings.HasPrefix(want, "error") || !strings.HasPrefix(got, want) {
			Equal(t, text, got, want)
		}
	}
	const loop = `{{define "loop"}}{{include "loop" .}}{{end}}{{include "loop" .}}`
	Contains(t, install(Files{"templates/t.yaml": loop}, ""), "loop includes itself without end")
	Contains(t, install(Files{"crds/a.yaml": "a: ["}, ""), "crds/a.yaml is no manifest")
}

func TestTheValuesOfASubchart(t *testing.T) {
	for _, c := range []struct{ dependency, values, want string }{
		{"", "sub: {a: over}\nglobal: {g: top}", "sub: over top top: ."},
		{"alias: other", "other: {a: over}", "other: over own top: ."},
		{"condition: 'none,sub.isOn'", "sub: {isOn: false}", "top: ."},
		{"tags: [x, z]", "tags: {x: false}", "top: ."},
		{"tags: [x], condition: isOn", "tags: {x: false}\nisOn: true", "sub: own own top: ."},
		{"import-values: [data]", "", "sub: own own top: exported."},
		{"import-values: [{child: exports.data, parent: .}]", "b: mine", "sub: own own top: mine."},
		{"", "sub: text", "error: values.yaml: sub must be a map, since it holds the values of that subchart"},
	} {
		Equal(t, c.dependency+c.values, install(Files{
			"Chart.yaml":                  top + "dependencies: [{name: sub, version: 1.x, " + c.dependency + "}]",
			"values.yaml":                 c.values,
			"templates/t.yaml":            "top: {{.Values.b}}.",
			"charts/sub/Chart.yaml":       sub,
			"charts/sub/values.yaml":      "{a: own, global: {g: own}, exports: {data: {b: exported}}}",
			"charts/sub/templates/t.yaml": "{{.Chart.Name}}: {{.Values.a}} {{.Values.global.g}}",
		}, ""), c.want)
	}
}

func TestSchemas(t *testing.T) {
	try := func(schema, values, given string) string {
		return install(Files{"values.schema.json": schema, "values.yaml": values}, given)
	}
	const needsName = `{"required": ["name"], "properties": {"tag": {"type": "string"}}}`
	Contains(t, try(needsName, "tag: 1", ""), "break values.schema.json", "missing property 'name'", "/tag")
	Equal(t, "with its user's values", try(needsName, "tag:", "name: a"), "")
	Equal(t, "a null that is required", try(`{"required": ["tag"]}`, "tag:", ""), "")
	Equal(t, "a URL", try(`{"$ref": "http://127.0.0.1:1/schema.json"}`, "", ""), "")
	Contains(t, try(`{"$ref": "other.json"}`, "", ""), "reads no second file")
	Contains(t, try(`{"type": "text"}`, "", ""), "values.schema.json is no valid schema")
	inSub := Files{"charts/sub/Chart.yaml": sub, "charts/sub/values.schema.json": needsName}
	Contains(t, install(inSub, ""), "break charts/sub/values.schema.json")
}
