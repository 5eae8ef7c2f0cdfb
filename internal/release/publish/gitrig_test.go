package publish_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// tap is a world whose releases also commit to a bare repository.
type tap struct {
	*door
	t        *testing.T
	url      string
	checkout string // a person's
	environ  []string
	force    bool
}

func newTap(t *testing.T) *tap {
	p := &tap{door: newWorld(true).door(), t: t, url: t.TempDir(), checkout: t.TempDir(), environ: Environ(t)}
	p.git("init", "-q", "--bare", "-b", "main", p.url)
	p.git("clone", "-q", p.url, ".")
	p.git("commit", "-q", "--allow-empty", "-m", "first")
	p.git("push", "-q", "origin", "HEAD:main")
	return p
}

func (p *tap) git(args ...string) string {
	cmd := Command(p.t, "git", args...)
	cmd.Dir = p.checkout
	cmd.Env = p.environ
	return Output(p.t, cmd)
}

// read returns a file of the repository, or "".
func (p *tap) read(name string) string {
	p.git("pull", "-q", "origin", "main")
	if p.git("ls-files", name) == "" {
		return ""
	}
	return p.git("show", "HEAD:"+name)
}

// edit commits a file as a person would.
func (p *tap) edit(name, content string) {
	p.git("pull", "-q", "origin", "main")
	Write(p.t, p.checkout, Files{name: content})
	p.git("add", "-A")
	p.git("commit", "-q", "-m", "by hand")
	p.git("push", "-q", "origin", "HEAD:main")
}

// spec returns a release that commits files. Each file but an index holds text.
func (p *tap) spec(version, text string, files ...record.GitFile) record.Spec {
	spec := ofItsOwnCommit(version)
	give := func(tree record.Tree) string {
		planned := record.File{Name: record.SourceName(Sum(string(tree.Encode()))), Kind: record.KindSource}
		source, open := staging.WithContent(planned, tree.Encode())
		Check(p.t, p.site().Files(spec.Source).Stage(p.t.Context(), source, open))
		spec.Given = append(spec.Given, source)
		return source.SHA256
	}
	repo := record.GitRepo{URL: p.url}
	for _, f := range files {
		tree := record.Tree{f.Path: []byte(text)}
		if f.IsIndex {
			tree = render.BuiltIn{Template: render.HelmIndex}.Tree()
			chart := record.ChartSpec{Name: "demo", Repository: "demo", Version: strings.TrimPrefix(version, "v")}
			chart.Source = give(record.Tree{"Chart.yaml": []byte("apiVersion: v2\nname: demo\nversion: 0.0.0\n")})
			spec.Templates.Charts = []record.ChartSpec{chart}
		}
		f.Name = path.Join(record.CommittedDir, f.Path)
		f.Source = give(tree)
		repo.Files = append(repo.Files, f)
	}
	spec.GitRepos = []record.GitRepo{repo}
	return spec
}

func (p *tap) access() publish.Access {
	options := publish.Options{Force: p.force, Holders: publish.Holders{Records: p.site().Store}}
	return publish.Access{Options: options, Environ: p.environ}
}

func (p *tap) to(places []record.Destination) publish.To {
	to := everywhere(p.site(), p.access().Options)
	for _, place := range places {
		to.Destinations = append(to.Destinations, Must(p.access().Open(place)))
	}
	return to
}

func (p *tap) publish(spec record.Spec) error {
	_, err := publish.Run(p.t.Context(), pass(p.t, p.site(), spec, "content"), p.to(spec.Destinations()))
	return err
}

// release publishes a version whose files hold that version.
func (p *tap) release(version string, files ...record.GitFile) {
	p.t.Helper()
	Check(p.t, p.publish(p.spec(version, version, files...)))
}

func (p *tap) yank(version string) {
	p.t.Helper()
	y := publish.Yanker{At: p.site(), Destinations: p.to(p.record(version).Destinations).Destinations}
	_, err := y.Yank(p.t.Context(), noteOf(version))
	Check(p.t, err)
}

// before calls meanwhile once, when a run is about to make a call.
func (p *tap) before(wanted string, meanwhile func()) {
	plain := p.enter
	p.enter = func(what string, call func() error) error {
		if what == wanted {
			p.enter = plain
			meanwhile()
		}
		return call()
	}
}

// verified returns what "verify --release" finds of a release's files in the repository.
func (p *tap) verified(version string) (findings string) {
	for _, c := range publish.Checks(p.record(version), p.site(), p.access(), check.Consumer{}) {
		if c.Kind == "gitFile" {
			findings += fmt.Sprint(c.Run(p.t.Context()))
		}
	}
	return findings
}

// isNamed reports whether the repository keeps "prune" from deleting a release.
func (p *tap) isNamed(version string) bool {
	stored := history.Stored{Key: version, Release: p.record(version)}
	return Must(publish.Committed(p.t.Context(), p.access(), []history.Stored{stored}))[version].NamedBy != ""
}
