package version_test

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func FuzzOrder(f *testing.F) {
	f.Add("v1.2.3", "v1.2.3-rc10", "v1.2.3-4-gabc1234-dirty")
	f.Add("2024.5.8.1", "5.0.0rc1", "v20260101-v1.2.3-4+abc1234")
	f.Add("v1.0.0-01", "v1.0.0-1", "v99999999999999999999.0.0")
	f.Fuzz(func(t *testing.T, first, second, third string) {
		version.InTag(first, second)
		a, okA := version.Parse(first)
		b, okB := version.Parse(second)
		c, okC := version.Parse(third)
		if !okA || !okB || !okC {
			return
		}
		twin := a
		Equal(t, "a version against itself", a.Compare(twin), 0)
		Equal(t, "the reverse order", b.Compare(a), -a.Compare(b))
		if a.Compare(b) <= 0 && b.Compare(c) <= 0 && a.Compare(c) > 0 {
			t.Errorf("%q, %q and %q are in a circle", first, second, third)
		}
	})
}
