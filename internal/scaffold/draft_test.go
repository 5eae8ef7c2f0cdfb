package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestMain(m *testing.M) { SeedProperties(m) }

func TestAnyTextStaysText(t *testing.T) {
	pieces := rapid.SampledFrom(append(strings.Split("a1-.:#,{['\"\\*&=/ \n\r\té~\u0085", ""), "null", "---", "true"))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 4).Draw(t, "pieces"), "")
		d := Draft{spare: []*component{{Name: text}}}
		d.Platforms, d.Tags = []string{text}, []string{text}
		d.dropIn(text, 1, "%s", text)
		var got map[string][]string
		err := yaml.Unmarshal([]byte(Must(d.text())), &got)
		if want := (map[string][]string{"components": {}, "platforms": {text}, "tags": {text}}); err != nil ||
			fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Fatalf("%q reads back as %q (%v)", text, got, err)
		}
	})
}

func TestComponentNamesAreLegalAndDistinct(t *testing.T) {
	var d Draft
	for _, wanted := range []string{"my_app.v2", "My App!", "api", "API", "api"} {
		d.add(&component{}, wanted, "tools-"+wanted)
	}
	Equal(t, "names", fmt.Sprint(d.Names()), "[my_app.v2 my-app api tools-api api-2]")
}

func TestWrite(t *testing.T) {
	draft := func(files Files) *Draft {
		d := newDraft(t.Context(), project(t, files), "Heading")
		d.add(&component{}, "app")
		d.companions["extra"] = "text"
		return d
	}
	d := draft(nil)
	d.dropIn("f", 9, "one\n thing")
	d.dropIn("f", 2, "another")
	d.dropIn("f", 2, "another")
	Equal(t, "names", fmt.Sprint(Must(d.Write(t.Context()))), "[build.yaml extra]")
	Equal(t, "file", string(Must(os.ReadFile(filepath.Join(d.root, "build.yaml")))),
		"# Heading\ncomponents:\n  - name: app\n\n# Not carried over:\n# - f:2: another\n# - f:9: one thing\n")

	for _, name := range []string{"build.yaml", "build.yml", "extra"} {
		d := draft(Files{name: "mine"})
		_, err := d.Write(t.Context())
		Contains(t, fmt.Sprint(err), name+" here already")
		Equal(t, name, string(Must(os.ReadFile(filepath.Join(d.root, name)))), "mine")
		Equal(t, "files beside "+name, len(Must(os.ReadDir(d.root))), 2)
	}

	d = draft(nil)
	d.Dist = "{{.Version}}"
	_, err := d.Write(t.Context())
	Contains(t, fmt.Sprint(err), "would not load")
	Equal(t, "files after a refusal", len(Must(os.ReadDir(d.root))), 1)
}

func TestTheCheckout(t *testing.T) {
	root := project(t, Files{"sub/main.go": mainFile})
	git(t, root, "init", "-q", "-b", "trunk")
	git(t, root, "remote", "add", "origin", "https://robot:secret@github.com/acme/shop.git")
	got := readCheckout(t.Context(), filepath.Join(root, "sub"))
	Equal(t, "checkout", got, checkout{branch: "trunk", remote: "https://github.com/acme/shop.git", prefix: "sub/"})
	git(t, root, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
	Equal(t, "origin's branch", readCheckout(t.Context(), root).branch, "develop")

	for _, address := range []string{
		"git@github.com:acme/shop.git", "ssh://git@github.com:22/acme/shop", "github.com/acme/shop/v2", got.remote,
	} {
		host, owner, name := splitRepository(address)
		Equal(t, address, lines(host, owner, name), lines("github.com", "acme", "shop"))
	}
}

func TestDistIsInUse(t *testing.T) {
	for _, test := range []struct {
		name, content string
		want          bool
	}{
		{"dist/app.js", "", true},
		{"dist", "", true},
		{"package.json", "{}", true},
		{"Makefile", "build:\n\tgo build -o dist/app\n", true},
		{"Makefile", "OUT ?= dist\n", true},
		{"ui.go", "//go:embed all:dist\n", true},
		{"Makefile", "# dist/ is gone\ndist:\n\tcp web/dist/a redist/\n", false},
	} {
		Equal(t, test.name+test.content, distIsInUse(project(t, Files{test.name: test.content})), test.want)
	}
}
