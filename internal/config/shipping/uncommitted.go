package shipping

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/viaduct-build/viaduct/internal/version"
)

const notCommitted = "not committed"

// Read notes which of the named files are not committed. It takes files that the build reads but does not ship, such as
// Go source. A file that .gitignore lists counts as generated, and is not noted. Nor is a file that does not exist.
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

// ReadWorkspace notes a go.work file unless git tracks it. The file chooses the code that is built, so it is noted even
// if it is ignored or outside the checkout.
func (c *Checkout) ReadWorkspace(ctx context.Context, name string) error {
	states, err := c.files.States(ctx, []string{name})
	if err == nil && states[0] != version.Tracked {
		c.uncommitted[c.show(name)] = notCommitted + "; GOWORK=off builds without it"
	}
	return err
}

// Takes reports whether a build would take a file or a folder if it existed. The name has slashes.
type Takes func(name string, isDir bool) bool

// Expect looks below dir for committed files that the build would take but that are not checked out. It fails for a
// submodule that is not checked out. It notes each file that a sparse checkout leaves out.
func (c *Checkout) Expect(dir string, takes Takes) error {
	for _, absent := range c.files.AbsentBelow(dir) {
		if !takes(absent.Name, absent.IsSubmodule) {
			continue
		}
		name := filepath.Join(dir, absent.Name)
		if absent.IsSubmodule {
			return c.emptySubmodule(name)
		}
		c.uncommitted[c.show(name)] = "not checked out"
	}
	return nil
}

// IgnoredByUser returns the named files that only this user's git settings ignore.
func (c *Checkout) IgnoredByUser(ctx context.Context, names []string) (ignored []string, err error) {
	states, err := c.files.States(ctx, names)
	for i, state := range states {
		if state == version.IgnoredByUser {
			ignored = append(ignored, names[i])
		}
	}
	return ignored, err
}

// Uncommitted lists the files that were shipped or read but are not committed, each with the reason.
func (c *Checkout) Uncommitted() (lines []string) {
	for _, name := range c.files.UncommittedRules() {
		c.uncommitted[c.show(name)] = notCommitted
	}
	for _, name := range slices.Sorted(maps.Keys(c.uncommitted)) {
		lines = append(lines, name+": "+c.uncommitted[name])
	}
	return lines
}
