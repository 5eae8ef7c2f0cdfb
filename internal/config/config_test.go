package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/viaduct-build/viaduct/internal/config"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestMain(m *testing.M) { SeedProperties(m) }

type planner func(content string) (*config.Plan, error)

func newPlanner(t *testing.T, name string) planner {
	dir, env := t.TempDir(), Environ(t)
	Write(t, dir, Files{"go.mod": "module example.com/app\n", "cmd/app/main.go": "package main\n"})
	return func(content string) (*config.Plan, error) {
		Write(t, dir, Files{name: content})
		project, err := config.Open(t.Context(), config.Options{File: dir, Environ: env})
		if err != nil {
			return nil, err
		}
		return project.Plan(t.Context())
	}
}

// meaning is all that a plan will do, without where the file says it.
func meaning(plan *config.Plan) string {
	plan.Release.Config = ""
	text := string(Must(json.Marshal(plan.Release)))
	for _, t := range plan.Targets {
		p := t.Programs[0]
		text += fmt.Sprintf("\n%s %s %q %q %q %v", t.Target, p.Main, p.Ldflags, p.Tags, p.Flags, p.Env)
		text += fmt.Sprintf(" %+v", t.Image.Config)
	}
	return text
}

const clean = `version: "1.20"
platforms: [linux/amd64, linux/arm64]
tags: [latest]
components:
  - name: app
    go:
      ldflags: [-s, -w]
      tags: [netgo, osusergo]
      env: {CGO_ENABLED: "0", N: "010"}
    image: {user: "65532"}
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	planOf := newPlanner(t, "build.yml")
	want := meaning(Must(planOf(clean)))
	Contains(t, want, `"version":"1.20"`, "N:010", "User:65532")
	replacing := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	forms := []func(string) string{
		replacing(`"`, ""),
		replacing("linux/amd64, linux/arm64", "Linux/AArch64, linux/x86_64, linux/arm64/v8"),
		replacing("[linux/amd64, linux/arm64]", "linux/amd64,linux/arm64"),
		replacing("[latest]", "latest", "[-s, -w]", "-s -w", "[netgo, osusergo]", "netgo,osusergo"),
		replacing(
			"  - name: app\n", "  - <<: [*named, {name: loses}]\n",
			"version:", "x-named: &named {name: app}\nversion:",
		),
		replacing("components:", "defaults:\nschema: 1\ncomponents:  # a comment"),
		func(s string) string { return "# a title\n---\n" + s + "\n---\n" },
		replacing("\n", "  \r\n"),
		func(s string) string { return "\ufeff" + s },
	}
	rapid.Check(t, func(t *rapid.T) {
		content := clean
		for _, form := range forms {
			if rapid.Bool().Draw(t, "apply") {
				content = form(content)
			}
		}
		plan, err := planOf(content)
		if err != nil || meaning(plan) != want {
			t.Fatalf("%v in:\n%s", err, content)
		}
	})
	utf16 := Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean))
	Equal(t, "UTF-16", meaning(Must(planOf(utf16))), want)
	withCRLF := Must(planOf(strings.ReplaceAll(clean, "\n", " # note\r\n")))
	Equal(t, "the config's digest with CRLF", withCRLF.Release.Config, Must(planOf(clean)).Release.Config)
}

func TestDamageGivesAPlanOrAPlace(t *testing.T) {
	planOf := newPlanner(t, "build.yaml")
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(clean)).Draw(t, "at")
		cut := rapid.IntRange(at, min(at+12, len(clean))).Draw(t, "cut")
		damage := []string{"", "[", "{{", "{{.X}}", "&a ", "*a", ": ", "\t", "\n", "- ", "~", "<<: ", "\x00", "'"}
		insert := rapid.SampledFrom(damage).Draw(t, "insert")
		_, err := planOf(clean[:at] + insert + clean[cut:])
		var mistake *config.Error
		if err != nil && (!errors.As(err, &mistake) || mistake.Problems[0].At.Line == 0) {
			t.Fatalf("no place in: %v", err)
		}
	})
}

func TestDefaults(t *testing.T) {
	plan := Must(newPlanner(t, "build.yaml")(`
defaults:
  platforms: [linux/amd64, linux/arm64]
  go: {main: ./cmd/app, ldflags: [-s], tags: [a], flags: ["-tags2 x", "-gcflags=all=-N -l"], env: {A: 1, B: 1}}
components:
  - name: one
    go: {ldflags: [], tags: [b], env: {B: 2}}
    overrides:
      - {platforms: linux, go: {env: {C: first}}}
      - {platforms: linux/arm64, go: {env: {C: "{{.Arch}}"}}}
  - two`))
	Contains(t, meaning(plan),
		`one linux/amd64 ./cmd/app [] ["b"] ["-tags2" "x" "-gcflags=all=-N -l"] map[A:1 B:2 C:first]`,
		`one linux/arm64 ./cmd/app [] ["b"] ["-tags2" "x" "-gcflags=all=-N -l"] map[A:1 B:2 C:arm64]`,
		`two linux/arm64 ./cmd/app ["-s"] ["a"] ["-tags2" "x" "-gcflags=all=-N -l"] map[A:1 B:1]`)
}

func TestSmokeSwitch(t *testing.T) {
	plan := Must(newPlanner(t, "build.yaml")(`
defaults: {go: {main: ./cmd/app}, smoke: {args: --version}}
components:
  - one
  - {name: two, smoke: false, overrides: [{platforms: linux/arm64, smoke: true}]}`))
	var tested []string
	for _, target := range plan.Targets {
		if target.Smoke != nil {
			tested = append(tested, fmt.Sprint(target.Target, target.Smoke.Args))
		}
	}
	want := "one linux/amd64 [--version], one linux/arm64 [--version], two linux/arm64 [--version]"
	Equal(t, "smoke tests", strings.Join(tested, ", "), want)
}

func TestMistakes(t *testing.T) {
	planOf := newPlanner(t, "build.yaml")
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for content, want := range map[string]string{
		"":                            "1:1: the file is empty",
		bomb:                          "aliases expand the file by more than 32 MiB",
		"defaults: &a {go: *a}":       "1:19: the alias *a stands inside its own anchor",
		strings.Repeat("#", 4<<20+1):  "larger than 4 MiB",
		strings.Repeat("[", 100_000):  "depth",
		"components: app\n---\na: b":  "3:1: a second document",
		"tags: a\ntags: b":            `2:1: "tags" is set twice`,
		"```yaml":                     "remove the Markdown fence",
		"version:\u00a01":             "no-break space",
		"schema: 2":                   "upgrade it",
		"version: '{{.Version}}'":     "cannot be made from itself",
		"tags: '{{.Arch}}'":           "the same for all platforms",
		"tags: '{{.Commit}}'":         "did you mean .Git.Commit?",
		"registry: https://ghcr.io/a": `did you mean "ghcr.io/a"`,
		"registry: ghcr.io/Acme":      `did you mean "ghcr.io/acme"`,
		"store: gcs://bucket":         `did you mean "gs"`,
		"store: s3://b?endpiont=x":    `did you mean "endpoint"`,
		"defaults:\n  smoke:":         "2:9: defaults.smoke must be true, false",
		"attest: {sign: ~}":           "attest.sign must be true, false",
		"attest: {sign: {args: [--registry-password=x]}}":  "cannot hold a secret",
		"attest: {sign: {args: [--timeout, 1m]}}":          "as one item",
		"markers: [../up]":                                 "cannot name a marker",
		"markers: [a, a/b]":                                "one is a folder of the other",
		"markers: {name: a, content: 'v={{.Version}}'}":    "must end in the version",
		"defaults: {go: {env: [A=1]}}":                     "must be a map",
		"defaults: {go: {env: {CGO_ENABLED: 1}}}":          `set only "go.cgo"`,
		"defaults: {go: {flags: [-o, x]}}":                 "-o cannot be set",
		"defaults: {go: {ldflags: '-X main.a=b c'}}":       "belongs to no flag",
		"defaults: {go: {main: ./...}}":                    "must name one package",
		"defaults: {go: {path: app}}":                      "must be an absolute path",
		"defaults: {outputs: binaries}":                    `unknown output "binaries"`,
		"defaults: {image: {base: 'Debian:12'}}":           "is not an image reference",
		"components: [" + strings.Repeat("a,", 2001) + "]": "the limit is 2000",
	} {
		if content != "" && !strings.Contains(content, "components") {
			content += "\ncomponents: app"
		}
		_, err := planOf(content)
		Equal(t, "a config error", errors.As(err, new(*config.Error)), true)
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestVerbsExpandOnlyWhatTheyUse(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{"build.yaml": `store: out
registry: '{{.Env.A}}'
tags: '{{.Env.B}}'
components: [{name: app, go: {ldflags: '{{.Env.C}}'}}]`})
	project := Must(config.Open(t.Context(), config.Options{File: dir}))
	Equal(t, "store", Must(project.Store()), filepath.Join(dir, "out"))
	Equal(t, "bases", len(Must(project.Needs())), 0)
}
