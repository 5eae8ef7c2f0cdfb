package scaffold

import (
	"regexp"
	"slices"
	"strings"
)

var (
	testFolders = strings.Fields("test tests testing e2e integration fixtures example examples sample samples doc docs")
	toolFolders = strings.Fields("internal hack tools scripts gen generate codegen benchmarks")
)

var helperName = regexp.MustCompile(`(?i)^(gen-?docs?|docs?-?gen|gen-.*|.*-gen|test-.*|.*-test|help)$`)

// isHelper reports whether any part of a folder's path is a usual name for tests, examples or tools.
func isHelper(folder string) bool {
	return slices.ContainsFunc(strings.Split(folder, "/"), func(name string) bool {
		return slices.Contains(testFolders, name) || slices.Contains(toolFolders, name)
	})
}

// shipped returns a test for the programs that the project ships. These are the programs that isNamed accepts. If there
// are none, they are the programs that are no helpers. If there are still none, they are all programs.
func shipped(programs []program, isNamed func(program) bool) func(program) bool {
	isOwn := func(p program) bool { return !isHelper(p.folder()) && !helperName.MatchString(p.name()) }
	for _, test := range []func(program) bool{isNamed, isOwn} {
		if slices.ContainsFunc(programs, test) {
			return test
		}
	}
	return func(program) bool { return true }
}

// notShipped is the reason that SetAside gives for a helper program.
const notShipped = "a program that the project does not seem to ship"

// setAside moves a component into the comment at the file's end.
func (d *Draft) setAside(c *component, p program, why string) {
	d.spare = append(d.spare, c)
	d.Components = slices.DeleteFunc(d.Components, func(other *component) bool { return other == c })
	d.dropIn(p.folder()+"/", 0, "%s; it is commented out", why)
}

// shippedFirst sorts the shipped programs to the front, so that they get the first choice of names.
func shippedFirst(programs []program, isShipped func(program) bool) []program {
	isSpare := func(p program) bool { return !isShipped(p) }
	own := slices.DeleteFunc(slices.Clone(programs), isSpare)
	return append(own, slices.DeleteFunc(slices.Clone(programs), isShipped)...)
}
