package verify_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func offersOf(t *testing.T, repo registry.Repository) ([]verify.Offer, error) {
	return verify.Offers(t.Context(), repo, Must(repo.Manifest(t.Context(), "1")))
}

// nested puts index inside as many others as depth.
func nested(index v1.ImageIndex, depth int) v1.ImageIndex {
	for range depth {
		index = Listing(Index(), "", index)
	}
	return index
}

func TestOffers(t *testing.T) {
	amd, arm := Image("linux/amd64"), Image("linux/arm64")
	chart := mutate.ConfigMediaType(arm, "application/vnd.cncf.helm.config.v1+json")
	attestation := mutate.IndexAddendum{Add: arm}
	attestation.Platform = &v1.Platform{OS: "linux", Architecture: "arm64"}
	attestation.Annotations = map[string]string{"vnd.docker.reference.type": "attestation-manifest"}

	for name, test := range map[string]struct {
		content remote.Taggable
		want    string
	}{
		"one image":                 {arm, "[linux/arm64]"},
		"an index, in its order":    {Index(arm, amd), "[linux/arm64 linux/amd64]"},
		"an entry's own label":      {Listing(Index(), "linux/s390x", amd), "[linux/s390x]"},
		"an alias":                  {Listing(Index(), "linux/aarch64/v8", arm), "[linux/arm64]"},
		"an entry with no platform": {Listing(Index(amd), "", arm), "[linux/amd64 linux/arm64]"},
		"an index in an index":      {Listing(Index(amd), "linux/s390x", Index(arm)), "[linux/amd64 linux/arm64]"},
		"the deepest nesting":       {nested(Index(arm), 4), "[linux/arm64]"},
		"an annotated attestation":  {mutate.AppendManifests(Index(amd), attestation), "[linux/amd64]"},
		"an unknown entry":          {Listing(Index(amd), "unknown/unknown", arm), "[linux/amd64]"},
		"an unknown config":         {Listing(Index(amd), "", Image("unknown/unknown")), "[linux/amd64]"},
		"a chart":                   {chart, "[]"},
	} {
		offers, err := offersOf(t, serve(t).push(test.content))
		Equal(t, name+": error", finding(err), "")
		Equal(t, name, fmt.Sprint(verify.Platforms(offers)), test.want)
	}
}

// Exceeding a limit is an error and not a Mismatch, because the image has not been checked.
func TestOffersStopAtTheLimits(t *testing.T) {
	_, err := offersOf(t, serve(t).push(nested(Index(Image("linux/amd64")), 5)))
	Equal(t, "too deep", finding(err), "failure: its indexes nest more than 4 deep, the limit")

	entry := Must(Index(Image("linux/amd64")).IndexManifest()).Manifests
	for count, want := range map[int]string{
		1000: "",
		1001: "failure: its indexes have more than 1000 entries, the limit",
	} {
		index := v1.IndexManifest{
			SchemaVersion: 2,
			MediaType:     types.OCIImageIndex,
			Manifests:     slices.Repeat(entry, count),
		}
		top := Must(registry.ParseManifest(Must(json.Marshal(index))))
		_, err := verify.Offers(t.Context(), registry.NewLayout(t.TempDir(), nil), top)
		Equal(t, fmt.Sprint(count, " entries"), finding(err), want)
	}
}

func TestOffersMissANestedIndex(t *testing.T) {
	s := serve(t)
	inner := Index(Image("linux/amd64"))
	repo := s.push(nested(inner, 1))
	s.Delete("app", "manifests", Must(inner.Digest()))
	_, err := offersOf(t, repo)
	Equal(t, "finding", finding(err), fmt.Sprintf("absent: its manifest %s is missing", Must(inner.Digest())))
}

func TestBestAndDescribe(t *testing.T) {
	v6, v7 := Image("linux/arm/v6"), Image("linux/arm/v7")
	offers := Must(offersOf(t, serve(t).push(Index(v6, v7, Image("linux/amd64"), v6))))
	for wanted, digest := range map[string]v1.Hash{
		"linux/arm/v7": Must(v7.Digest()),
		"linux/arm/v6": Must(v6.Digest()),
		"linux/arm/v5": {},
		"linux/arm64":  {},
	} {
		offer, ok := verify.Best(offers, platform(wanted))
		Equal(t, wanted, offer.Digest, digest)
		Equal(t, wanted+" is offered", ok, digest != v1.Hash{})
	}
	Equal(t, "description", verify.Describe(offers), "linux/amd64, linux/arm/v6, linux/arm/v7")
	Equal(t, "description of none", verify.Describe(nil), "no images")
}

func TestOpenWantsIndexAndConfigToAgree(t *testing.T) {
	s := serve(t)
	for _, test := range []struct {
		entry, config string
		agree         bool
	}{
		{"linux/arm64", "linux/arm64", true},
		{"linux/arm64/v8", "linux/aarch64", true},
		{"linux/arm64", "linux/amd64", false},
		{"linux/amd64", "windows/amd64", false},
		{"linux/arm/v6", "linux/arm", true},
		{"linux/arm/v7", "linux/arm/v6", true},
		{"linux/arm/v6", "linux/arm/v7", false},
		{"linux/amd64", "linux/amd64/v3", false},
		{"windows/amd64:10.0.20348.1", "windows/amd64:10.0.20348.2", true},
		{"windows/amd64:10.0.20348.1", "windows/amd64", true},
		{"windows/amd64", "windows/amd64:10.0.20348.1", true},
		{"windows/amd64:10.0.20348.1", "windows/amd64:10.0.17763.1", false},
	} {
		img := Image(test.config)
		offer := verify.Offer{Platform: platform(test.entry), Digest: Must(img.Digest())}
		opened, err := verify.Open(t.Context(), s.push(img), offer)
		want := ""
		if !test.agree {
			want = fmt.Sprintf("its index entry says %s, but its config says %s", offer.Platform, platform(test.config))
		}
		Equal(t, test.config+" listed as "+test.entry, finding(err), want)
		if err == nil {
			Equal(t, "digest", Must(opened.Digest()), offer.Digest)
		}
	}
}

func TestOpenRefusesAnIndexListedAsAnImage(t *testing.T) {
	index := Index(Image("linux/amd64"))
	offer := verify.Offer{Platform: platform("linux/amd64"), Digest: Must(index.Digest())}
	_, err := verify.Open(t.Context(), serve(t).push(index), offer)
	Equal(t, "finding", finding(err), "its index entry says it is an image, but it is "+string(types.OCIImageIndex))
}

func TestWholeNamesWhatIsMissing(t *testing.T) {
	img := Shell("linux/amd64")
	offer := verify.Offer{Platform: platform("linux/amd64"), Digest: Must(img.Digest())}
	config, layer := Must(img.ConfigName()), Must(img.Manifest()).Layers[0].Digest
	for name, test := range map[string]struct {
		kind   string
		digest v1.Hash
		cached bool
		want   string
	}{
		"the manifest":    {kind: "manifests", digest: offer.Digest, want: "manifest"},
		"the config":      {kind: "blobs", digest: config, want: "config"},
		"a cached config": {kind: "blobs", digest: config, cached: true, want: "blob"},
		"a layer":         {kind: "blobs", digest: layer, want: "blob"},
	} {
		s := serve(t)
		repo := s.push(Index(img))
		if test.cached {
			Must(verify.Whole(t.Context(), repo, offer))
		}
		s.Delete("app", test.kind, test.digest)
		_, err := verify.Whole(t.Context(), repo, offer)
		Equal(t, name, finding(err), fmt.Sprintf("absent: its %s %s is missing", test.want, test.digest))
	}
}
