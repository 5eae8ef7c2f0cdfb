package shipping

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/viaduct-build/viaduct/internal/version"
)

const notCommitted = "not committed"

// Read notes files that the build reads and does not ship, such as Go source. Those that git ignores are generated.
// It passes over files that do not exist.
func (c *Checkout) Read(ctx context.Context, names ...string) error {
	states, err := c.files.States(ctx, names)
	for i, state := range states {
		if state < version.IgnoredByUser {
			continue
		}
		if _, err := os.Lstat(names[i]); err == nil {
			c.uncommitted[c.show(names[i])] = notCommitted
		}
	}
	return err
}

// ReadWorkspace notes a go.work. It chooses the code that is built, so it must be committed, wherever it lies.
func (c *Checkout) ReadWorkspace(ctx context.Context, name string) error {
	states, err := c.files.States(ctx, []string{name})
	if err == nil && states[0] != version.Tracked {
		c.uncommitted[c.show(name)] = notCommitted + "; GOWORK=off builds without it"
	}
	return err
}

// IgnoredByUser returns those of the files that only this user's git settings ignore.
func (c *Checkout) IgnoredByUser(ctx context.Context, names []string) (ignored []string, err error) {
	states, err := c.files.States(ctx, names)
	for i, state := range states {
		if state == version.IgnoredByUser {
			ignored = append(ignored, names[i])
		}
	}
	return ignored, err
}

// Uncommitted lists the files that were shipped or read and that the commit lacks, each with what is wrong with it.
func (c *Checkout) Uncommitted() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(c.uncommitted)) {
		lines = append(lines, name+": "+c.uncommitted[name])
	}
	return lines
}
