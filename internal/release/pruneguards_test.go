package release

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/random"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/store"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// withOldBuild returns a rig with two builds, and the one that keepLast 1 lets go.
func withOldBuild(t *testing.T) (*pruneRig, *record.Release) {
	r := newPruneRig(t, LikeDistribution)
	old := r.release(r.build(1))
	r.release(r.build(2))
	return r, old
}

func (r *pruneRig) rewrite(release *record.Release) {
	Check(r.t, r.store.Put(r.t.Context(), release.RecordKey(), store.Record(release)))
}

func TestPruneLeavesAReleaseThatIsUnmarkedAfterTheSecondLook(t *testing.T) {
	t.Parallel()
	r, old := withOldBuild(t)
	var looks atomic.Int64
	r.proxy.Set(On("/tags/list", func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if looks.Add(1) == 2 {
			r.rewrite(old)
		}
		next.ServeHTTP(w, request)
	}))
	r.prune(1)
	r.checkWhole(old)
}

func TestPruneLeavesARecordThatIsWrittenWhileItDeletes(t *testing.T) {
	t.Parallel()
	r, old := withOldBuild(t)
	rewriteAtTheFile := func(key string) error {
		if key == old.FileKey(old.Files[0]) {
			r.rewrite(old)
		}
		return nil
	}
	Must(Prune(t.Context(), r.hooked(rewriteAtTheFile), r.pruning(1)))
	Contains(t, strings.Join(r.everything(), "\n"), old.RecordKey())
}

func TestAPartlyDeletedReleaseIsNotUnmarked(t *testing.T) {
	t.Parallel()
	r, old := withOldBuild(t)
	stored := func() history.Stored { return Must(r.history("").Stored(t.Context(), old.Version)) }
	Check(t, publish.MarkPruning(t.Context(), r.store, stored()))
	Check(t, r.store.Delete(t.Context(), old.FileKey(old.Files[0])))
	Write(t, r.location, Files{"green.txt": old.Version})
	Contains(t, fmt.Sprint(r.prune(1).Refusal()), "part of it is deleted already")
	Equal(t, "the state", stored().State, record.StatePruning)
}

// staleStore lists all but one key.
type staleStore struct {
	store.Store
	unlisted string
}

func (s staleStore) Walk(ctx context.Context, folder string) ([]string, error) {
	keys, err := s.Store.Walk(ctx, folder)
	return slices.DeleteFunc(keys, func(key string) bool { return key == s.unlisted }), err
}

func TestAMarkerThatTheListingLacksKeepsABuild(t *testing.T) {
	t.Parallel()
	r, old := withOldBuild(t)
	Check(t, SetMarker(t.Context(), r.services, r.history(""), record.Marker{Name: "green.txt"}, old.Version, false))
	s := r.newRun()
	s.OpenStore = func(context.Context, string, store.Use) (store.Store, error) {
		return staleStore{Store: r.store, unlisted: "green.txt"}, nil
	}
	Equal(t, "the fates", fates(Must(Prune(t.Context(), s, r.pruning(1)))), "keep:marker keep:marker")
}

func TestARefusedProfileKeepsTheImagesThatItShares(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	r.release(r.build(1))
	fast := r.release(asProfile(r.build(1)))
	r.release(r.build(2))
	r.release(asProfile(r.build(2)))
	app := fast.Components[0]
	r.proxy.Set(Refuse("^DELETE .*/("+app.Digest.String()+"|"+app.Tags[0]+")", http.StatusForbidden, "DENIED"))
	Equal(t, "the fates", fates(r.prune(1)), "keep:marker keep:marker unfinished deleted")
	shared := app.Images[0].Digest.String()
	Equal(t, "the shared image", r.registry.Digest("ci/app@"+shared), shared)
}

func TestAKeptProfileKeepsItsChartItsFilesAndItsClaims(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	full := r.release(r.withChart(r.build(1)))
	spec := r.withChart(asProfile(r.build(1)))
	spec.Components[0].Tags = append(spec.Components[0].Tags, "edge")
	fast := r.release(spec)
	r.release(r.build(2))
	full.Files = append(full.Files, record.File{Name: strings.TrimPrefix(fast.RecordKey(), full.Version+"/")})
	r.rewrite(full)

	Equal(t, "the fates", fates(r.prune(1)), "keep:marker keep:keepLast deleted")
	r.checkWhole(fast)
	chart := fast.Artifacts[0]
	Equal(t, "the chart", r.registry.Digest("ci/charts/demo:"+chart.Tags[0]), chart.Digest.String())
	Contains(t, fmt.Sprint(Must(r.store.Walk(t.Context(), record.ClaimsDir))), fast.Version)
}

func TestPruneLeavesWhatOnlyPassesForAnAttachment(t *testing.T) {
	t.Parallel()
	r, old := withOldBuild(t)
	subject := old.Components[0].Digest
	tagged, listed := Must(random.Image(8, 1)), Shell("linux/riscv64")
	r.registry.Push("ci/app:theirs", tagged)
	r.registry.Push("ci/app:"+registry.SignatureTag(subject), tagged)
	r.registry.Push("ci/app:sha256-"+subject.Hex, Index(listed))

	Equal(t, "the fates", fates(r.prune(1)), "keep:marker deleted")
	r.checkGone(old)
	Equal(t, "their tag", r.registry.Digest("ci/app:theirs"), Must(tagged.Digest()).String())
	digest := Must(listed.Digest()).String()
	Equal(t, "the image that is no referrer", r.registry.Digest("ci/app@"+digest), digest)
}
