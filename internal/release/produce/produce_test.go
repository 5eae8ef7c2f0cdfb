package produce

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/bases"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// prepared returns the work of a project with one tiny program, for this machine.
func prepared(t *testing.T, component string, reuse Reuse) (*Work, error) {
	dir, environ := t.TempDir(), Environ(t)
	Write(t, dir, Files{
		"go.mod":          "module example.com/app\n\ngo 1.24\n",
		"cmd/app/main.go": "package main\n\nfunc main() {}\n",
		"build.yaml":      "platforms: linux/" + runtime.GOARCH + "\ncomponents:\n- " + component,
	})
	plan := Must(Must(config.Open(t.Context(), config.Options{File: dir, Environ: environ})).Plan(t.Context()))
	c := fixture.Cache(t)
	inspector := verify.NewInspector(c, 0)
	set := bases.NewSet(t.Context(), bases.Options{Registry: fixture.Client(t), Cache: c, Inspector: inspector})
	Check(t, set.Choose(t.Context(), plan.Targets, bases.Pins{}))
	options := Options{Cache: c, Inspector: inspector, Bases: set, Environ: environ, Reuse: reuse}
	work, err := Prepare(t.Context(), plan, options)
	if err == nil {
		t.Cleanup(work.Close)
	}
	return work, err
}

const app = "{name: app, outputs: [image, binary], image: {base: scratch}, go: {ldflags: -s -w}}"

// recordOf lists what was produced, as the record of an earlier run would.
func recordOf(out Produced, repository string) *record.Release {
	built := out.Built[0]
	c := record.Component{Name: "app", Repository: repository, Images: []record.Image{*built.Image}}
	return &record.Release{Source: record.Source{Version: "dev"}, Components: []record.Component{c}, Files: built.Files}
}

func TestATrustedImageIsPushedOnlyByRepair(t *testing.T) {
	first := Must(Must(prepared(t, app, nil)).Run(t.Context(), fixture.Site(t), Earlier{}))
	Equal(t, "a first run trusts", first.Trusting(), false)

	emptied := fixture.Site(t)
	repo, digest := Must(emptied.Images("app")), first.Built[0].Image.Digest
	work := Must(prepared(t, app, nil))
	Equal(t, "it compiles", work.Compiles(), true)
	again := Must(work.Run(t.Context(), emptied, Earlier{Trust: recordOf(first, repo.String())}))
	Equal(t, "a rerun trusts", again.Trusting(), true)
	Equal(t, "before the repair", Must(registry.DigestOrZero(t.Context(), repo, digest.String())), v1.Hash{})
	Check(t, work.Repair(t.Context(), again))
	Equal(t, "after it", Must(registry.DigestOrZero(t.Context(), repo, digest.String())), digest)
}

func TestReuse(t *testing.T) {
	at := fixture.Site(t)
	first := Must(Must(prepared(t, app, nil)).Run(t.Context(), at, Earlier{}))
	release := recordOf(first, "app")
	for _, c := range []struct {
		from staging.Site
		want builder.State
	}{
		{at, builder.Reused},
		{fixture.Site(t), builder.ToBuild}, // all has been deleted
	} {
		work := Must(prepared(t, app, ReuseFrom(c.from, release, fixture.Cache(t))))
		Equal(t, "state", work.Status(0).State, c.want)
		again := Must(work.Run(t.Context(), fixture.Site(t), Earlier{}))
		Equal(t, "digest", again.Built[0].Image.Digest, first.Built[0].Image.Digest)
	}
}

func TestABadPackageHasItsPlace(t *testing.T) {
	_, err := prepared(t, "{name: app, go: {main: example.com/app/none}}", nil)
	Equal(t, "a mistake in the file", errors.As(err, new(*config.Error)), true)
	Contains(t, fmt.Sprint(err), "build.yaml:3:26: app:")
}

func TestAnImageThatWouldNotStartIsNotPushed(t *testing.T) {
	work, to := Must(prepared(t, "{name: app, image: {base: scratch, entrypoint: /none}}", nil)), t.TempDir()
	_, err := work.Run(t.Context(), staging.InLayout(registry.NewLayout(to, nil), nil), Earlier{})
	Contains(t, fmt.Sprint(err), "would not start: its entrypoint /none is not in the image")
	Equal(t, "files in the layout", len(Must(os.ReadDir(to))), 0)
}

func TestTheAdviceForAPIE(t *testing.T) {
	for _, key := range []string{"flags", "ldflags"} {
		work := Must(prepared(t, "{name: app, image: {base: scratch}, go: {"+key+": -buildmode=pie}}", nil))
		_, err := work.Run(t.Context(), staging.InLayout(registry.NewLayout(t.TempDir(), nil), nil), Earlier{})
		Contains(t, fmt.Sprint(err), "leave out -buildmode=pie")
		Lacks(t, fmt.Sprint(err), "-extldflags")
	}
}

func TestATrustedBaseMustStillHaveTheUser(t *testing.T) {
	base := NewRegistry(t).Push("base:1", Shell("linux/"+runtime.GOARCH))
	work := Must(prepared(t, "{name: app, image: {base: '"+base+"', trustBase: true, user: ghost}}", nil))
	_, err := work.Run(t.Context(), staging.InLayout(registry.NewLayout(t.TempDir(), nil), nil), Earlier{})
	Contains(t, fmt.Sprint(err), `its user "ghost" is not in the image's /etc/passwd`)
}

func TestEarlierImage(t *testing.T) {
	for what, c := range map[string]struct {
		edit  func(*record.Spec, *config.Target)
		taken bool
	}{
		"the same source":  {func(*record.Spec, *config.Target) {}, true},
		"another commit":   {func(s *record.Spec, _ *config.Target) { s.Commit = "decade" }, false},
		"edits":            {func(s *record.Spec, _ *config.Target) { s.Edits = "x" }, false},
		"another registry": {func(s *record.Spec, _ *config.Target) { s.Registry = "other.test" }, false},
		"another platform": {func(_ *record.Spec, t *config.Target) { t.Platform.Arch = "amd64" }, false},
		"plain Go":         {func(_ *record.Spec, t *config.Target) { t.Dockerfile = nil }, false},
	} {
		spec := fixture.Spec("v1")
		target := config.Target{Target: spec.Targets()[1], Repository: "app", Dockerfile: &worker.Dockerfile{}}
		made := record.Component{Name: "app", Repository: spec.Repository("app")}
		made.Images = []record.Image{{Platform: target.Platform}}
		earlier := &record.Release{Source: spec.Source, Components: []record.Component{made}}
		c.edit(&spec, &target)
		_, taken := earlierImage(earlier, spec, target)
		Equal(t, what, taken, c.taken)
	}
}

func TestModuleSettingsStayPrivate(t *testing.T) {
	here := []string{"GOPROXY=https://me:pw@proxy.test", "GOPRIVATE=old", "HOME=/home/me"}
	open, private := workerEnv(record.Toolchain{Flags: "-mod=mod"}, here, []string{"GOARCH=arm64", "GOPRIVATE=new"})
	Equal(t, "open", fmt.Sprint(open), "[GOFLAGS=-mod=mod GOEXPERIMENT= GOFIPS140= GOARCH=arm64]")
	Equal(t, "private", fmt.Sprintf("%s", private), "map[GOPRIVATE:new GOPROXY:https://me:pw@proxy.test]")
}

// Two dirty runs can have equal sources in their records and still differ, for example in an untracked file.
func TestADirtyRunReusesNoDockerfileImage(t *testing.T) {
	spec := fixture.Spec("v1")
	spec.Dirty = true
	target := config.Target{Target: spec.Targets()[0], Repository: "app", Dockerfile: &worker.Dockerfile{}}
	made := record.Component{Name: "app", Repository: spec.Repository("app")}
	made.Images = []record.Image{{Platform: target.Platform}}
	earlier := &record.Release{Source: spec.Source, Components: []record.Component{made}}
	_, taken := earlierImage(earlier, spec, target)
	Equal(t, "the earlier image is reused", taken, false)
}
