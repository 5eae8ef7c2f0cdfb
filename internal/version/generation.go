package version

import (
	"context"
	"strconv"
	"strings"
)

// Generation returns a number that is higher for a commit than for each of its ancestors, whatever the clocks said.
// It is git's corrected commit date: the commit's time in seconds, or one more than a parent's if that is higher.
// It is 0 in a shallow clone, where the result could differ from that of a full clone.
func Generation(ctx context.Context, dir, commit string, environ []string) (int64, error) {
	repo := checkout{dir: dir, environ: environ}
	shallow, err := repo.output(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil || shallow == "true" {
		return 0, err
	}
	history, err := repo.output(ctx,
		"rev-list", "--timestamp", "--parents", "--topo-order", "--reverse", "--end-of-options", commit, "--")
	if err != nil {
		return 0, err
	}
	generations := map[string]int64{}
	var generation int64
	for line := range strings.Lines(history) { // parents come first, and the commit last
		fields := strings.Fields(line)
		seconds, hash, parents := fields[0], fields[1], fields[2:]
		generation, _ = strconv.ParseInt(seconds, 10, 62) // an overflow saturates
		generation = max(generation, 1)
		for _, parent := range parents {
			generation = max(generation, generations[parent]+1)
		}
		generations[hash] = generation
	}
	return generation, nil
}
