package record_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// committing returns a release with files such as "tap/a", which goes to the repository "tap".
func committing(text string, names ...string) *record.Release {
	var spec record.Spec
	release := &record.Release{}
	for _, name := range names {
		url, path, _ := strings.Cut(name, "/")
		if n := len(spec.GitRepos); n == 0 || spec.GitRepos[n-1].URL != url {
			spec.GitRepos = append(spec.GitRepos, record.GitRepo{URL: url})
		}
		last := &spec.GitRepos[len(spec.GitRepos)-1]
		last.Files = append(last.Files, record.GitFile{Path: path, Name: name})
		release.AddIfMissing(record.File{Name: name, Kind: record.KindCommitted, SHA256: Sum(text)})
	}
	release.Destinations = spec.Destinations()
	return release
}

func committedBy(release *record.Release) (names []string) {
	for _, g := range release.GitRepos() {
		for _, f := range g.Files {
			names = append(names, g.Show(f))
		}
	}
	return names
}

func TestARerunKeepsEarlierGitFiles(t *testing.T) {
	rerun := committing("", "tap/b", "tap/c")
	rerun.KeepGitFiles(committing("", "ops/a", "ops/b", "tap/a", "tap/b"))
	Equal(t, "what it commits", fmt.Sprint(committedBy(rerun)), "[tap:b tap:c tap:a ops:a ops:b]")
	Equal(t, "its repositories", len(rerun.GitRepos()), 2)
	Equal(t, "its files", fmt.Sprint(record.Names(rerun.Files)), "[ops/a ops/b tap/a tap/b tap/c]")
}

func TestAGitFileDiffersOnlyIfBothReleasesHaveIt(t *testing.T) {
	differences := committing("one", "tap/a", "tap/b").Differences(committing("two", "tap/b", "tap/c"))
	Equal(t, "the differences", fmt.Sprint(differences), "[file tap/b]")
}

func TestACommitAfterATagIsNoPrerelease(t *testing.T) {
	for version, want := range map[string]int{"v1.0.0-rc.1": 1, "v1.0.0-3-gabcdef0": 0, "v1.0.0-rc.1-3-gabcdef0": 0} {
		spec := record.Spec{Source: record.Source{Version: version}}
		spec.GitRepos = []record.GitRepo{{URL: "tap", Files: []record.GitFile{{Path: "a", Prereleases: true}}}}
		pushed, _, _ := spec.Pushed()
		Equal(t, "the repositories of "+version, len(pushed.GitRepos), want)
	}
}

func TestFormerGitFilesLastThroughEveryRewrite(t *testing.T) {
	second, third := committing("", "tap/b"), committing("", "tap/c", "ops/a")
	second.KeepFormerGitFiles(committing("", "ops/a", "tap/a", "tap/b"))
	third.KeepFormerGitFiles(second)
	var former []string
	for _, g := range third.FormerGitRepos {
		for _, f := range g.Files {
			former = append(former, g.Show(f))
		}
	}
	Equal(t, "the former files", fmt.Sprint(former), "[tap:b tap:a]")
	Equal(t, "those of a promoted copy", len(third.At("prod.test").FormerGitRepos), 0)
}
