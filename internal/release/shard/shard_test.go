package shard_test

import (
	"fmt"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/dist"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var hashA, hashB = v1.Hash{Algorithm: "sha256", Hex: Sum("a")}, v1.Hash{Algorithm: "sha256", Hex: Sum("b")}

// of returns the shard of one architecture.
func of(arch string, edits ...func(*record.Shard)) *record.Shard {
	s := &record.Shard{
		Schema: record.ShardSchema,
		Spec:   fixture.Spec("v1"),
		RunID:  "now",
		Go:     record.Toolchain{Version: "go1.26.1"},
		Bases:  map[string]v1.Hash{"base": hashA},
	}
	for _, component := range []string{"app", "api"} {
		target := record.Target{Component: component, Platform: fixture.Linux(arch)}
		s.Targets = append(s.Targets, target)
		img := &record.Image{Platform: target.Platform, Digest: hashA}
		s.Built = append(s.Built, record.Built{Target: target, Image: img})
	}
	for _, edit := range edits {
		edit(s)
	}
	return s
}

func failed(s *record.Shard) {
	s.Failed = true
	s.Built = nil
}

func earlier(s *record.Shard)     { s.RunID = "before" }
func otherCommit(s *record.Shard) { s.Spec.Commit = "decade" }
func otherGo(s *record.Shard)     { s.Go.Version = "go1.26.2" }

func TestMissingTargetsMayBeInTheStore(t *testing.T) {
	const hint = `if other jobs pushed their shards to s3://ci, run "viaduct publish --wait 30m"`
	s := of("amd64")
	s.Spec.Store = "s3://ci"
	_, err := shard.Join(s.Spec, []*record.Shard{s})
	Equal(t, "a local shard", err.Error(), "2 of 4 targets are missing: app linux/arm64, api linux/arm64")

	s.Pushed = true
	_, err = shard.Join(s.Spec, []*record.Shard{s})
	Contains(t, fmt.Sprint(err), hint)
}

func TestJoinRefusesStrangers(t *testing.T) {
	for says, edit := range map[string]func(*record.Shard){
		`its commit is "decade", not "c0ffee"`:      otherCommit,
		`its Go version is "go1.26.2"`:              otherGo,
		"2 of 4 targets are missing: app linux/arm": failed,
		`its working tree is "dirty (1234567)"`:     func(s *record.Shard) { s.Spec.Edits = "123456789" },
		`its version is "v2"`:                       func(s *record.Shard) { s.Spec.Version = "v2" },
		`its profile is "fast"`:                     func(s *record.Shard) { s.Spec.Profile = "fast" },
		`its config is "other"`:                     func(s *record.Shard) { s.Spec.Config = "other" },
		`its GOFLAGS is "-race"`:                    func(s *record.Shard) { s.Go.Flags = "-race" },
		`its GOEXPERIMENT is "x"`:                   func(s *record.Shard) { s.Go.Experiment = "x" },
		`its GOFIPS140 is "latest"`:                 func(s *record.Shard) { s.Go.FIPS140 = "latest" },
		"its digest of the base base":               func(s *record.Shard) { s.Bases["base"] = hashB },
		"expanded differently":                      func(s *record.Shard) { s.Spec.Markers = nil },
		"two shards built app linux/amd64": func(s *record.Shard) {
			s.Built = append(s.Built, record.Built{Target: of("amd64").Targets[0], Image: &record.Image{Digest: hashB}})
		},
	} {
		_, err := shard.Join(fixture.Spec("v1"), []*record.Shard{of("amd64"), of("arm64", edit)})
		Contains(t, fmt.Sprint(err), says)
		Equal(t, says+" is a refusal", exitcode.IsRefusal(err), true)
	}
}

func TestJoin(t *testing.T) {
	compilesNothing := func(s *record.Shard) { s.Go = record.Toolchain{} }
	ownBase := func(s *record.Shard) { s.Bases["other"] = hashB }
	shards := []*record.Shard{
		of("arm64", failed, otherGo),
		of("amd64", compilesNothing),
		of("arm64", ownBase),
		of("arm64"),
	}
	joined := Must(shard.Join(fixture.Spec("v1"), shards))
	Equal(t, "targets", len(joined.Built), 4)
	Equal(t, "Go", joined.Go.Version, "go1.26.1")
	Equal(t, "bases", len(joined.Bases), 2)
}

func TestSelect(t *testing.T) {
	for _, c := range []struct {
		arm64 *record.Shard
		runID string
		want  string
	}{
		{of("arm64"), "now", "2 taken; ; <nil>"},
		{of("arm64", earlier), "now", "2 taken; ; <nil>"},
		{of("arm64", failed), "now", "failed in this attempt (now)"},
		{of("arm64", failed), "", "1 taken; the shard of app linux/arm64, api linux/arm64 failed when it last ran"},
		{of("arm64", failed, earlier), "now", "failed when it last ran; <nil>"},
		{of("arm64", otherCommit), "now", "0 taken; ; the shard of app linux/arm64, api linux/arm64 does not belong"},
		{of("arm64", otherCommit, earlier), "now", "1 taken; from another attempt"},
		{of("arm64", otherGo, earlier), "now", `its Go version is "go1.26.2", not "go1.26.1"; <nil>`},
	} {
		want := record.Source{Version: "v1", Commit: "c0ffee"}
		taken, setAside, err := shard.Select([]*record.Shard{c.arm64, of("amd64")}, want, c.runID)
		Contains(t, fmt.Sprintf("%d taken; %s; %v", len(taken), setAside, err), c.want)
	}
}

func TestAShardThatRunsAgainReplacesItself(t *testing.T) {
	s := store.NewFolder(t.TempDir(), nil)
	for _, built := range []*record.Shard{of("amd64"), of("arm64", failed), of("arm64")} {
		Check(t, shard.Save(t.Context(), s, built))
	}
	found := Must(shard.List(t.Context(), s, record.Source{Version: "v1"}))
	Equal(t, "shards", len(found), 2)
	Equal(t, "missing targets", len(shard.Missing(fixture.Spec("v1"), found)), 0)
}

func TestSpecFor(t *testing.T) {
	nowhere := func(s *record.Shard) {
		s.Spec.Registry = ""
		s.Spec.StoreUnknown = true
	}
	for _, c := range []struct {
		shards []*record.Shard
		wanted shard.Wanted
		want   string
	}{
		{[]*record.Shard{of("amd64")}, shard.Wanted{}, "example.test/ci  <nil>"},
		{[]*record.Shard{of("amd64"), of("arm64", nowhere)}, shard.Wanted{Registry: "r", Store: "s"}, "r s <nil>"},
		{[]*record.Shard{of("amd64"), of("arm64", nowhere)}, shard.Wanted{}, `its registry is ""`},
		{[]*record.Shard{of("amd64", nowhere)}, shard.Wanted{Store: "s"}, "pass --registry"},
		{[]*record.Shard{of("amd64", nowhere)}, shard.Wanted{Registry: "r"}, "pass --store"},
		{[]*record.Shard{of("amd64")}, shard.Wanted{Version: "v2"}, `its version is "v1", not "v2"`},
		{[]*record.Shard{of("amd64")}, shard.Wanted{Profile: "fast"}, `its profile is "", not "fast"`},
	} {
		spec, err := shard.Set{Shards: c.shards}.SpecFor(c.wanted)
		Contains(t, fmt.Sprintf("%s %s %v", spec.Registry, spec.Store, err), c.want)
	}
}

func TestGatherFromAFolderOfFolders(t *testing.T) {
	downloads, spec := t.TempDir(), fixture.Spec("v1")
	_, err := shard.ReadFolders(t.Context(), []string{downloads})
	Contains(t, fmt.Sprint(err), "holds no shard.json")

	out := Must(dist.Open(t.Context(), filepath.Join(downloads, "dist-all"), nil))
	defer out.Close()
	built := fixture.Shard(t, out.Site(), spec, "content")
	Check(t, out.Store.Put(t.Context(), owned.ShardKey, store.Record(built)))

	to := fixture.Site(t)
	set := Must(shard.ReadFolders(t.Context(), []string{downloads}))
	Check(t, set.Gather(t.Context(), spec, to, shard.Clients{Cache: fixture.Cache(t)}))
	for _, b := range built.Built {
		repo := Must(to.Images(spec.Repository(b.Component)))
		Equal(t, b.String(), Must(repo.Digest(t.Context(), b.Image.Digest.String())), b.Image.Digest)
	}
	Equal(t, "the file", string(Must(to.Files(spec.Source).Read(t.Context(), built.Built[0].Files[0]))), "content")
}

func TestTheSpecIsThatOfTheShardsThatAreJoined(t *testing.T) {
	older := func(s *record.Shard) { s.Spec = fixture.Spec("v0") }
	mixed := shard.Set{Shards: []*record.Shard{of("amd64", failed, older), of("amd64"), of("arm64")}}
	_, err := mixed.SpecFor(shard.Wanted{})
	Contains(t, fmt.Sprint(err), `its version is "v0", not "v1"`)
	Equal(t, "a refusal", exitcode.IsRefusal(err), true)

	_, err = shard.Join(fixture.Spec("v0"), []*record.Shard{of("amd64"), of("arm64")})
	Contains(t, fmt.Sprint(err), `its version is "v1", not "v0"`)

	untagged := func(s *record.Shard) { s.Spec.Components[0].Tags = nil }
	set := shard.Set{Shards: []*record.Shard{of("amd64", failed, untagged), of("amd64"), of("arm64")}}
	Equal(t, "tags", fmt.Sprint(Must(set.SpecFor(shard.Wanted{})).Components[0].Tags), "[v1 latest]")
}

func TestBranchesAreJoined(t *testing.T) {
	knowing := func(isOn map[string]bool) func(*record.Shard) {
		return func(s *record.Shard) {
			s.Spec.Markers[0].Branch = "main"
			s.Spec.IsOn = isOn
		}
	}
	on, off, unsure := knowing(map[string]bool{"main": true}), knowing(map[string]bool{"main": false}), knowing(nil)
	for want, shards := range map[string][]*record.Shard{
		"1 markers":           {of("amd64", off), of("arm64", on), of("arm64", unsure)},
		"0 markers <nil>":     {of("amd64", unsure), of("arm64", off)},
		"no shard could tell": {of("amd64", unsure), of("arm64", unsure)},
	} {
		spec, err := shard.Set{Shards: shards}.SpecFor(shard.Wanted{})
		Contains(t, fmt.Sprint(len(spec.OnItsBranches().Markers), " markers ", err), want)
		Must(shard.Join(spec, shards))
	}
}

func TestShardsAgreeOnVariablesAndOnBeingPreviews(t *testing.T) {
	expecting := func(symbol, hash string) func(*record.Shard) {
		return func(s *record.Shard) {
			hashes := map[string]string{symbol: hash}
			s.Variables = map[string]map[string]string{"app linux/amd64": hashes, "app linux/arm64": hashes}
		}
	}
	older := func(*record.Shard) {}
	join := func(edit func(*record.Shard)) string {
		shards := []*record.Shard{of("amd64", expecting("main.v", "1")), of("arm64", edit)}
		_, err := shard.Join(fixture.Spec("v1"), shards)
		return fmt.Sprint(err)
	}
	Equal(t, "equal values", join(expecting("main.v", "1")), "<nil>")
	Equal(t, "a shard that does not tell", join(older), "<nil>")
	Contains(t, join(expecting("main.v", "2")), "app linux/arm64 has another value for -X main.v")
	withoutAny := func(s *record.Shard) { s.Variables = map[string]map[string]string{"app linux/arm64": {}} }
	Contains(t, join(withoutAny), "-X main.v")
	Contains(t, join(func(s *record.Shard) { s.Spec.Preview = true }), "it is a preview")
}

func TestOneDirtyShardMakesTheReleaseDirty(t *testing.T) {
	dirty := func(s *record.Shard) {
		s.Spec.Dirty = true
		s.Spec.Uncommitted = []string{"arm64.go: not committed"}
	}
	allowed := func(s *record.Shard) { s.Spec.AllowDirty = true }
	refusal := func(want shard.Wanted, shards ...*record.Shard) string {
		spec := Must(shard.Set{Shards: shards}.SpecFor(want))
		Equal(t, "it is dirty", spec.IsDirty(), true)
		return fmt.Sprint(spec.Refusal())
	}
	Contains(t, refusal(shard.Wanted{}, of("amd64", allowed), of("arm64", dirty)), "arm64.go")
	Equal(t, "its job allows it", refusal(shard.Wanted{}, of("amd64"), of("arm64", dirty, allowed)), "<nil>")
	Equal(t, "publish allows it", refusal(shard.Wanted{AllowDirty: true}, of("amd64"), of("arm64", dirty)), "<nil>")
}

func ofPullRequest(s *record.Shard) {
	s.Spec.PullRequest = true
	s.Spec.Preview = true
}

func TestAStoreKeepsAPullRequestsShardsApart(t *testing.T) {
	s, want := store.NewFolder(t.TempDir(), nil), record.Source{Version: "v1"}
	selected := func(runID string) (isPreview []bool) {
		taken, _, err := shard.Select(Must(shard.List(t.Context(), s, want)), want, runID)
		Check(t, err)
		for _, each := range taken {
			isPreview = append(isPreview, each.Spec.IsPreview())
		}
		return isPreview
	}
	Check(t, shard.Save(t.Context(), s, of("amd64", ofPullRequest, earlier)))
	Equal(t, "for another attempt", fmt.Sprint(selected("now")), "[]")
	Equal(t, "for an unknown attempt", fmt.Sprint(selected("")), "[]")
	Equal(t, "for its own", fmt.Sprint(selected("before")), "[true]")

	Check(t, shard.Save(t.Context(), s, of("amd64")))
	Check(t, shard.Save(t.Context(), s, of("amd64", ofPullRequest, earlier)))
	Equal(t, "beside a release's", fmt.Sprint(selected("now")), "[false]")
}

func TestWhatAnyShardKnowsReachesTheSpec(t *testing.T) {
	knowing := func(s *record.Shard) {
		s.Spec.OffDefault = "main"
		s.Spec.Generation = 7
	}
	dirty := func(s *record.Shard) { s.Spec.Dirty = true }
	set := shard.Set{Shards: []*record.Shard{of("amd64"), of("arm64", failed, dirty), of("arm64", knowing)}}
	spec := Must(set.SpecFor(shard.Wanted{}))
	Equal(t, "the branch that it is off", spec.OffDefault, "main")
	Equal(t, "its generation", spec.Generation, 7)
	Equal(t, "a failed shard makes it dirty", spec.IsDirty(), false)
	Equal(t, "it is a preview", spec.IsPreview(), false)
	Equal(t, "in a pull request", Must(set.SpecFor(shard.Wanted{PullRequest: true})).IsPreview(), true)
}

func TestEitherShardMayTellOfAnotherVariable(t *testing.T) {
	amd64, arm64 := of("amd64"), of("arm64")
	amd64.Variables = map[string]map[string]string{"app linux/amd64": {"main.v": "1"}}
	arm64.Variables = map[string]map[string]string{"app linux/amd64": {"main.v": "2"}}
	for _, shards := range [][]*record.Shard{{amd64, arm64}, {arm64, amd64}} {
		_, err := shard.Join(fixture.Spec("v1"), shards)
		Contains(t, fmt.Sprint(err), "app linux/amd64 has another value for -X main.v")
	}
}
