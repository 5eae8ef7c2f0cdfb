package staging_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTheFirstResultStandsUntilARecordHasOne(t *testing.T) {
	files, input := holding(t, nil), Sum("input")
	result := func(content string) record.File {
		return record.File{Name: "tool.xz", Kind: record.KindResult, Input: input, SHA256: Sum(content)}
	}
	Check(t, files.OfferResult(t.Context(), result("first")))
	Check(t, files.OfferResult(t.Context(), result("second")))
	Equal(t, "the result of two offers", Must(files.ResultFor(t.Context(), input)).SHA256, Sum("first"))

	release := fixture.Spec("v1").Sketch()
	release.Schema = record.ReleaseSchema
	release.Files = []record.File{result("recorded")}
	Check(t, files.Store.Put(t.Context(), release.RecordKey(), store.Record(release)))
	Equal(t, "the result beside a record", Must(files.ResultFor(t.Context(), input)).SHA256, Sum("recorded"))
}
