package history_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// The samples are what the first release of these formats wrote. Never edit one.
func TestStoredNotesOpen(t *testing.T) {
	samples := store.NewFolder("../../../testdata/schema3", nil)
	refusal := history.Releases{Store: samples, Profile: "fast"}.RefuseYanked(t.Context(), "v1.2.0")
	Contains(t, fmt.Sprint(refusal), `v1.2.0 was yanked on 2026-12-31: "loses data"`)
	Equal(t, "it is a refusal", exitcode.IsRefusal(refusal), true)

	full := history.Releases{Store: samples}
	Check(t, full.RefuseYanked(t.Context(), "v1.2.0"))
	given := Must(full.GivenMarkers(t.Context(), record.Source{Version: "v1.2.0"}))
	Equal(t, "the given marker", given[0], record.Marker{Name: "green.txt", Content: "v1.2.0\n"})
}
