package gitrepo

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/version"
)

// Trailer says that a commit gave a file to a release. It is a line in the commit's message, and so a stored format:
//
//	Viaduct-File: Formula/ctl.rb (release v1.2.0, time 1767225600, generation 0)
type Trailer struct {
	Path  string
	Owner version.Release // without a version once a yank has left the file to no release

	Commit string
	parent string
}

const trailerKey = "Viaduct-File: "

var trailerLine = regexp.MustCompile(
	`(?m)^` + trailerKey + `(.+) \((?:no release|release (\S+), time (-?\d+), generation (\d+))\)\r?$`)

func (t Trailer) line() string {
	if t.Owner.Version == "" {
		return trailerKey + t.Path + " (no release)"
	}
	const form = "%s%s (release %s, time %d, generation %d)"
	return fmt.Sprintf(form, trailerKey, t.Path, t.Owner.Version, t.Owner.CommitTime.Unix(), t.Owner.Generation)
}

func (c *Clone) readTrailers(ctx context.Context) error {
	log, err := c.git(ctx, nil, "log", "-z", "--topo-order", "--format=%H %P%n%B", "--grep=^"+trailerKey, c.Tip, "--")
	for commit := range strings.SplitSeq(log, "\x00") {
		first, message, _ := strings.Cut(commit, "\n")
		hashes := append(strings.Fields(first), "")
		// A squashed commit lists the oldest message first.
		for _, m := range slices.Backward(trailerLine.FindAllStringSubmatch(message, -1)) {
			seconds, _ := strconv.ParseInt(m[3], 10, 64) // 0 for no release
			generation, _ := strconv.ParseInt(m[4], 10, 64)
			owner := version.Release{Version: m[2], CommitTime: time.Unix(seconds, 0).UTC(), Generation: generation}
			c.Trailers = append(c.Trailers, Trailer{Path: m[1], Owner: owner, Commit: hashes[0], parent: hashes[1]})
		}
	}
	return err
}

// Last returns the trailer that says whose a file is. It is zero for a file that Viaduct has never written.
func (c *Clone) Last(name string) Trailer {
	i := slices.IndexFunc(c.Trailers, func(t Trailer) bool { return t.Path == name })
	if i < 0 {
		return Trailer{}
	}
	return c.Trailers[i]
}

// Original returns what a file held before a release took it, or nil if it did not exist.
func (c *Clone) Original(ctx context.Context, name string) ([]byte, error) {
	before := c.Tip
	for _, t := range c.Trailers {
		if t.Path != name {
			continue
		}
		if t.Owner.Version == "" {
			break
		}
		before = t.parent
	}
	return c.Read(ctx, before, name)
}
