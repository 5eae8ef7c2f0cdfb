package config_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/config"
	. "github.com/viaduct-build/viaduct/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the schema and the reference page")

func TestDocsFollowTheTypes(t *testing.T) {
	const docs = "../../docs"
	page := string(Must(os.ReadFile(docs + "/build-yaml.md")))
	want := Files{
		"build.schema.json": string(Must(config.Schema())) + "\n",
		"build-yaml.md":     regexp.MustCompile(`(?s)<!-- keys -->\n.*<!-- end`).ReplaceAllLiteralString(page, "<!-- keys -->\n"+config.Reference()+"<!-- end"),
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

func TestSchemaJudgesFiles(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	Check(t, compiler.AddResource("build.json", Must(jsonschema.UnmarshalJSON(strings.NewReader(string(Must(config.Schema())))))))
	schema := Must(compiler.Compile("build.json"))
	validate := func(content []byte) error {
		var doc any
		Check(t, yaml.Unmarshal(content, &doc))
		return schema.Validate(Must(jsonschema.UnmarshalJSON(strings.NewReader(string(Must(json.Marshal(doc)))))))
	}
	for _, file := range append(Must(filepath.Glob("../../examples/*/build.yaml")), "../../build.yaml") {
		Equal(t, file, validate(Must(os.ReadFile(file))), nil)
	}
	Equal(t, "a typo passes", validate([]byte("components: [{name: app, go: {ldflag: -s}}]")) == nil, false)
}
