package publish

import (
	"fmt"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

// The samples are what the first release of the format wrote. Never edit one.
func TestSchema1Claims(t *testing.T) {
	const digest = "sha256:a1aee5aa65f8c643c9381c2e544a2f480e8e4a4ae0f1a6adfdc58ea99f8085f3"
	samples := store.NewFolder("../../../testdata/schema1", nil)
	sampled := version.Release{Version: "v1.2.0", CommitTime: time.Unix(1704164645, 0)}
	for _, c := range []struct {
		board       board
		slot, value string
	}{
		{tagBoard(samples, "127.0.0.1:5000/acme", "latest"), "127.0.0.1:5000/acme/hello", digest},
		{markerBoard(samples, "latest-ci.txt"), "latest-ci.txt", "v1.2.0\n"},
	} {
		older := claim{board: c.board, ours: bid{Release: version.Release{Version: "v1.1.0"}}}
		older.values = map[string]string{c.slot: ""}
		testenv.Check(t, older.look(t.Context()))
		winner := testenv.Must(older.winners(t.Context(), older.listed, nil))[c.slot]
		testenv.Equal(t, "who wins a race", fmt.Sprint(winner.Release, winner.value), fmt.Sprint(sampled, c.value))

		testenv.Check(t, older.prepare(t.Context()))
		testenv.Equal(t, "who wins against a later run", testenv.Must(older.rivalFor(t.Context(), c.slot)), "")
	}
}

func TestAnOpenClaimIsStoredAsItsSample(t *testing.T) {
	samples := markerBoard(store.NewFolder("../../../testdata/schema3", nil), "latest-ci.txt")
	sampled := version.Release{Version: "v1.2.0", CommitTime: time.Unix(1704164645, 0), Generation: 1704164646}
	e := testenv.Must(samples.read(t.Context(), sampled))
	got := fmt.Sprint(e.values, e.round, e.open, e.unsure, e.ignores)
	testenv.Equal(t, "it", got, "map[latest-ci.txt:v1.2.0\n] 2 true true [v1.3.0#1]")
	sample, _, err := store.ReadAll(t.Context(), samples.store, samples.key(sampled))
	testenv.Check(t, err)
	testenv.Equal(t, "what we write", e.object().SHA256, testenv.Sum(string(sample)))
}
