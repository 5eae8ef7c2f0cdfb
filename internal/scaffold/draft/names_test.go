package draft_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestNoTagIsSharedWithADirtyOrUntaggedBuild(t *testing.T) {
	for tag, condition := range map[string]string{
		"{{.Version}}-a": "",
		"{{.Version}}{{if .OS}}a{{else}}b{{end}}":            "",
		"{{if .OS}}{{.Version}}{{else}}v{{.Version}}{{end}}": "",
		"{{if not .Prerelease}}latest{{end}}":                "",
		"sha-{{.Git.ShortCommit}}":                           "not .Git.Dirty",
		"{{if .Prerelease}}rc{{else}}stable{{end}}":          "and .Git.Tag (not .Git.Dirty)",
		"{{if not .Prerelease}}latest{{else}}next{{end}}":    "and .Git.Tag (not .Git.Dirty)",
		"v{{.Major}}": "not .Prerelease",
		`{{if eq .Git.Branch "main"}}latest{{else}}edge{{end}}`:    "not .Prerelease",
		`{{if ne .Version "v1"}}latest{{else}}{{.Version}}{{end}}`: "not .Prerelease",
	} {
		want := tag
		if condition != "" {
			want = "{{if " + condition + "}}" + tag + "{{end}}"
		}
		got, _ := draft.Guard(tag)
		Equal(t, tag, got, want)
	}
}
