package render_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const api = "example.test/api:v1@sha256:ab"

func values(components ...string) render.Values {
	release := &record.Release{Registry: "example.test"}
	release.Version = "v1"
	for _, name := range components {
		release.Components = append(release.Components, record.Component{
			Name:       name,
			Repository: "example.test/" + name,
			Digest:     v1.Hash{Algorithm: "sha256", Hex: "ab"},
			Tags:       []string{"v1", "latest"},
		})
	}
	return render.ValuesOf(release)
}

func TestFile(t *testing.T) {
	for _, test := range []struct{ name, source, want string }{
		{"a.yaml", "image:   'viaduct://api' # viaduct://old\r\n", "image:   '" + api + "' # viaduct://old\r\n"},
		{"a.json", `{"args": ["--agent=viaduct://api"]}`, `{"args": ["--agent=` + api + `"]}`},
		{"a.yaml", "kind: Alert\ntext: '{{ $labels.job }}'", "kind: Alert\ntext: '{{ $labels.job }}'"},
		{"a.yaml", "# as in {{ .Tag }}\na: 1", "# as in {{ .Tag }}\na: 1"},
		{"a.yaml", "name: '{{ .Release.Name }}'", "name: '{{ .Release.Name }}'"},
		{"a.yaml", "tag: {{ .Tag }}", "tag: v1"},
		{"a.yaml", `see: "a # {{.Tag}}"`, `see: "a # v1"`},
		{"a.yaml", "# {{ .X }}\nimage: viaduct://api", "# {{ .X }}\nimage: " + api},
		{"a.tmpl", "kind: {{.Tag}}", "kind: v1"},
		{"a.TMPL", "kind: {{.Tag}}", "kind: v1"},
		{"a.yaml", "image: viaduct://api:latest", "image: " + api},
		{"k.yaml", "- newName: viaduct://api", "- \"digest\": \"sha256:ab\"\n  newName: \"example.test/api\""},
		{"a.txt", `{{with image "api"}}{{.Registry}} {{.ImageName}}{{end}}`, "example.test api"},
	} {
		Equal(t, test.source, string(Must(values("api").File(test.name, strings.NewReader(test.source)))), test.want)
	}
}

func TestFileRefusesAWrongReference(t *testing.T) {
	for source, want := range map[string]string{
		"a: 1\nb: viaduct://apii":     `a.yaml:2: release v1 has no component "apii"; did you mean "api"?`,
		"a: viaduct://api:v2":         "a.yaml:1: the release gives the tag and the digest",
		`{{index .Components "web"}}`: `no component "web"; it has api`,
	} {
		_, err := values("api").File("a.yaml", strings.NewReader(source))
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestAReferenceIsSpreadOverItsNeighbours(t *testing.T) {
	for source, want := range map[string]string{
		"repository: viaduct://api # ours\ntag: ''": `repository: "example.test/api" # ours` + "\n" +
			`tag: "v1@sha256:ab"`,
		"tag:\nrepository: viaduct://api":              `tag: "v1@sha256:ab"` + "\n" + `repository: "example.test/api"`,
		"{image: 'viaduct://api', tag: 1, sha: ''}":    `{image: "example.test/api", tag: "v1", sha: "ab"}`,
		"{registry: a, repo: 'viaduct://api', tag: b}": `{registry: "example.test", repo: "api", tag: "v1@sha256:ab"}`,
		"{aImage: 'viaduct://api', aImageTag: old}":    `{aImage: "example.test/api", aImageTag: "v1@sha256:ab"}`,
		"{newName: 'viaduct://api', newTag: old}":      `{newName: "example.test/api", newTag: "v1@sha256:ab"}`,
		"{repository: 'viaduct://api', digest: ''}":    `{repository: "example.test/api", digest: "sha256:ab"}`,
	} {
		Equal(t, source, string(Must(values("api").File("values.yaml", strings.NewReader(source)))), want)
	}
	for source, want := range map[string]string{
		"registry: a\nrepository: viaduct://api":               "values.yaml:1: a chart would add its own tag",
		"a: &a {tag: old}\nb: {<<: *a, repo: 'viaduct://api'}": "values.yaml:2: a part of this image comes from",
		"a: &a viaduct://api\nb: {repo: *a, tag: old}":         "values.yaml:2: a part of this image comes from",
		"values: |\n  repo: viaduct://api\n  tag: old\n":       "values.yaml:1: this text has a reference beside",
	} {
		_, err := values("api").File("values.yaml", strings.NewReader(source))
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestSet(t *testing.T) {
	out := Must(values("api").Set([]string{"image.tag={{.Tag}}", "image.pull=true", `jobs[0].a\.b={{.Registry}}`}))
	Equal(t, "values", string(out), "image:\n  tag: \"v1\"\n  pull: true\njobs:\n  - a.b: \"example.test\"\n")
	for settings, want := range map[string]string{
		"a":         "takes KEY=TEMPLATE",
		"a=1 a=2":   "is given twice",
		"a=1 a.b=2": "does not fit",
		"a[1]=1":    "a list starts at [0]",
	} {
		_, err := values("api").Set(strings.Fields(settings))
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestEnvFormat(t *testing.T) {
	want := "IMAGE_REGISTRY='example.test'\nIMAGE_TAG='v1'\nIMAGE_API='" + api + "'\n"
	Equal(t, "variables", string(Must(values("api").Format("env"))), want)
	_, err := values("a-b", "a.b").Format("env")
	Contains(t, fmt.Sprint(err), "a-b and a.b would both be IMAGE_A_B")
}

func TestUnresolved(t *testing.T) {
	for text, want := range map[string]string{
		"image: ko://example.test/api":   "ko://example.test/api",
		`"viaduct:\/\/api"`:              `viaduct:\/\/api`,
		`image: {{ image "api" }}`:       `{{ image "api" }}`,
		"a: 1 # viaduct://api":           "",
		"text: {{ $labels.image }} ok:/": "",
	} {
		Equal(t, text, render.Unresolved([]byte(text)), want)
	}
}
