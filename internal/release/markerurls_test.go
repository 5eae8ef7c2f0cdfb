package release

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAPromotedMarkerNamesTheNewStore(t *testing.T) {
	const gcs = "https://storage.googleapis.com/"
	for _, c := range []struct{ content, from, to, url, want string }{
		{content: "v1\n", from: "gs://ci", to: "gs://prod", want: "v1\n"},
		{content: "acme/v1", from: "gs://ci", to: "gs://prod", want: "acme/v1"},
		{content: gcs + "ci/a/v1\n", from: "gs://ci/a", to: "gs://prod/", want: gcs + "prod/v1\n"},
		{content: "s3://ci/v1/", from: "s3://ci", to: "gs://prod", want: "gs://prod/v1/"},
		{content: "https://c.test/v1\n", from: "/a", to: "/b", url: "https://d.test/x/", want: "https://d.test/x/v1\n"},
		{content: gcs + "ci/v1\n", from: "gs://ci", to: "s3://prod"},
		{content: "https://cdn.test/ci/v1\n", from: "gs://ci", to: "gs://prod"},
		{content: "s3://ci/v1", from: "s3://ci", to: "s3://prod?endpoint=http://other.test"},
		{content: "/srv/ci/v1", from: "/srv/ci", to: "prod"},
	} {
		markers := []record.Marker{{Content: c.content}}
		moved, err := movedMarkers(markers, c.from, Promotion{ToStore: c.to, ToURL: c.url})
		if c.want == "" {
			Contains(t, fmt.Sprint(err), "--to-url")
			continue
		}
		Check(t, err)
		Equal(t, c.content, moved[0].Content, c.want)
	}
}
