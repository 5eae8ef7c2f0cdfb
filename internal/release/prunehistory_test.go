package release

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var histories = flag.Int("histories", 4, "how many histories to generate and prune")

// generated is a history, and what must become of it by the rules as a user reads them.
type generated struct {
	*pruneRig
	random   *rand.Rand
	releases []*record.Release // oldest first
	digests  map[string]string // of the tags that have been read
}

func (g *generated) oneIn(n int) bool { return g.random.IntN(n) == 0 }

func (g *generated) add(n int) {
	spec := g.build(n)
	spec.Attest.Provenance = g.oneIn(3)
	if g.oneIn(3) {
		spec.ExtraRegistries = []string{g.proxy.Host + "/second"}
	}
	switch g.random.IntN(8) {
	case 0, 1:
		spec.PullRequest = true
		spec.Preview = true
	case 2:
		spec.GitTagged = record.GitTagYes
	}
	if g.oneIn(3) {
		g.name(g.release(asProfile(spec)))
	}
	if g.oneIn(3) {
		spec = g.withChart(spec)
	}
	g.name(g.release(spec))
}

// name does what people do with a release: they sign it, tag any part of it, and write markers by hand.
func (g *generated) name(release *record.Release) {
	g.releases = append(g.releases, release)
	subjects := manifestsOf(release)
	subject := subjects[g.random.IntN(len(subjects))]
	name := fmt.Sprint("pinned", len(g.releases))
	switch g.random.IntN(10) {
	case 0:
		g.tagByHand(subject, name)
	case 1:
		Check(g.t, g.store.Put(g.t.Context(), name, store.Document(store.Text, []byte(release.Version))))
	case 2, 3:
		g.sign(subject)
	}
}

// mustStay judges by the registry's tags and the store's markers, which it reads without the code under test.
func (g *generated) mustStay(keepLast int) (kept, gone []*record.Release) {
	names := []string{"latest", "latest.txt"}
	for i := range g.releases {
		names = append(names, fmt.Sprint("pinned", i+1))
	}
	newer := map[string]int{}
	for _, release := range slices.Backward(g.releases) {
		series := fmt.Sprint(release.Profile, release.Preview)
		newer[series]++
		isNamed := slices.ContainsFunc(names, func(name string) bool { return g.isNamed(release, name) })
		if isNamed || newer[series] <= keepLast || release.GitTagged == record.GitTagYes {
			kept = append(kept, release)
		} else {
			gone = append(gone, release)
		}
	}
	return kept, gone
}

func (g *generated) isNamed(release *record.Release, name string) bool {
	isOn := func(s record.Subject) bool { return g.tagged(s.Repository, name) == s.Digest.String() }
	marker := Must(g.history("").Marker(g.t.Context(), name))
	return marker.Version == release.Version || slices.ContainsFunc(manifestsOf(release), isOn)
}

func (g *generated) tagged(repository, tag string) string {
	path := g.path(repository) + ":" + tag
	if _, known := g.digests[path]; !known {
		g.digests[path] = g.registry.Digest(path)
	}
	return g.digests[path]
}

// pruneAndDie runs a prune that dies at its nth write or delete, either before that takes effect or after.
func (g *generated) pruneAndDie(keepLast, n int, isAfter bool) {
	ctx, kill := context.WithCancel(g.t.Context())
	defer kill()
	var calls atomic.Int64
	g.proxy.Set(On(Writes, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		call := calls.Add(1)
		switch {
		case call < int64(n):
			next.ServeHTTP(w, r)
			return
		case call == int64(n) && isAfter:
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		kill()
		Reset(w)
	}))
	defer g.proxy.Set(nil)
	services := g.hooked(func(string) error {
		if calls.Add(1) >= int64(n) {
			kill()
		}
		return ctx.Err()
	})
	_, _ = Prune(ctx, services, g.pruning(keepLast)) // it may end before its nth call
}

func TestPruneOnGeneratedHistories(t *testing.T) {
	t.Parallel()
	for seed := range *histories {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := &generated{random: rand.New(rand.NewPCG(uint64(seed), 0)), digests: map[string]string{}}
			isReal := Integration && seed == 0
			if isReal {
				g.pruneRig = rigOn(t, NewRegistry(t), func(string, *registry.Options) {})
			} else {
				g.pruneRig = newPruneRig(t, []Deleting{LikeDistribution, LikeDockerHub, LikeGHCR, LikeHarbor}[seed%4])
			}
			if seed%3 == 1 {
				g.useOCIStore()
			}
			for n := range 7 {
				g.add(n)
			}
			// GHCR refuses to delete a package's last tag.
			for _, repository := range []string{"ci/charts/demo", "second/charts/demo", "second/app"} {
				g.registry.Push(repository+":theirs", Shell("linux/amd64"))
			}
			keepLast := 1 + g.random.IntN(5)/4
			kept, gone := g.mustStay(keepLast)
			for range 3 {
				g.pruneAndDie(keepLast, 1+g.random.IntN(30), g.oneIn(2))
			}
			Check(t, g.prune(keepLast).Refusal())
			for _, release := range kept {
				g.checkWhole(release)
				if isReal {
					from := "docker://" + release.Components[0].Repository + ":" + release.Components[0].Tags[0]
					to := "dir:" + t.TempDir()
					Run(t, "skopeo", "copy", "--insecure-policy", "--all", "--src-tls-verify=false", from, to)
				}
			}
			for _, release := range gone {
				g.checkGone(release, kept...)
			}
			t.Logf("%d kept, %d deleted", len(kept), len(gone))
		})
	}
}
