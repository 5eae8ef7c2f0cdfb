package bucket

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

// These are a stored format.
func TestEscapedKeys(t *testing.T) {
	for _, c := range []struct {
		cloud       cloud
		key, stored string
	}{
		{cloud: amazon{}, key: `v1+a/b c%#?"\ü`, stored: `v1+a/b c%#?"\ü`},
		{cloud: amazon{}, key: "a\tb\n", stored: "a__0x9__b__0xa__"},
		{cloud: amazon{}, key: "../a../b..", stored: "..__0x2f__a..__0x2f__b.."},
		{cloud: gcs{}, key: "a\tb\r\n", stored: "a\tb__0xd____0xa__"},
		{cloud: gcs{}, key: "__0x41__", stored: "__0x5f___0x41__"},
		{cloud: gcs{}, key: "__0x41\n", stored: "__0x5f___0x41__0xa__"},
		{cloud: gcs{}, key: "__0xyz__a__b", stored: "__0xyz__a__b"},
		{cloud: azure{}, key: "v1+a/b c", stored: "v1+a/b c"},
		{cloud: azure{}, key: `%#?"\`, stored: "__0x25____0x23____0x3f____0x22____0x5c__"},
		{cloud: azure{}, key: "\t\x7f", stored: "__0x9____0x7f__"},
	} {
		testenv.Equal(t, "escaped", testenv.Must(escape(c.key, c.cloud.reserved)), c.stored)
		testenv.Equal(t, "unescaped", unescape(c.stored), c.key)
	}
	_, err := escape("\xff", amazon{}.reserved)
	testenv.Equal(t, "bad UTF-8 is refused", err != nil, true)
}
