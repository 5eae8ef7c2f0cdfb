package config

import (
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTagSafe(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "",
		"release-1.30":           "release-1.30",
		"feature/Add_x#12":       "feature-Add_x-12",
		".hidden":                "_hidden",
		"/é/x":                   "_x",
		"v1+a":                   "v1-a",
		strings.Repeat("a", 200): strings.Repeat("a", 128),
	} {
		testenv.Equal(t, text, tagSafe(text), want)
	}
}

func TestNamesWithoutABranch(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"build.yaml": "components: app"})
	for _, c := range []struct {
		template, want string
		warned         bool
	}{
		{"markers/{{.Branch}}/latest.txt", "", true},
		{"{{.Branch | tagSafe | lower}}-{{.Version}}", "", true},
		{"{{.Branch}}", "", true},
		{`x-{{printf "%.8s" .Branch | tagSafe}}`, "", true},
		{`{{or .Branch "detached"}}`, "detached", false},
		{"{{if .Branch}}b-{{.Branch}}{{end}}", "", false},
		{`x{{if eq .Branch "main"}}-edge{{end}}`, "x", false},
		{"x{{.Git.Branch}}", "x", false},
	} {
		p := testenv.Must(Open(t.Context(), Options{File: dir}))
		got, _ := p.top().expandName(text{Value: c.template})
		testenv.Equal(t, c.template, got, c.want)
		testenv.Equal(t, c.template+" is warned of", len(p.Warnings()) == 1, c.warned)
	}
}
