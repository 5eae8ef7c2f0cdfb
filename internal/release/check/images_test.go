package check_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// pushed is a release of one component, with one image.
type pushed struct {
	server   *Registry
	proxy    *Proxy
	image    v1.Image
	release  *record.Release
	app      *record.Component
	consumer *check.Consumer
}

func push(t *testing.T) pushed {
	p := pushed{server: MemoryRegistry(t), image: Shell("linux/amd64"), release: &record.Release{Pushed: true}}
	p.proxy = NewProxy(t, p.server.Host)
	p.server.Push("app:v1.0.0", Index(p.image))
	p.release.Version = "v1.0.0"
	p.release.Components = []record.Component{{
		Name:       "app",
		Repository: p.proxy.Host + "/app",
		Digest:     Must(Index(p.image).Digest()),
		Tags:       []string{"v1.0.0", "latest"}, // the registry lacks latest, which may move
		Images:     []record.Image{{Platform: fixture.Linux("amd64"), Digest: Must(p.image.Digest())}},
	}}
	p.app = &p.release.Components[0]
	via := fixture.Cache(t)
	p.consumer = &check.Consumer{Cache: via, Inspector: verify.NewInspector(via, 0)}
	return p
}

func (p pushed) hide(digest v1.Hash, status int, code string) {
	p.proxy.Set(Refuse(digest.String(), status, code))
}

func TestImages(t *testing.T) {
	const image = "image app linux/amd64"
	const unsigned = "mismatch: signature app; mismatch: signature app linux/amd64"
	layerOf := func(p pushed) v1.Hash { return Must(p.image.Manifest()).Layers[0].Digest }
	for name, c := range map[string]struct {
		change func(pushed)
		want   string
	}{
		"whole": {change: func(pushed) {}},
		"a layer is gone": {
			change: func(p pushed) { p.hide(layerOf(p), http.StatusNotFound, "BLOB_UNKNOWN") },
			want:   "mismatch: " + image,
		},
		"a layer is denied": {
			change: func(p pushed) { p.hide(layerOf(p), http.StatusForbidden, "DENIED") },
			want:   "unreadable: " + image,
		},
		"the version tag has moved": {
			change: func(p pushed) { p.server.Push("app:v1.0.0", Shell("linux/arm64")) },
			want:   "mismatch: tag app:v1.0.0",
		},
		"no tag holds the version": {change: func(p pushed) { p.app.Tags = nil }, want: "note: tag app"},
		"the index has one more":   {change: func(p pushed) { p.app.Images = nil }, want: "mismatch: index app"},
		"the record has another platform": {
			change: func(p pushed) { p.app.Images[0].Platform = fixture.Linux("arm64") },
			want:   "mismatch: index app; mismatch: image app linux/arm64",
		},
		"a chart is gone": {
			change: func(p pushed) {
				gone := v1.Hash{Algorithm: "sha256", Hex: Sum("chart")}
				chart := record.Artifact{Kind: "chart", Name: "demo", Repository: p.app.Repository, Digest: gone}
				p.release.Artifacts = []record.Artifact{chart}
			},
			want: "note: tag app; mismatch: chart demo",
		},
		"the attachments are gone": {
			change: func(p pushed) {
				p.release.Attached = record.Attached{SBOMs: true, Provenance: true, Signatures: true}
			},
			want: "mismatch: sbom app linux/amd64; mismatch: provenance app; " + unsigned,
		},
		"the consumer has a key, and the record lists no signatures": {
			change: func(p pushed) { p.consumer.Verifier = verifier(t) },
			want:   unsigned + "; note: signed provenance app",
		},
		"the consumer has a key, and the record lists provenance": {
			change: func(p pushed) {
				p.consumer.Verifier = verifier(t)
				p.release.Attached.Provenance = true
			},
			want: "mismatch: provenance app; " + unsigned + "; mismatch: signed provenance app",
		},
	} {
		p := push(t)
		open := staging.Remote(fixture.Client(t))
		run := func() string {
			images := p.consumer.Images("registry", p.release, open)
			got := remarks(t, slices.Concat(images.VersionTags(), images.Content(), images.Attachments()))
			return strings.ReplaceAll(got, p.proxy.Host+"/", "")
		}
		Equal(t, "the first pass, which fills the caches", run(), "")
		c.change(p)
		Equal(t, name, run(), c.want)
	}
}

func TestALayoutFailsAConsumerWhoWantsSignatures(t *testing.T) {
	p := push(t)
	run := func() string { return remarks(t, p.consumer.Images("layout", p.release, nil).Unsigned()) }
	Equal(t, "without a key", run(), "")
	p.consumer.Verifier = verifier(t)
	Equal(t, "with a key", run(), "mismatch: signature app")
}
