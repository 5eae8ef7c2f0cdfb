package render_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func releaseOfAPI() *record.Release {
	digest := v1.Hash{Algorithm: "sha256", Hex: "ab"}
	c := record.Component{Name: "api", Repository: "example.test/api", Digest: digest, Tags: []string{"v1", "latest"}}
	return &record.Release{
		Source:     record.Source{Version: "v1"},
		Registry:   "example.test",
		Components: []record.Component{c},
	}
}

func TestTextThatDeploysOnlyOtherImages(t *testing.T) {
	const others = "kind: Pod\nspec: {containers: [{image: 'controller:latest'}, {image: proxy}]}\n---\n"
	for text, want := range map[string]string{
		others: "[controller:latest proxy]",
		others + "{kind: Pod, image: 'example.test/api:v0'}":          "[controller:latest example.test/api:v0 proxy]",
		`{"services": {"web": {"image": "web:1"}}}`:                   "[web:1]",
		"{kind: Pod, image: 'other.test/api:latest'}":                 "[other.test/api:latest]",
		others + "agent: " + api:                                      "[]",
		others + "{kind: Pod, image: 'example.test/api:latest'}":      "[]",
		others + "{kind: Pod, image: 'ghcr.io/acme/api:v1'}":          "[]",
		others + "{repository: example.test/api, tag: v1}":            "[]",
		"kind: CustomResourceDefinition\ndefault: {image: 'other:1'}": "[]",
		"image: logo.png":           "[]",
		"#!/bin/sh\necho ${image: ": "[]",
	} {
		Equal(t, text, fmt.Sprint(render.OnlyOthers(releaseOfAPI(), []byte(text))), want)
	}
	Equal(t, "for a release without images", len(render.OnlyOthers(&record.Release{}, []byte(others))), 0)
}

func TestUnpushed(t *testing.T) {
	images := []string{api, "example.test/api", "example.test/api:v1", "example.test/api:vv1", "example.test/db:2"}
	Equal(t, "unpushed", fmt.Sprint(render.Unpushed(releaseOfAPI(), images)), "[example.test/api:vv1]")
}

func TestAFoldersFilesInAnyCase(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{"a.yaml": "", "b.YAML": "", "c.Yml": "", "d/e.JSON": "", "README.md": ""})
	names := slices.Sorted(maps.Keys(Must(render.Read(dir, "."))))
	Equal(t, "files", fmt.Sprint(names), "[a.yaml b.YAML c.Yml d/e.JSON]")
}

func TestEachRendersFileByFile(t *testing.T) {
	files := record.Tree{
		"a.yaml.tmpl": []byte("a: {{.Tag}}"),
		"b/c.YML":     []byte("c: viaduct://api"),
		"d.ini":       []byte("["),
	}
	got := fmt.Sprintf("%s", Must(values("api").Each(files)))
	Equal(t, "files", got, "map[a.yaml:a: v1 b/c.YML:c: "+api+" d.ini:[]")
	files["a.yaml"] = nil
	_, err := values("api").Each(files)
	Contains(t, fmt.Sprint(err), "a.yaml.tmpl would replace a.yaml")
}

func TestEachRendersALoneFileOfAnyName(t *testing.T) {
	rendered := Must(values("api").Each(record.Tree{"a.txt": []byte("{{.Tag}}")}))
	Equal(t, "its text", string(rendered["a.txt"]), "v1")
}

func TestAFolderWithAKustomizationInAnyCase(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{"Kustomization.yaml": ""})
	_, err := render.Read(dir, ".")
	Contains(t, fmt.Sprint(err), "cannot just be joined")
}
