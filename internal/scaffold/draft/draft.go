// Package draft holds a build.yaml in the making, and notes on what could not be carried over. It has the parts that
// every source of a draft shares: finding programs and charts, converting Dockerfiles, and writing the file.
package draft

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

	Root       string // absolute
	Checkout   Checkout
	SourceFile string // the other tool's file
	heading    string
	notes      []note
	spare      []*Component      // programs that the project may not ship, which are written as a comment
	Companions map[string]string // further files, by their paths
}

// New returns an empty draft for the project at the absolute path root. The heading becomes the file's first
// comment.
func New(ctx context.Context, root, heading string) *Draft {
	return &Draft{Root: root, Checkout: readCheckout(ctx, root), heading: heading, Companions: map[string]string{}}
}

// Names returns the names of the draft's components.
func (d *Draft) Names() (names []string) {
	for _, c := range d.Components {
		names = append(names, c.Name)
	}
	return names
}

var (
	// NotInName matches the characters that are replaced to make a name legal.
	NotInName = regexp.MustCompile(`[^a-z0-9]+`)
	legalName = regexp.MustCompile(`^[a-z0-9]+([._-][a-z0-9]+)*$`)
)

// Add appends a component, under the first wanted name that is free. It makes the name legal, and adds a number if all
// are taken.
func (d *Draft) Add(c *Component, wanted ...string) *Component {
	isTaken := func(other *Component) bool { return other.Name == c.Name }
	for n := 0; c.Name == "" || slices.ContainsFunc(slices.Concat(d.Components, d.spare), isTaken); n++ {
		c.Name = fmt.Sprint(wanted[0], "-", n-len(wanted)+2)
		if n < len(wanted) {
			c.Name = wanted[n]
		}
		c.Name = strings.ToLower(c.Name)
		if !legalName.MatchString(c.Name) {
			c.Name = strings.Trim(NotInName.ReplaceAllString(c.Name, "-"), "-")
		}
	}
	d.Components = append(d.Components, c)
	return c
}

// AddProgram appends a component that builds a main package. If the name is taken, the name of the parent folder goes
// in front.
func (d *Draft) AddProgram(c *Component, p Program, name string) *Component {
	c.Keys.Go.SetProgram(p)
	return d.Add(c, name, path.Base(path.Dir(p.ImportPath))+"-"+name)
}

// Finish adds the markers and chooses the output folder. It fails if the draft has no components, and lists what was
// left out.
func (d *Draft) Finish() (*Draft, error) {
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
