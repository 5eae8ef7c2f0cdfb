package gate_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/assemble"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// rig is a release that is in place, and about to be put through the gate.
type rig struct {
	t         *testing.T
	at        staging.Site
	candidate gate.Candidate
	host      gate.Host
	out       *store.Folder
}

func newRig(t *testing.T, at staging.Site, spec record.Spec) *rig {
	joined := Must(shard.Join(spec, []*record.Shard{fixture.Shard(t, at, spec, "content")}))
	return &rig{
		t:         t,
		at:        at,
		candidate: gate.Candidate{Spec: spec, Release: Must(assemble.Release(t.Context(), at, spec, joined))},
		host:      gate.Host{Dir: t.TempDir(), Environ: Environ(t), Registry: fixture.Client(t)},
		out:       store.NewFolder(t.TempDir(), nil),
	}
}

func (r *rig) pass() (gate.Passed, error) {
	return gate.Pass(r.t.Context(), r.at, r.candidate, r.host, r.out)
}

func (r *rig) app() *record.Component { return &r.candidate.Release.Components[0] }

// lose deletes a blob of app's repository, as a clean-up job would.
func (r *rig) lose(digest v1.Hash) {
	layout := strings.TrimPrefix(Must(r.at.Images(r.app().Repository)).String(), "oci:")
	Check(r.t, os.Remove(filepath.Join(layout, "blobs", "sha256", digest.Hex)))
}

func (r *rig) overwrite(key, content string) {
	Check(r.t, r.at.Store.Put(r.t.Context(), key, store.Document(store.Text, []byte(content))))
}

func TestWhatIsNotWholeDoesNotPass(t *testing.T) {
	for says, damage := range map[string]func(*rig){
		"app has no image for linux/arm64":  func(r *rig) { r.app().Images = r.app().Images[:1] },
		"app has no file tool":              func(r *rig) { r.candidate.Release.Files = nil },
		"app has no smoke test result":      func(r *rig) { r.candidate.Spec.Components[0].Targets[0].Smoke = true },
		"app: its index sha256":             func(r *rig) { r.lose(r.app().Digest) },
		"app for linux/arm64: its manifest": func(r *rig) { r.lose(r.app().Images[1].Digest) },
		"the file v1/tool is missing":       func(r *rig) { r.overwrite("v1/.staged/"+Sum("content"), "damaged") },
		"in example.test/ci/own, its manifest": func(r *rig) {
			r.app().Images[0].ArchTags = []record.Name{{Repository: "example.test/ci/own"}}
		},
		"its index does not list": func(r *rig) {
			r.app().Images = append(r.app().Images, r.app().Images[0])
		},
		"the chart app is missing": func(r *rig) {
			chart := record.Artifact{Name: "app", Kind: "chart", Repository: "charts/app", Digest: r.app().Digest}
			r.candidate.Release.Artifacts = []record.Artifact{chart}
		},
	} {
		r := newRig(t, fixture.Site(t), fixture.Spec("v1"))
		Must(r.pass())
		damage(r)
		passed, err := r.pass()
		Contains(t, fmt.Sprint(err), says)
		Equal(t, says+": a mismatch", verify.IsMismatch(err), true)
		Equal(t, says+": it has passed", passed.Valid(), false)
	}
}

func TestPassedCannotBeChanged(t *testing.T) {
	r := newRig(t, fixture.Site(t), fixture.Spec("v1"))
	passed, digest := Must(r.pass()), r.app().Digest
	snapshot := func() string {
		staged := string(Must(json.Marshal(passed.Staged())))
		return string(record.Encode(passed.Release())) + staged + string(Must(passed.Manifest(digest)).Raw)
	}
	before := snapshot()

	for _, release := range []*record.Release{r.candidate.Release, passed.Release()} {
		release.Complete = true
		release.Components[0].Tags[0] = "other"
		release.Files[1].Program.Path = "other"
	}
	for _, f := range passed.Staged() {
		if f.Program != nil {
			f.Program.Path = "other"
		}
	}
	passed.Staged()[0].Name = "other"
	Must(passed.Manifest(digest)).Raw[0] = 'x'
	Equal(t, "what has passed", snapshot(), before)

	_, err := passed.Manifest(v1.Hash{Algorithm: "sha256", Hex: Sum("other")})
	Contains(t, fmt.Sprint(err), "has not been read back")
}

func TestStoredReleases(t *testing.T) {
	r := newRig(t, fixture.Site(t), fixture.Spec("v1"))
	release := r.candidate.Release
	check := func(released, present string) {
		t.Helper()
		_, err := gate.Released(t.Context(), r.at, release)
		Contains(t, fmt.Sprint(err), released)
		err = cmp.Or(gate.CheckComplete(release), gate.Holds(t.Context(), r.at, release, gate.BySize))
		Contains(t, fmt.Sprint(err), present)
	}
	check("not complete", "not complete")
	release.Complete = true
	check("is missing", "is missing") // staged is not released
	for _, f := range release.Files {
		Check(t, r.at.Store.Copy(t.Context(), release.StagedKey(f), release.FileKey(f)))
	}
	check("is not the one in", "<nil>") // the caller's word is not enough
	r.overwrite("v1/release.json", string(record.Encode(release)))
	check("<nil>", "<nil>")
	r.overwrite("v1/tool", "CONTENT")
	check("or damaged", "<nil>")
	r.overwrite("v1/tool", "cut")
	check("or damaged", "or damaged")
}

func TestACopyMustHaveTheSameContent(t *testing.T) {
	r := newRig(t, fixture.Site(t), fixture.Spec("v1"))
	original := Must(r.pass())
	empty := staging.Site{Images: fixture.Site(t).Images, Pushed: true}
	_, err := gate.Copied(t.Context(), empty, original, r.candidate, r.host)
	Contains(t, fmt.Sprint(err), "is missing")
	r.candidate.Release.Components = r.candidate.Release.Components[:1]
	_, err = gate.Copied(t.Context(), staging.Site{Images: r.at.Images, Pushed: true}, original, r.candidate, r.host)
	Contains(t, fmt.Sprint(err), "the copy differs in api")
}

func TestOrderOfTheGates(t *testing.T) {
	conflict := errors.New("conflict")
	for _, c := range []struct {
		command string
		pushed  bool
		want    string
	}{
		{`test -s "$VIADUCT_RECORD" -a "$VIADUCT_VERSION" = v1`, true, "conflict"}, // which only signing asks about
		{"exit 7", true, "the gate sh failed: exit status 7"},
		{"exit 7", false, "<nil>"},
	} {
		at, spec := fixture.Site(t), fixture.Spec("v1")
		at.Pushed = c.pushed
		spec.Gates = []record.Gate{{Run: []string{"sh", "-c", c.command}, Timeout: time.Minute}}
		spec.Attest.Sign = &record.Sign{}
		if !c.pushed {
			spec = spec.Local()
		}
		r := newRig(t, at, spec)
		r.candidate.Conflicts = func(context.Context, *record.Release) error { return conflict }
		_, err := r.pass()
		Equal(t, c.command, fmt.Sprint(err), c.want)
	}
}

func TestAttestations(t *testing.T) {
	spec := fixture.Spec("v1")
	spec.Registry = MemoryRegistry(t).Host
	spec.Attest = record.Attest{SBOM: true, Provenance: true}
	r := newRig(t, staging.InRegistry(fixture.Client(t), store.NewFolder(t.TempDir(), nil)), spec)
	passed := Must(r.pass())

	Equal(t, "documents", len(passed.Documents()), 4+2)
	Equal(t, "copies of them", len(Must(r.out.List(t.Context(), owned.DocumentsDir))), 4+2)
	for _, subject := range r.app().Subjects() {
		repo := Must(r.at.Images(subject.Repository))
		Equal(t, "attachments", len(Must(repo.Referrers(t.Context(), subject.Digest))), 1)
	}
	sbom, ok := passed.Release().File("tool.cdx.json")
	Equal(t, "the binary's SBOM is in the record", ok && sbom.Attestation, true)
	Equal(t, "staged files", len(passed.Staged()), len(r.candidate.Release.Files)+2)
	statement, _ := passed.Release().File("provenance.intoto.json")
	Contains(t, string(Must(r.at.Files(spec.Source).Read(t.Context(), statement))), `"name": "tool"`, Sum("content"))
}

func TestPreflightFindsMissingPrograms(t *testing.T) {
	t.Setenv("PATH", "")
	spec := record.Spec{Attest: record.Attest{Sign: &record.Sign{}}, Gates: []record.Gate{{Run: []string{"make scan"}}}}
	err := gate.Preflight(t.Context(), spec, gate.Host{})
	Contains(t, fmt.Sprint(err), "needs cosign", "the gate make scan cannot run", "no shell reads")
}
