package record_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// fill sets every string below v, in place, and first gives each empty slice, map and pointer one item.
// So a field that is added to the record is tested without a word here.
func fill(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		fill(v.Elem(), text)
	case reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		fill(v.Index(0), text)
	case reflect.Map:
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		v.SetMapIndex(reflect.ValueOf(text), reflect.Zero(v.Type().Elem()))
	case reflect.Struct:
		if v.Type() != reflect.TypeFor[time.Time]() {
			for _, field := range v.Fields() {
				fill(field, text)
			}
		}
	default:
	}
}

func TestCloneSharesNothing(t *testing.T) {
	original := new(record.Release)
	fill(reflect.ValueOf(original), "first")
	before := string(record.Encode(original))
	clone := original.Clone()
	Equal(t, "the clone", string(record.Encode(clone)), before)
	fill(reflect.ValueOf(clone), "second")
	Equal(t, "the original", string(record.Encode(original)), before)
}

func hash(content string) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: Sum(content)} }

func withEverything() *record.Release {
	image := record.Image{ArchTags: []record.Name{{Repository: "a.test/ci/app-arm64", Tag: "v1"}}}
	app := record.Component{Name: "app", Repository: "a.test/ci/app", Digest: hash("app")}
	app.Tags = []string{"v1", "latest"}
	app.Images = []record.Image{image}
	chart := record.Artifact{Name: "app", Kind: "chart", Repository: "a.test/ci/charts/app", Digest: hash("chart")}
	chart.Tags = []string{"1"}
	return &record.Release{
		Registry:     "a.test/ci",
		Components:   []record.Component{app},
		Payload:      &record.Component{Repository: "a.test/ci/all", Digest: hash("all"), Tags: []string{"v1"}},
		Artifacts:    []record.Artifact{chart},
		Files:        []record.File{{Name: "tool", SHA256: "1"}, {Name: "sbom", SHA256: "2", Attestation: true}},
		Destinations: []record.Destination{{Kind: "registry", Address: "c.test"}},
	}
}

func TestAtRenamesEveryTag(t *testing.T) {
	original := withEverything()
	moved := original.At("b.test")
	var names []string
	for _, tag := range moved.Tags() {
		names = append(names, tag.String())
	}
	const want = "b.test/app:v1 b.test/app:latest b.test/app-arm64:v1 b.test/all:v1 b.test/charts/app:1"
	Equal(t, "tags", strings.Join(names, " "), want)
	Equal(t, "further destinations", len(moved.Destinations), 0)
	Equal(t, "differences", len(moved.Differences(original)), 0)
	Equal(t, "the original is unchanged", reflect.DeepEqual(original, withEverything()), true)
}

func TestDifferences(t *testing.T) {
	for _, c := range []struct {
		change string
		edit   func(*record.Release)
		want   string
	}{
		{"an index", func(r *record.Release) { r.Components[0].Digest = hash("x") }, "[app]"},
		{"an artifact", func(r *record.Release) { r.Artifacts[0].Digest = hash("x") }, "[chart app]"},
		{"a file", func(r *record.Release) { r.Files[0].SHA256 = "x" }, "[file tool]"},
		{"a lost file", func(r *record.Release) { r.Files = nil }, "[file tool]"},
		{"an attestation", func(r *record.Release) { r.Files[1].SHA256 = "x" }, "[]"},
		{"the payload", func(r *record.Release) { r.Payload = nil }, "[]"},
		{"tags", func(r *record.Release) { r.Components[0].Tags = nil }, "[]"},
	} {
		other := withEverything()
		c.edit(other)
		Equal(t, c.change, fmt.Sprint(withEverything().Differences(other)), c.want)
		Equal(t, c.change+", the other way", fmt.Sprint(other.Differences(withEverything())), c.want)
	}
}
