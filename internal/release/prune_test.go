package release

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// rich returns a build with a chart, provenance and a second registry.
func (r *pruneRig) rich(n int) record.Spec {
	spec := r.withChart(r.build(n))
	spec.Attest.Provenance = true
	spec.ExtraRegistries = []string{r.proxy.Host + "/" + GitHubUser}
	return spec
}

func TestPruneLeavesJustWhatWasKeptOnEachService(t *testing.T) {
	t.Parallel()
	for _, rules := range []Deleting{LikeDistribution, LikeGHCR, LikeDockerHub, LikeHarbor, LikeQuay, LikeGitLab} {
		t.Run(string(rules), func(t *testing.T) {
			t.Parallel()
			r := newPruneRig(t, rules)
			old := r.release(r.rich(1))
			r.sign(manifestsOf(old)[0])
			kept := r.release(r.rich(2))
			r.sign(manifestsOf(kept)[0])

			report := r.prune(1)
			if rules == LikeQuay || rules == LikeGitLab { // they take the tags, and the manifests in their own time
				Equal(t, "before the garbage is collected", fates(report), "keep:marker unfinished")
				Contains(t, report.Refusal().Error(), old.Components[0].Pinned())
				Equal(t, "the version's tag", r.registry.Digest("ci/app:"+old.Version), "")
			}
			for round := 0; report.Refusal() != nil && round < 3; round++ {
				r.standIn.CollectGarbage()
				report = r.prune(1)
			}
			Check(t, report.Refusal())
			Equal(t, "the fates", fates(report), "keep:marker deleted")
			r.checkWhole(kept)
			r.checkGone(old, kept)
			r.checkNoEmptyFolderOf(old)
			Contains(t, strings.Join(r.everything(), "\n"), manifestsOf(kept)[0].Digest.Hex+".sig")
		})
	}
}

func TestPruneLeavesNoAttachmentAndNoTagInAnOCIStore(t *testing.T) {
	t.Parallel()
	for _, rules := range []Deleting{LikeDistribution, LikeGHCR} {
		r := newPruneRig(t, rules)
		r.useOCIStore()
		kept := r.release(r.rich(2))
		r.prune(1)
		before := r.everything()
		Lacks(t, strings.Join(before, "\n"), record.StagedDir)

		spec := r.rich(1)
		built := r.shard(spec)
		Check(t, shard.Save(t.Context(), r.store, built))
		old := Must(r.publish(r.services, built)).Release
		r.sign(manifestsOf(old)[0])
		old.Created = time.Unix(1, 0)
		Check(t, r.store.Put(t.Context(), old.RecordKey(), store.Record(old)))

		Equal(t, "the fates", fates(r.prune(1)), "keep:marker deleted")
		Equal(t, "what is left", strings.Join(r.everything(), "\n"), strings.Join(before, "\n"))
		r.checkWhole(kept)
	}
}

func TestPruneOnlyListsUnlessToldToDelete(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	r.useOCIStore()
	r.release(r.build(1))
	r.release(r.build(2))
	r.proxy.Set(nil)
	listing := r.pruning(1)
	listing.Delete = false
	Equal(t, "the fates", fates(Must(Prune(t.Context(), r.services, listing))), "keep:marker delete")
	Equal(t, "writes", len(r.proxy.Requests(Writes)), 0)
}

func TestATagInTheRegistryKeepsABuild(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	var all []*record.Release
	for n := range 6 {
		all = append(all, r.release(r.rich(n)))
	}
	r.tagByHand(all[0].Components[0].Subjects()[1], "on-a-child")
	r.tagByHand(all[1].InExtraRegistries()[0].Components[0].Subjects()[0], "in-the-other-registry")
	r.tagByHand(record.Subject{Repository: all[2].Artifacts[0].Repository, Digest: all[2].Artifacts[0].Digest}, "1.0.0")
	child := r.registry.Image("ci/app:"+all[3].Version, "linux/arm64")
	r.registry.Push("ci/app:combined", mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: child}))
	r.tagByHand(all[4].Components[0].Subjects()[0], "sha-"+all[4].Commit[:7])

	Equal(t, "the fates", fates(r.prune(1)), "keep:marker deleted keep:tag keep:tag keep:tag keep:tag")
	for _, release := range all[:4] {
		r.checkWhole(release)
	}
	r.checkGone(all[4])
}

func TestPruneKeepsWhatItCannotSeeTheTagsOf(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	old := r.release(r.build(1))
	r.release(r.build(2))
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		r.proxy.Set(Refuse("/tags/list", status, "DENIED"))
		report := r.prune(1)
		Equal(t, "the fates", fates(report), "keep:marker keep:unread")
		Equal(t, "a refusal", exitcode.IsRefusal(report.Refusal()), true)
	}
	r.checkWhole(old)
}

func TestARefusedPruneKeepsTheRecordAndTheImagesWhole(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	old := r.release(r.build(1))
	r.release(r.build(2))
	r.proxy.Set(Refuse("^DELETE .*/("+old.Components[0].Digest.String()+"|"+old.Version+")", 403, "DENIED"))
	report := r.prune(1)
	Equal(t, "the fates", fates(report), "keep:marker unfinished")
	Contains(t, report.Refusal().Error(), old.Components[0].Pinned(), "403")
	Must(r.registry.Image("ci/app:"+old.Version, "linux/arm64").RawConfigFile())

	r.proxy.Set(nil)
	Equal(t, "the fates under a looser rule", fates(r.prune(5)), "keep:marker deleted")
	r.checkGone(old)
}

func TestProfilesShareImagesUntilTheLastHasGone(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	full := r.release(r.build(1))
	fast := r.release(asProfile(r.build(1)))
	Equal(t, "the shared image", fast.Components[0].Images[0].Digest, full.Components[0].Images[0].Digest)
	r.release(r.build(2))

	Equal(t, "the fates", fates(r.prune(1)), "keep:marker keep:keepLast deleted")
	r.checkWhole(fast)
	r.checkGone(full, fast)

	r.release(asProfile(r.build(2)))
	r.prune(1)
	r.checkGone(fast)
	r.checkNoEmptyFolderOf(fast)
}

func TestPruneDeletesOnlyItsOwnFilesAndOldLeftovers(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	old := r.release(r.build(1))
	kept := r.release(r.build(2))
	Check(t, shard.Save(t.Context(), r.store, r.shard(r.build(3))))
	theirs := Files{old.Version + "/junit.xml": "<a b/>", "logs/shards/0.json": "{ }"}
	Write(t, r.location, theirs)
	old.Files = append(old.Files, record.File{Name: "../" + kept.RecordKey()})
	Check(t, r.store.Put(t.Context(), old.RecordKey(), store.Record(old)))
	old.Files = old.Files[:1]

	today := r.pruning(5)
	today.Now = time.Now()
	Equal(t, "leftovers on the same day", len(Must(Prune(t.Context(), r.services, today)).Leftovers), 0)
	Equal(t, "leftovers later", len(r.prune(1).Leftovers), 2)
	Lacks(t, strings.Join(r.everything(), "\n"), r.build(3).Version)
	r.checkWhole(kept)
	for name := range theirs {
		Must(os.Stat(filepath.Join(r.location, name)))
	}
}

func TestAGitTagOnceSeenIsNeverForgotten(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	spec := r.build(1)
	for _, seen := range []record.GitTagged{record.GitTagNo, record.GitTagYes, record.GitTagNo} {
		spec.GitTagged = seen
		first := &spec.Components[0]
		first.Tags = append(first.Tags, spec.Version+"-"+fmt.Sprint(len(first.Tags)))
		r.release(spec)
	}
	second := r.build(2)
	r.release(second)
	second.GitTagged = record.GitTagYes
	r.release(second)
	r.release(r.build(3))
	Equal(t, "the fates", fates(r.prune(1)), "keep:marker keep:gitTag keep:gitTag")
}

func TestPruneMakesRequestsInProportionToTheReleases(t *testing.T) {
	t.Parallel()
	var requests []int
	for _, n := range []int{2, 4, 8} {
		r := newPruneRig(t, LikeDistribution)
		for i := range n {
			r.release(r.build(i))
		}
		r.proxy.Set(nil)
		r.prune(1)
		requests = append(requests, len(r.proxy.Requests("/manifests/|/tags/")))
	}
	Equal(t, "requests for four more", requests[2]-requests[1], 2*(requests[1]-requests[0]))
}

func TestDeleteContentKeepsTheRecordAndWhatIsNamed(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	spec := r.rich(1)
	spec.Templates.Charts[0].Tags = []string{"0.3.0"}
	bad := r.release(spec)
	fast := r.release(asProfile(r.build(1)))
	remove := func() string {
		inventory := Must(history.Scan(t.Context(), r.store, nil))
		i := slices.IndexFunc(inventory.Releases, func(s history.Stored) bool { return s.Key == bad.RecordKey() })
		stays := Must(deleteContent(t.Context(), r.services, r.store, inventory, inventory.Releases[i]))
		return strings.Join(stays, "\n")
	}
	Contains(t, remove(), "the marker latest.txt names it", "ci/app:latest names it")
	r.checkWhole(bad)

	r.release(r.rich(2))
	Equal(t, "what stays", remove(), "")
	Equal(t, "what stays of a second run", remove(), "")
	r.checkWhole(fast)
	Equal(t, "the chart", r.registry.Digest("ci/charts/demo:0.3.0"), "")
	Check(t, os.Remove(filepath.Join(r.location, bad.RecordKey())))
	r.checkGone(bad, fast)
}
