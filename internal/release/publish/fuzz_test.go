package publish

import (
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

func FuzzMarker(f *testing.F) {
	f.Add("v1.2.3\n", "https://example.test/ci/")
	f.Add("v2.1", "")
	f.Add("<html>\x00</html>", "gs://bucket/")
	f.Fuzz(func(t *testing.T, content, folder string) {
		now := history.Marker{Content: content, Version: record.MarkedVersion(content)}
		believed := namesPlainly(now, record.Marker{Content: "v1.0.0\n"})
		if believed && !filepath.IsLocal(now.Version) {
			t.Errorf("%q is believed to name the release %q", content, now.Version)
		}
		if record.ValidVersion(content) {
			testenv.Equal(t, "the version at a URL's end", record.MarkedVersion(folder+"/"+content+"\r\n"), content)
		}
	})
}
