package publish_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// releaseOnGitLab publishes v1.0.0 with a store of its own, so that only the page can tell of another run.
func releaseOnGitLab(t *testing.T, g *GitLab, content string, o publish.Options) error {
	at, spec := newWorld(true).door().site(), fixture.Spec("v1.0.0")
	g.With(func(s *GitLabState) { s.Tags[spec.Version] = spec.Commit })
	const noNotes = "{}"
	notes, open := staging.WithContent(record.File{Name: record.SourceName(Sum(noNotes))}, []byte(noNotes))
	Check(t, at.Files(spec.Source).Stage(t.Context(), notes, open))
	spec.Page = &record.Page{Repository: g.URL, Kind: record.GitLab, Tag: spec.Version, Notes: notes.SHA256}
	spec.Components[0].Targets[0].Outputs[0].PageName = "tool"

	access := publish.Access{Options: o, Cache: fixture.Cache(t), Environ: []string{"GITLAB_TOKEN=" + WriteToken}}
	to := everywhere(at, o)
	to.Destinations = append(to.Destinations, Must(access.Open(spec.Destinations()[0])))
	_, err := publish.Run(t.Context(), pass(t, at, spec, content), to)
	return err
}

func checkLinked(t *testing.T, g *GitLab, content string) {
	t.Helper()
	g.With(func(s *GitLabState) { Contains(t, s.Page("v1.0.0").Assets.Links[0].URL, Sum(content)+"/tool") })
}

func TestATwinMakesThePageFirst(t *testing.T) {
	for twins, want := range map[string]string{"ours": "<nil>", "other": "is public"} {
		g := NewGitLab(t)
		var hasStarted atomic.Bool
		g.Proxy.Set(On("^POST .*/releases$", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !hasStarted.Swap(true) {
				Equal(t, "the twin's error", releaseOnGitLab(t, g, twins, publish.Options{}), nil)
			}
			next.ServeHTTP(w, r)
		}))
		Contains(t, fmt.Sprint(releaseOnGitLab(t, g, "ours", publish.Options{})), want)
		checkLinked(t, g, twins)
	}
}

func TestAPageOnGitLabIsFinishedAfterAnyLostReply(t *testing.T) {
	for lost, isReached := 1, true; isReached; lost++ {
		g := NewGitLab(t)
		g.Proxy.Set(func(n int, w http.ResponseWriter, r *http.Request, next http.Handler) {
			if n == lost {
				LoseReply(w, r, next)
			} else {
				next.ServeHTTP(w, r)
			}
		})
		_ = releaseOnGitLab(t, g, "one", publish.Options{}) // it does not retry, so it may end there
		isReached = len(g.Proxy.Requests("")) >= lost
		g.Proxy.Set(nil)
		Check(t, releaseOnGitLab(t, g, "one", publish.Options{}))
		checkLinked(t, g, "one")
	}
}

func TestOnlyForceReplacesALinkOnAPage(t *testing.T) {
	for _, hasAddress := range []bool{true, false} {
		g := NewGitLab(t)
		Check(t, releaseOnGitLab(t, g, "one", publish.Options{}))
		g.Proxy.Set(nil)
		Check(t, releaseOnGitLab(t, g, "one", publish.Options{}))
		Equal(t, "writes of a rerun", len(g.Proxy.Requests(Writes)), 0)
		if !hasAddress {
			g.With(func(s *GitLabState) {
				for _, l := range s.Releases[0].Assets.Links {
					l.Path, l.DirectURL = "", l.URL
				}
			})
		}
		Contains(t, fmt.Sprint(releaseOnGitLab(t, g, "two", publish.Options{})), "is public")
		checkLinked(t, g, "one")
		Check(t, releaseOnGitLab(t, g, "two", publish.Options{Force: true}))
		checkLinked(t, g, "two")
	}
}

func TestAPersonsPageWithoutAPackageRegistryFailsBeforeAnyName(t *testing.T) {
	g := NewGitLab(t)
	g.With(func(s *GitLabState) { s.Releases = []*GitLabRelease{{Tag: "v1.0.0"}} })
	g.Proxy.Set(Refuse("/packages/", http.StatusForbidden, "DENIED"))
	err := releaseOnGitLab(t, g, "one", publish.Options{})
	Contains(t, fmt.Sprint(err), "package registry turned on")
	Equal(t, "names have moved", errors.As(err, new(*publish.Unfinished)), false)

	g.Proxy.Set(nil)
	Check(t, releaseOnGitLab(t, g, "one", publish.Options{}))
	checkLinked(t, g, "one")
	Equal(t, "uploads of the file", len(g.Proxy.Requests("^PUT .*/tool\\?")), 1)
}
