//go:build integration

package chart

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var generatedCharts = flag.Int("charts", 60, "how many generated charts to compare with helm")

// feature gives one file of a chart, or a few lines more in one.
type feature = Files

func dependency(keys string) string { return "dependencies:\n- {name: db, " + keys + "}\n" }

func subchart(dir string, more Files) Files {
	files := Files{
		dir + chartFile:           "# dropped by helm\n" + chartYAML("db", "1.2.0", ""),
		dir + valuesFile:          "port: 1\nglobal: {zone: own}\nexports: {data: {shared: 1}}\n",
		dir + "templates/db.yaml": "kind: A\nname: {{.Chart.Name}}\nat: {{.Values.port}} {{.Values.global.zone}}\n",
	}
	maps.Copy(files, more)
	return files
}

// Each chart takes at most one feature of each group. The faults are kept rare, so that most charts are good.
func features() (good [][]feature, faults []feature) {
	packed := archived("db", 0, subchart("", nil))
	good = [][]feature{
		{
			{chartFile: "description: A chart\nhome: https://example.com\nmaintainers: [{name: Acme}]\n"},
			{chartFile: "appVersion: 1.10\nannotations: {a: b}\nunknown: key\n"},
			{chartFile: "kubeVersion: '>=1.20.0-0'\ntype: application\n"},
		},
		{
			subchart("charts/db/", Files{chartFile: dependency("version: 1.x")}),
			subchart("charts/any/", Files{chartFile: dependency("version: ^1, alias: other, import-values: [data]")}),
			subchart("charts/db/", Files{"charts/_old/a": "", "charts/.hidden": "", "charts/db.prov": "signed"}),
			{chartFile: dependency("version: 1.2.0, condition: db.enabled"), "charts/renamed.tgz": packed},
			{"requirements.yaml": dependency("version: 1.2.0, tags: [data]"), "charts/db-1.2.0.tgz": packed},
			{
				chartFile:       dependency("version: '*'"),
				"Chart.lock":    dependency("version: 1.2.0"),
				"charts/db.tgz": packed,
			},
		},
		{
			{valuesFile: "db: {enabled: false, port: 2}\n"},
			{valuesFile: "global: {zone: top}\ntags: {data: false}\n"},
			{valuesFile: "---\nimage: {tag: later}\n"},
			{valuesFile: "copy: &a {b: [1, yes]}\nother: {<<: *a, port: 3}\n"},
		},
		{
			{ignoreFile: "*.md\nci/\n", "README.md": "", "ci/a.yaml": "", "docs/ci": "", "charts/README.md": ""},
			{ignoreFile: "\ufeff/docs/*.txt\r\n.*\r\n", "docs/a.txt": "", "docs/b/c.txt": "", ".env": ""},
			{"templates/.swap": "{{", "files/a.txt": "\ufefftext", "files/b/c.txt": "more\r\n"},
		},
		{
			{schemaFile: `{"properties": {"image": {"properties": {"tag": {"type": "string"}}}}}`},
			{schemaFile: "\ufeff" + `{"$schema": "http://json-schema.org/draft-07/schema#", "required": ["image"]}`},
		},
		{
			{"templates/files.yaml": "kind: B\ndata:{{(.Files.Glob `files/**`).AsConfig | nindent 2}}\n"},
			{
				"templates/_a.tpl": `{{define "a"}}{{.x}}{{end}}`,
				"templates/a.yaml": "kind: C{{include `a` (dict `x` 1)}}",
			},
			{"templates/NOTES.txt": "[ {{.Release.Name}}", "crds/a.yaml": "kind: CustomResourceDefinition\n"},
		},
	}
	faults = []feature{
		{"files/large": strings.Repeat("x", 5<<20+1)},
		{"charts/notes.txt": ""},
		{"charts/broken.tgz": "version https://git-lfs.github.com/spec/v1"},
		{"charts/empty/values.yaml": ""},
		{chartFile: "type: plugin\n"},
		{chartFile: "keywords: {a: b}\n"},
		{chartFile: "dependencies:\n- {name: missing, version: 1.0.0}\n"},
		{valuesFile: "list: [\n"},
		{valuesFile: "---\n- a list\n"},
		{ignoreFile: "**/a\n"},
		{schemaFile: "{"},
		{schemaFile: `{"required": ["none"]}`},
		{"templates/bad.yaml": "{{if .Values.image}}"},
		{"templates/bad.yaml": "{{nosuch}}"},
		{"templates/bad.yaml": "a: {{.Values.none.deeper}}"},
		{"templates/bad.yaml": "a: {{include `none` .}}"},
		{"templates/bad.yaml": "a: b\n c: d"},
		{"templates/README.md": "Plain words."},
	}
	return good, faults
}

func generate(random *rand.Rand) Files {
	files := Files{
		chartFile:            chartYAML("demo", "1.0.0", ""),
		valuesFile:           "image:\n  tag: old\n",
		"templates/pod.yaml": "kind: Pod\nversion: {{.Chart.Version}}\nvalues: {{toJson .Values}}\n",
	}
	good, faults := features()
	if random.IntN(2) == 0 {
		good = append(good, faults)
	}
	for _, group := range good {
		if random.IntN(3) == 0 {
			continue
		}
		for name, content := range group[random.IntN(len(group))] {
			files[name] += content
		}
	}
	switch random.IntN(6) {
	case 0:
		files[chartFile] += "---\n"
	case 1:
		files[chartFile] = strings.ReplaceAll("\n"+files[chartFile], "\n", "\r\n  ")
	case 2:
		if asJSON, err := yaml.YAMLToJSON([]byte(files[chartFile])); err == nil {
			files[chartFile] = string(asJSON)
		}
	}
	return files
}

// listing describes an archive. Helm writes Chart.yaml and the lock anew, so those count by what they say.
func listing(archive []byte) string {
	var lines []string
	for _, f := range Must(loader.LoadArchiveFiles(bytes.NewReader(archive))) {
		switch path.Base(f.Name) {
		case chartFile:
			f.Data = Must(yaml.Marshal(Must(readMetadata(f.Data))))
		case "Chart.lock":
			f.Data = Must(yaml.Marshal(Must(readMetadata(f.Data)).Dependencies))
		}
		lines = append(lines, fmt.Sprintf("%s %q", f.Name, f.Data))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestHelmIsTheJudge(t *testing.T) {
	for seed := range uint64(*generatedCharts) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			dir, files := t.TempDir(), generate(rand.New(rand.NewPCG(seed, 1)))
			Write(t, filepath.Join(dir, "demo"), files)
			helm := func(args ...string) (string, error) {
				cmd := Command(t, "helm", args...)
				cmd.Dir = dir
				out, err := cmd.Output()
				return string(out), err
			}
			_, refusal := helm("package", "demo", "--version=2.0.0")
			want, failure := helm("template", "demo-2.0.0.tgz", "--set=image.tag=new")

			ours, err := packageAs(files, record.ChartSpec{}, time.Unix(0, 0))
			if (err == nil) != (refusal == nil && failure == nil) {
				t.Fatalf("helm package: %v\nhelm template: %v\nours: %v\n%.300q", refusal, failure, err, files)
			}
			if err != nil {
				return
			}
			Equal(t, "files", listing(ours.Archive), listing(Must(os.ReadFile(filepath.Join(dir, "demo-2.0.0.tgz")))))

			spec := record.ChartSpec{Values: map[string]string{"image.tag": "new"}}
			filled := Must(packageAs(files, spec, time.Time{}))
			Write(t, dir, Files{"ours.tgz": string(filled.Archive)})
			Equal(t, "what it installs", Must(helm("template", "ours.tgz")), want)
			for line := range strings.Lines(string(Must(filled.Try(Must(read(files)).Files, nil)))) {
				Contains(t, want, strings.TrimSpace(line))
			}
		})
	}
}
