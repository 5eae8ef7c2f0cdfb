package scaffold

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Draft is a build.yaml in the making, with notes on what could not be carried over into it.
type Draft struct {
	buildFile

	root       string // absolute
	checkout   checkout
	sourceFile string // the other tool's file
	heading    string
	notes      []note
	spare      []*component      // programs that the project may not ship, which are written as a comment
	companions map[string]string // further files, by their paths
}

// newDraft returns an empty draft for the project at the absolute path root. The heading becomes the file's first
// comment.
func newDraft(ctx context.Context, root, heading string) *Draft {
	return &Draft{root: root, checkout: readCheckout(ctx, root), heading: heading, companions: map[string]string{}}
}

// Names returns the names of the draft's components.
func (d *Draft) Names() (names []string) {
	for _, c := range d.Components {
		names = append(names, c.Name)
	}
	return names
}

var (
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
	legalName = regexp.MustCompile(`^[a-z0-9]+([._-][a-z0-9]+)*$`)
)

// add appends a component, under the first wanted name that is free. It makes the name legal, and adds a number if all
// are taken.
func (d *Draft) add(c *component, wanted ...string) *component {
	isTaken := func(other *component) bool { return other.Name == c.Name }
	for n := 0; c.Name == "" || slices.ContainsFunc(slices.Concat(d.Components, d.spare), isTaken); n++ {
		c.Name = fmt.Sprint(wanted[0], "-", n-len(wanted)+2)
		if n < len(wanted) {
			c.Name = wanted[n]
		}
		c.Name = strings.ToLower(c.Name)
		if !legalName.MatchString(c.Name) {
			c.Name = strings.Trim(notInName.ReplaceAllString(c.Name, "-"), "-")
		}
	}
	d.Components = append(d.Components, c)
	return c
}

// addProgram appends a component that builds a main package. If the name is taken, the name of the parent folder goes
// in front.
func (d *Draft) addProgram(c *component, p program, name string) *component {
	c.Keys.Go.setProgram(p)
	return d.add(c, name, path.Base(path.Dir(p.importPath))+"-"+name)
}

// finish adds the markers and chooses the output folder. It fails if the draft has no components, and lists what was
// left out.
func (d *Draft) finish() (*Draft, error) {
	if len(d.Components) == 0 {
		const problem = "there is no main package in a Go module here; run init at the top of a Go repository"
		return nil, errors.New(strings.Join(append([]string{problem}, d.Dropped()...), "\n"))
	}
	for _, c := range slices.Concat(d.Components, d.spare) {
		// Omit the default, except with a Dockerfile: there, an empty "go" key would build no program.
		if c.Keys.Go.Main == "./cmd/"+c.Name && c.Keys.Dockerfile.File == "" {
			c.Keys.Go.Main = ""
		}
	}
	d.addMarkers()
	d.avoidDist()
	return d, nil
}
