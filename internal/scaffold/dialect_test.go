package scaffold

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/scaffold/dialect"
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/scaffold/drafttest"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTranslate(t *testing.T) {
	words := goreleaserDialect("shop", "example.test/shop", "https://example.test/shop.git").
		WithEnv(conf.Defaults("PKG=example.test/shop/v", "AT=at-{{.Date}}"))
	for theirs, ours := range map[string]string{
		"no .Version here":                                       "no .Version here",
		"{{.Version}}":                                           `{{.Version | trimPrefix "v"}}`,
		"{{.RawVersion}}":                                        `{{printf "%v.%v.%v" .Major .Minor .Patch}}`,
		"{{ .ProjectName }}_\n {{- .Os }}":                       "shop_{{.OS}}",
		"{{.GitURL}}{{/* a comment */}}":                         "https://example.test/shop.git",
		"{{.Arch | toupper}}":                                    "{{upper .Arch}}",
		"{{with .Arm}}v{{.}}{{end}}":                             dialect.ArmVariant,
		`{{if eq .Os ".Os"}}a{{else}}b{{end}}`:                   `{{if eq .OS ".Os"}}a{{else}}b{{end}}`,
		`{{if .Os}}a{{else if .Arch}}b{{end}}`:                   `{{if .OS}}a{{else if .Arch}}b{{end}}`,
		`{{if not .IsSnapshot}}a{{end}}`:                         `{{if not (not .Git.Tag)}}a{{end}}`,
		`{{if not .IsNightly}}a{{end}}{{if .IsNightly}}b{{end}}`: "a",
		`{{if .Os}}a{{else if .IsNightly}}b{{else}}c{{end}}`:     "{{if .OS}}a{{else}}c{{end}}",
		`{{trimprefix .Tag "v"}}`:                                `{{trimPrefix "v" .Version}}`,
		`{{replace (tolower .Branch) "/" "-"}}`:                  `{{replace "/" "-" (lower .Git.Branch)}}`,
		`{{envOrDefault "USER" "ci"}}`:                           `{{or (index .Env "USER") "ci"}}`,
		`{{if isEnvSet "CI"}}{{.Env.CI}}{{end}}`:                 `{{if ne (index .Env "CI") ""}}{{.Env.CI}}{{end}}`,
		`{{$a := .Arch}}{{$a}}`:                                  `{{$a := .Arch}}{{$a}}`,
		"{{.Env.PKG}}.Name":                                      "example.test/shop/v.Name",
		`{{index .Env "PKG"}}`:                                   "example.test/shop/v",
		"{{.Env.AT}}":                                            `{{printf "%v%v" "at-" .Date}}`,
	} {
		var d draft.Draft
		Equal(t, theirs, drafttest.Lines(conf.TextsOf(d.Translate(words, conf.Value{Text: theirs}))...), ours)
		Equal(t, theirs+": dropped", drafttest.Notes(&d), "")
	}
}

func TestTranslateDropsNoMoreThanItMust(t *testing.T) {
	for name, test := range map[string]struct {
		items, kept []string
		dropped     string
	}{
		"an item": {
			items:   []string{"a", "{{.Odd | title}}", "b"},
			kept:    []string{"a", "b"},
			dropped: "{{.Odd | title}}; there is no .Odd, title",
		},
		"one flag among several": {
			items:   []string{"-s -X main.a={{ .Odd }} -X 'main.b={{.Date}} UTC'"},
			kept:    []string{"-s", "-X 'main.b={{.Date}} UTC'"},
			dropped: "-X main.a={{ .Odd }}; there is no .Odd\nthe time of the build; it is now the commit's",
		},
		"a value with its flag": {
			items:   []string{"-s", "-X", "main.a={{.Odd}}", "-w"},
			kept:    []string{"-s", "-w"},
			dropped: "main.a={{.Odd}}; there is no .Odd",
		},
		"flags under one condition": {
			items:   []string{"-s {{if .Odd}} -w {{end}}"},
			dropped: "-s {{if .Odd}} -w {{end}}; there is no .Odd",
		},
		"half a template": {
			items:   []string{"{{if .Date}}-s"},
			dropped: "{{if .Date}}-s; there is no end to its template",
		},
		"a variable of the file's own that is lost": {
			items:   []string{"{{.Env.LOST}}"},
			dropped: "{{.Env.LOST}}; there is no .Env.LOST",
		},
	} {
		var d draft.Draft
		kept := d.Translate(koDialect.WithEnv(conf.Defaults("LOST={{.Odd}}")), conf.Defaults(test.items...)...)
		Equal(t, name, drafttest.Lines(conf.TextsOf(kept)...), drafttest.Lines(test.kept...))
		Equal(t, name+": dropped", drafttest.Notes(&d), test.dropped)
	}
}
