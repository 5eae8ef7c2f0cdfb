package config_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/config"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var update = flag.Bool("update", false, "rewrite the schema and the reference page")

func TestDocsFollowTheTypes(t *testing.T) {
	const docs = "../../docs"
	page := string(Must(os.ReadFile(docs + "/build-yaml.md")))
	keys := regexp.MustCompile(`(?s)<!-- keys -->\n.*<!-- end`)
	want := Files{
		"build.schema.json": string(Must(config.Schema())) + "\n",
		"build-yaml.md":     keys.ReplaceAllLiteralString(page, "<!-- keys -->\n"+config.Reference()+"<!-- end"),
	}
	if *update {
		Write(t, docs, want)
	}
	for name, content := range want {
		if string(Must(os.ReadFile(filepath.Join(docs, name)))) != content {
			t.Errorf("docs/%s is out of date; run: go test ./internal/config -update", name)
		}
	}
}

func TestSchemaIsSmall(t *testing.T) {
	const limit = 60_000
	if size := len(Must(config.Schema())); size >= limit {
		t.Errorf("the schema has %d bytes; it must stay under %d", size, limit)
	}
}

func compiledSchema(t *testing.T) *jsonschema.Schema {
	document := Must(jsonschema.UnmarshalJSON(bytes.NewReader(Must(config.Schema()))))
	compiler := jsonschema.NewCompiler()
	Check(t, compiler.AddResource("build.json", document))
	return Must(compiler.Compile("build.json"))
}

func TestSchemaHidesNothingBesideARef(t *testing.T) {
	schema := string(Must(config.Schema()))
	alone := regexp.MustCompile(`\{\s*"\$ref": "[^"]+"\s*\}`)
	Lacks(t, alone.ReplaceAllString(schema, ""), "$ref")
	Contains(t, compiledSchema(t).Properties["defaults"].Description, "Keys for every component.")
}

func TestSchemaJudgesFiles(t *testing.T) {
	schema := compiledSchema(t)
	validate := func(content []byte) error {
		var document any
		Check(t, yaml.Unmarshal(content, &document))
		asJSON := bytes.NewReader(Must(json.Marshal(document)))
		return schema.Validate(Must(jsonschema.UnmarshalJSON(asJSON)))
	}
	for _, file := range append(Must(filepath.Glob("../../examples/*/build.yaml")), "../../build.yaml") {
		Equal(t, file, validate(Must(os.ReadFile(file))), nil)
	}
	for content, valid := range map[string]bool{
		"components: app": true,
		"components: [{name: app, smoke: false, dockerfile: ., go: null}]":         true,
		"profiles: {fast: {defaults: {overrides: {image: {env: {A: 1}}}}}}":        true,
		"x-anchors: {anything: [1]}":                                               true,
		"components: [{name: app, go: {ldflag: -s}}]":                              false,
		"components: [{name: app, smoke: null}]":                                   false,
		"components: [{name: app, go: ./cmd/app}]":                                 false,
		"defaults: {name: app}":                                                    false,
		"profiles: {fast: {profiles: {}}}":                                         false,
		"profiles: {fast: {x-anchors: 1}}":                                         false,
		"profiles: {fast: {defaults: {overrides: [{image: {trustBase: maybe}}]}}}": false,
	} {
		Equal(t, content+" passes", validate([]byte(content)) == nil, valid)
	}
}
