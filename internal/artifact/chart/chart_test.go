package chart

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/artifact/bundle"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

func TestVersion(t *testing.T) {
	for release, want := range map[string]string{
		"v1.2.3":            "1.2.3 true",
		"1.2.3-rc.1+abc":    "1.2.3-rc.1+abc true",
		"v1.2.3-4-gabc1234": "1.2.3-4-gabc1234 true",
		"v1.2":              "0.0.0-v1.2 false",
		"dev":               "0.0.0-dev false",
		"0123456":           "0.0.0-g0123456 false",
	} {
		version, isExact := Version(release)
		Equal(t, release, fmt.Sprint(version, " ", isExact), want)
	}
}

func TestAnOwnVersionAsAPrerelease(t *testing.T) {
	for _, c := range []struct{ own, release, want string }{
		{"9.59.0", "v1.37.0-rc.1", "9.59.0-1.37.0-rc.1"},
		{"9.59.0+x", "v1.37.0-4-gabc1234+y", "9.59.0-1.37.0-4-gabc1234+y"},
		{"9.59.0-beta", "0123456", "9.59.0-beta.g0123456"},
		{"9.59.0-1.37.0-rc.1", "v1.37.0-rc.1", "9.59.0-1.37.0-rc.1"},
	} {
		Equal(t, c.release, Prerelease(c.own, c.release), c.want)
	}
}

func read(files Files) (Source, error) {
	var folder []manifest.File
	for name, content := range files {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
		folder = append(folder, manifest.File{Path: "/" + name, Size: int64(len(content)), Open: open})
	}
	survey, err := Survey(folder)
	if err != nil {
		return Source{}, err
	}
	return Read(slices.DeleteFunc(folder, func(f manifest.File) bool { return survey.LeavesOut(f.Path, false) }))
}

// literal is a release that has nothing to fill in.
type literal struct{}

func (literal) Template(_, source string) ([]byte, error)        { return []byte(source), nil }
func (literal) Manifest(_ string, source []byte) ([]byte, error) { return source, nil }

func packageAs(files Files, spec record.ChartSpec, date time.Time) (Packaged, error) {
	source, err := read(files)
	if err != nil {
		return Packaged{}, err
	}
	spec.Name, spec.Version = source.About.Name, "2.0.0"
	p, err := Package(source.Files, spec, literal{}, date)
	if err == nil {
		_, err = p.Try(source.Files, nil)
	}
	return p, err
}

func chartYAML(name, version, more string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s", name, version, more)
}

// archived returns a chart as "helm dependency build" would pack it, that many seconds after 1970.
func archived(name string, seconds int64, files Files) string {
	tree := record.Tree{}
	for file, content := range files {
		tree[file] = []byte(content)
	}
	var archive strings.Builder
	if err := bundle.Write(&archive, bundle.TarGz, entries(name, tree), time.Unix(seconds, 0)); err != nil {
		panic(err)
	}
	return archive.String()
}

func db(version string) string {
	return archived("db", 0, Files{chartFile: chartYAML("db", version, "")})
}

const minimal = "apiVersion: v2\nname: demo\n"

func TestHelmignore(t *testing.T) {
	source := Must(read(Files{
		chartFile:        "\ufeff" + minimal,
		ignoreFile:       "# comment\r\n*.md\r\nci/\r\n/top\r\n",
		"a/README.md":    "",
		"a/ci":           "",
		"a/top":          "",
		"ci/values.yaml": "",
		"templates/.swp": "",
		"top":            "",
	}))
	Equal(t, "files", fmt.Sprint(slices.Sorted(maps.Keys(source.Files))), "[.helmignore Chart.yaml a/ci a/top]")
}

func TestChartsThatHelmCannotUse(t *testing.T) {
	needs := func(dependencies string) string { return minimal + "dependencies: [" + dependencies + "]" }
	needsDB := needs("{name: db, version: 1.x}")
	for want, files := range map[string]Files{
		"crds/big.yaml has more than 5 MiB":   {"crds/big.yaml": strings.Repeat("#", 5<<20+1)},
		"charts/README.md is no chart":        {"charts/README.md": "text"},
		"Chart.yaml: chart.metadata.type":     {chartFile: minimal + "type: app"},
		"disallowed characters in the alias":  {chartFile: needs("{name: db, alias: a.b}")},
		`apiVersion is v1 or v2, not "v9"`:    {chartFile: "apiVersion: v9\nname: demo"},
		"values.schema.json is no JSON":       {schemaFile: "{"},
		"its dependency db 1.x is not in":     {chartFile: needsDB},
		"db 1.x, but charts/ holds version 2": {chartFile: needsDB, "charts/db-1.0.0.tgz": db("2.0.0")},
		"db more than once, as 1.0.0 and 1.1": {
			chartFile:      needsDB,
			"charts/a.tgz": db("1.0.0"),
			"charts/b.tgz": db("1.1.0"),
		},
		"db more than once, as 1.0.0 and 1.0": {"charts/a.tgz": db("1.0.0"), "charts/b.tgz": db("1.0.0")},
		"charts/db/Chart.yaml: its dependency": {
			"charts/db/Chart.yaml": chartYAML("db", "1.0.0", "dependencies: [name: x]"),
		},
		"asks for db 1.2.0, but": {
			chartFile:       needsDB,
			"Chart.lock":    "dependencies: [{name: db, version: 1.2.0}]",
			"charts/db.tgz": db("1.1.0"),
		},
	} {
		files[chartFile] = cmp.Or(files[chartFile], minimal)
		_, err := read(files)
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestSubchartsAreUnpacked(t *testing.T) {
	source := Must(read(Files{
		chartFile: minimal + `dependencies:
  - {name: db, version: 1.x, alias: old}
  - {name: db, version: 2.x}
  - {name: web, version: "*"}`,
		"Chart.lock":            "dependencies: [{name: web, version: 0.1.0}]",
		"charts/any-name.tgz":   db("1.0.0"),
		"charts/db-2.0.0.tgz":   db("2.0.0"),
		"charts/ui/Chart.yaml":  chartYAML("web", "0.2.0", ""),
		"charts/_old/notes.txt": "",
	}))
	const want = "[Chart.lock Chart.yaml charts/db-1.0.0/Chart.yaml charts/db-2.0.0/Chart.yaml charts/web/Chart.yaml]"
	Equal(t, "files", fmt.Sprint(slices.Sorted(maps.Keys(source.Files))), want)
}

func TestTheTimeOfADependencyBuildDoesNotShow(t *testing.T) {
	builtAt := func(seconds int64) string {
		lock := fmt.Sprintf("generated: %q\ndigest: a", time.Unix(seconds, 0).Format(time.RFC3339))
		sub := archived("db", seconds, Files{chartFile: chartYAML("db", "1.0.0", ""), "Chart.lock": lock})
		return string(Must(read(Files{chartFile: minimal, "Chart.lock": lock, "charts/db.tgz": sub})).Files.Encode())
	}
	Equal(t, "the source", builtAt(1), builtAt(2))
}

func TestWhatCountsAsGenerated(t *testing.T) {
	var folder []manifest.File
	for name, content := range (Files{
		"/Chart.yaml":              minimal + "dependencies: [name: db]",
		"/charts/other-name.tgz":   db("1.0.0"),
		"/charts/db-1.0.0.tgz":     "a secret",
		"/charts/own/Chart.yaml":   chartYAML("own", "1.0.0", "dependencies: [name: db]"),
		"/charts/own/charts/x.tgz": db("1.0.0"),
		"/charts/own/Chart.lock":   "",
		"/charts/own/.env":         "",
	}) {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
		folder = append(folder, manifest.File{Path: name, Open: open})
	}
	survey := Must(Survey(folder))
	var generated []string
	for _, f := range folder {
		if survey.DependencyOf(f.Path) != "" {
			generated = append(generated, f.Path)
		}
	}
	slices.Sort(generated)
	const want = "[/charts/other-name.tgz /charts/own/Chart.lock /charts/own/charts/x.tgz]"
	Equal(t, "generated", fmt.Sprint(generated), want)
}

func TestEachFormOfChartYAML(t *testing.T) {
	for _, text := range []string{
		"apiVersion: v2\nname: demo\nversion: 1.0.0\n---\n",
		"apiVersion: v2\nname: demo\n...\n",
		"  apiVersion: v2\n  name: demo\n  version: 1.0.0\n",
		`{"apiVersion": "v2", "name": "demo", "version": "1.0.0"}`,
		"apiVersion: v2\nname: demo\nversion: VERSION\nappVersion: >-\n  old\n",
	} {
		p := Must(packageAs(Files{chartFile: text}, record.ChartSpec{AppVersion: "v3"}, time.Time{}))
		Equal(t, text, string(p.Config), `{"name":"demo","version":"2.0.0","apiVersion":"v2","appVersion":"v3"}`)
	}
	const anchored = minimal + "version: &v 1.0.0\ndependencies: [{name: db, version: *v}]"
	p := Must(packageAs(Files{chartFile: anchored, "charts/db.tgz": db("1.0.0")}, record.ChartSpec{}, time.Time{}))
	Contains(t, string(p.Config), `"version":"2.0.0"`, `{"name":"db","version":"1.0.0"`)
	Equal(t, "comments", string(Must(withVersions([]byte("# c\nversion: 1 # d\n"), "2", "3"))),
		"# c\nversion: \"2\" # d\nappVersion: \"3\"\n")
}

func TestOnlyASharedChartHasNoDate(t *testing.T) {
	for _, isShared := range []bool{false, true} {
		at := func(seconds int64) string {
			spec := record.ChartSpec{IsShared: isShared}
			return fmt.Sprint(Must(packageAs(Files{chartFile: minimal}, spec, time.Unix(seconds, 0))).Parcel())
		}
		Equal(t, fmt.Sprint("the same on two dates, if shared is ", isShared), at(1) == at(2), isShared)
	}
}

func TestOurValuesMustNotBreakAChart(t *testing.T) {
	spec := record.ChartSpec{Values: map[string]string{"tag": "v2"}}
	try := func(name, content string) string {
		_, err := packageAs(Files{chartFile: minimal, valuesFile: `tag: ""`, name: content}, spec, time.Time{})
		return fmt.Sprint(err)
	}
	Equal(t, "valid once filled in", try(schemaFile, `{"properties": {"tag": {"minLength": 1}}}`), "<nil>")
	Contains(t, try(schemaFile, `{"properties": {"tag": {"maxLength": 1}}}`), "break values.schema.json", "/tag")
	Equal(t, "its user's value", try("templates/a.yaml", `a: {{required "a name" .Values.name}}`), "<nil>")
	Contains(t, try("templates/a.yaml", `{{if .Values.tag}}{{fail "no tag"}}{{end}}`), "release's values", "no tag")
}
