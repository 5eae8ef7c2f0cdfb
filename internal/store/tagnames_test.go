package store

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func FuzzTagFor(f *testing.F) {
	f.Add("v1.0.0+1/release.json", "v1.0.0_2b1/release.json")
	f.Add(".claims/tags/a/latest/1-v1", "a__b")
	f.Add(strings.Repeat("long/", 40)+"a", "a/"+strings.Repeat("é", 80))
	f.Fuzz(func(t *testing.T, key, other string) {
		if !fs.ValidPath(key) || !fs.ValidPath(other) {
			return
		}
		Check(t, registry.CheckTag(tagFor(key)))
		if key != other && tagFor(key) == tagFor(other) {
			t.Errorf("%q and %q have one tag", key, other)
		}
	})
}
