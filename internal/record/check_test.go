package record_test

import (
	"fmt"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAHollowRecordIsRefused(t *testing.T) {
	for says, hollow := range map[string]func(*record.Release){
		"<nil>":                      func(*record.Release) {},
		"what it was built from":     func(r *record.Release) { r.Config = "" },
		"lists no image and no file": func(r *record.Release) { r.Components, r.Files = nil, nil },
		`the images of "hello"`:      func(r *record.Release) { r.Components[0].Images = nil },
		"the digest":                 func(r *record.Release) { r.Components[0].Digest = v1.Hash{} },
		`the file "SHA256SUMS"`:      func(r *record.Release) { r.Files[0].SHA256 = "" },
	} {
		release := opens[record.Release](t, "schema1/release.json")
		hollow(release)
		Contains(t, fmt.Sprint(release.Check()), says)
	}
}
