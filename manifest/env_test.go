package manifest

import (
	"slices"
	"testing"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
)

func TestMergeEnv(t *testing.T) {
	for _, c := range []struct {
		base              []string
		name, value, want string
	}{
		{[]string{"PATH=/bin"}, "PATH", "$PATH:/app", "/bin:/app"},
		{[]string{"PATH=/bin"}, "PATH", "/app:${PATH}", "/app:/bin"},
		{nil, "PATH", "$PATH:/app", rootfs.UnixPath + ":/app"},
		{nil, "OPTS", "$OPTS -x", " -x"},
		{[]string{"A=$1"}, "A", "$A $AB $B ${A:-x} $$A $", "$1 $AB $B ${A:-x} $$A $"},
	} {
		got := mergeEnv(c.base, map[string]string{c.name: c.value}, "linux")
		if want := []string{c.name + "=" + c.want}; !slices.Equal(got, want) {
			t.Errorf("%q over %q = %q, want %q", c.value, c.base, got, want)
		}
	}
}
