package location_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/store/location"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestCheck(t *testing.T) {
	for text, want := range map[string]string{
		"out/releases":                        "<nil>",
		"s3://b/p?region=x&endpoint=h:9000":   "<nil>",
		"gs://b":                              "<nil>",
		"azblob://c?storage_account=a":        "<nil>",
		"oci://example.test/releases/":        "<nil>",
		"s3://":                               "a URL such as",
		"gcs://b":                             `did you mean "gs"`,
		"s3://b?endpiont=x":                   `did you mean "endpoint"`,
		"gs://b?region=x":                     `no option "region"`,
		"oci://example.test/r?region=x":       `no option "region"`,
		"oci://example.test":                  "does not name a repository",
		"oci://example.test/r:tag":            "does not name a repository",
		"s3://me:hunter2@b":                   "holds no credentials",
		"s3://b?endpoint=http://me:hunter2@h": "holds no credentials",
	} {
		got := fmt.Sprint(location.Check(text))
		Contains(t, got, want)
		Lacks(t, got, "hunter2")
	}
}
