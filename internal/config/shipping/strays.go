package shipping

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/viaduct-build/viaduct/internal/version"
)

// Stray is a git-ignored file that an early stage of a Dockerfile copies. It must not reach the final image together
// with the tracked files around it. Name and Neighbours start with "/", and are relative to the nearest folder that
// holds tracked files.
type Stray struct {
	Path       string // absolute
	Name       string
	Neighbours []string // the tracked files of that folder. nil for a file that must not ship even alone
}

// Strays returns the ignored files among those that an early stage of a Dockerfile takes.
func (c *Checkout) Strays(ctx context.Context, files []string) ([]Stray, error) {
	states, err := c.files.States(ctx, files)
	if err != nil {
		return nil, err
	}
	tracked := map[string][]string{} // by each folder above the file
	for i, name := range files {
		if states[i] != version.Tracked || placeholder.MatchString(filepath.Base(name)) {
			continue
		}
		for dir := filepath.Dir(name); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			tracked[dir] = append(tracked[dir], nameIn(dir, name))
		}
	}
	var strays []Stray
	for i, name := range files {
		if strings.HasSuffix(filepath.ToSlash(name), gitConfig) {
			strays = append(strays, Stray{Path: name, Name: gitConfig})
			continue
		}
		if states[i] != version.Ignored {
			continue
		}
		dir := filepath.Dir(name)
		for tracked[dir] == nil && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		if tracked[dir] != nil {
			strays = append(strays, Stray{Path: name, Name: nameIn(dir, name), Neighbours: tracked[dir]})
		}
	}
	return strays, nil
}

// gitConfig must never ship, since a CI's checkout keeps its token there.
const gitConfig = "/.git/config"

func nameIn(dir, name string) string { return filepath.ToSlash(strings.TrimPrefix(name, dir)) }
