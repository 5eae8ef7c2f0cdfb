package publish

import (
	"context"
	"fmt"
	"os"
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
		var restored string
		older := claim{board: c.board, ours: bid{Release: version.Release{Version: "v1.1.0"}}}
		older.values = map[string]string{c.slot: ""}
		put := func(_ context.Context, slot, value string, newer version.Release) (bool, error) {
			restored += fmt.Sprint(slot, value, newer)
			return true, nil
		}
		testenv.Check(t, older.yield(t.Context(), put, nil))
		testenv.Equal(t, "what an older run puts back", restored, fmt.Sprint(c.slot, c.value, sampled))

		fresh := store.NewFolder(t.TempDir(), nil)
		ours := claim{board: c.board, ours: bid{Release: sampled}, values: map[string]string{c.slot: c.value}}
		ours.store = fresh
		testenv.Must(ours.stake(t.Context()))
		written := testenv.Must(os.ReadFile(fresh.Path(ours.key(sampled))))
		sample := testenv.Must(os.ReadFile(samples.Path(ours.key(sampled))))
		testenv.Equal(t, "what we write", string(written), string(sample))
	}
}
