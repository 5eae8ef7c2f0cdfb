package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// note is one thing that is not carried over.
type note struct {
	file string
	line int
	text string
}

func (n note) String() string {
	if n.line > 0 {
		return fmt.Sprintf("%s:%d: %s", n.file, n.line, n.text)
	}
	if n.file != "" {
		return n.file + ": " + n.text
	}
	return n.text
}

// LostImage starts the note for an image that is not carried over.
const LostImage = "THE IMAGE, so a release will lack it until you add it: "

func (n note) isLostImage() bool { return strings.HasPrefix(n.text, LostImage) }

func (n note) rank() int {
	if n.isLostImage() {
		return 0
	}
	return 1
}

// Dropped lists what could not be carried over. Lost images come first, and the rest is sorted by file and line.
func (d *Draft) Dropped() (list []string) {
	slices.SortStableFunc(d.notes, func(a, b note) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	for _, n := range d.notes {
		list = append(list, strings.Join(strings.Fields(progress.Plain(n.String())), " "))
	}
	return list
}

// Drop notes that something on a line of the other tool's config is not carried over.
func (d *Draft) Drop(line int, format string, args ...any) {
	d.DropIn(d.SourceFile, line, format, args...)
}

// DropIn notes that something in a file is not carried over. A line of 0 means the whole file.
func (d *Draft) DropIn(file string, line int, format string, args ...any) {
	if n := (note{file, line, fmt.Sprintf(format, args...)}); !slices.Contains(d.notes, n) {
		d.notes = append(d.notes, n)
	}
}

// LoseImage notes that a whole image is not carried over, and why.
func (d *Draft) LoseImage(file string, line int, format string, args ...any) {
	d.DropIn(file, line, LostImage+format, args...)
}

// Hints maps a key that is not converted to Viaduct's nearest equivalent.
var Hints = map[string]string{
	"signs":              `"attest.sign" signs SHA256SUMS`,
	"docker_signs":       `see "attest.sign"`,
	"sboms":              `see "attest.sbom"`,
	"brews":              `"gitRepos" can commit a formula`,
	"homebrew_casks":     `"assets" can render a cask`,
	"krews":              `"assets" can render a manifest`,
	"nfpms":              `add package to "outputs", and its keys under "package"`,
	"universal_binaries": `add darwin/universal to "platforms"`,
	"changelog":          `the notes list the commits; see "forge.notes"`,
	"snapshot":           "a build without a tag is named as by git describe",
	"blobs":              `see "store"`,
	"builds[].hooks":     `see "before"`,
	"KO_DOCKER_REPO":     `set it as "registry"`,
}

// DropOthers notes each key of a mapping that is not among the known keys. where is the mapping's path, as in
// "builds[].".
func (d *Draft) DropOthers(where string, mapping *yaml.Node, known ...string) {
	for key := range yamlfile.Pairs(mapping) {
		if slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, key.Value) }) {
			continue
		}
		name := where + key.Value
		if hint := Hints[name]; hint != "" {
			name += "; " + hint
		}
		d.Drop(key.Line, "%s", name)
	}
}
