package helmcheck_test

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestANullDeletesItsKey(t *testing.T) {
	Equal(t, "a subchart's default", install(Files{
		"values.yaml":                 "sub: {ports: {http: null}}",
		"charts/sub/Chart.yaml":       sub,
		"charts/sub/values.yaml":      "ports: {http: {number: 80}, https: {number: 443}}",
		"charts/sub/templates/t.yaml": "a: {{range .Values.ports}}{{.number}}{{end}}",
	}, ""), "a: 443")
	Equal(t, "where Helm 3 keeps it", install(Files{
		"values.yaml":      "a:",
		"templates/t.yaml": `a: {{index (keys .Values.AsMap) 0}}`,
	}, ""), "a: a")
}

func TestTheValuesOfADependencyCannotBeNull(t *testing.T) {
	got := install(Files{
		"Chart.yaml":            top + "dependencies: [{name: sub, version: 1.x}]",
		"values.yaml":           "sub:\n  # a: 1\n",
		"charts/sub/Chart.yaml": sub,
	}, "")
	Contains(t, got, "values.yaml: sub must be a map")
}

func TestAKubeVersionMustBeAConstraint(t *testing.T) {
	Contains(t, install(Files{"Chart.yaml": top + "kubeVersion: 1.25 or later"}, ""), "kubeVersion in Chart.yaml")
}

func TestRareFieldsAndFunctions(t *testing.T) {
	for text, want := range map[string]string{
		`a: {{.Values.PathValue "a.b"}}`:                 "a: 1",
		`a: {{has "apps/v1" .Capabilities.APIVersions}}`: "a: true",
		`a: {{toToml .Values}}{{.Values.none.b}}`:        "nil pointer",
	} {
		Contains(t, install(Files{"values.yaml": "a: {b: 1}", "templates/t.yaml": text}, ""), want)
	}
}

func TestASchemaThatRefersToAURLIsCheckedWithoutThatPart(t *testing.T) {
	const remote = `{"$ref": "http://127.0.0.1:1/all.json#/definitions/Resources"}`
	try := func(part, values string) string {
		schema := `{"properties": {"tag": {"type": "string"}, "resources": ` + part + `}}`
		return install(Files{"values.schema.json": schema, "values.yaml": values}, "")
	}
	Contains(t, try(remote, "{tag: 1, resources: {}}"), "break values.schema.json", "/tag")
	Equal(t, "good values", try(remote, "{tag: a, resources: {}}"), "")
	Equal(t, "a choice", try(`{"oneOf": [{"type": "string"}, `+remote+`]}`, "resources: none"), "")
}
