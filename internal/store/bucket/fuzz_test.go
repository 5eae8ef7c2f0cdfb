package bucket

import (
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

func FuzzEscape(f *testing.F) {
	for _, key := range []string{"v1/a#b", "../__0x2f__", "___0x__0x0a__\n", "\xff"} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		unescape(key)
		if stored, err := escape(key, azure{}.reserved); err == nil {
			testenv.Equal(t, "the key that is read back", unescape(stored), key)
			testenv.Equal(t, "it has a reserved character", strings.ContainsFunc(stored, azure{}.reserved), false)
		}
	})
}
