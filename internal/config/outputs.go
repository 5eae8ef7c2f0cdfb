package config

import (
	"cmp"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/platforms"
)

// outputKind is a value of the key "outputs". Each kind has a file of its own, which plans and writes its output.
type outputKind struct {
	name       string
	needsImage bool // if false, the kind needs Go programs
	// plan adds what one target yields. It is called for every target, selected or not,
	// so that all shards agree on what the whole release is.
	plan func(t *plannedTarget)
}

// outputKinds returns every kind. A kind may keep state, so each plan needs its own list.
func outputKinds() []outputKind {
	return []outputKind{imageOutput(), archiveOutput(), binaryOutput(), bundleOutput(), packageOutput()}
}

// Output is a file that a target yields.
type Output struct {
	record.File // without its hash and size
	// Members are programs that go into the file beside the target's own. This target's job compiles them.
	Members []Target
	Make    func(Materials) (Content, error)

	// From is set, in place of Make, for the standard output of a command that reads another output.
	From    *Output
	Command Command

	program string // the name of a binary's program, without its extension
	library string // a C library that the file is or holds
	link    string // a link that a bundle holds, if its files have been read
}

// Materials are the results of a build from which an Output is made.
type Materials struct {
	Image      v1.Image           // nil for a target without one
	Binaries   []builder.Binary   // of the target's programs
	Members    [][]builder.Binary // of each member's programs
	VersionTag string             // the version as a tag spells it
}

// Content gives the bytes of an Output. If Write is nil, the output is one of the target's programs, unchanged.
type Content struct {
	Program int // an index into Materials.Binaries
	Write   func(io.Writer) error
	// Key, if not empty, covers every input of Write, so that a cached result can be used instead of calling Write.
	Key string

	Contents *record.Contents // of a bundle or a package
}

// plannedTarget is a target whose outputs are being planned.
type plannedTarget struct {
	scope
	Target
	component  resolved
	settings   PerPlatform
	at         Position // of its platform
	isSelected bool
	taken      names
	archTags   []record.Name
}

// wantedKinds returns the kinds that the key "outputs" asks for.
func (s scope) wantedKinds(kinds []outputKind, key list) []outputKind {
	words := s.words(key)
	if key == nil {
		words = list{{Value: imageOutput().name}}
	}
	var known, wanted []string
	for _, kind := range kinds {
		known = append(known, kind.name)
	}
	for _, word := range words {
		wanted = append(wanted, word.Value)
		if !slices.Contains(known, word.Value) {
			all := "; there are " + english.WordSeries(known, "and")
			s.problem(word.At, "unknown output %q%s", word.Value, cmp.Or(suggest.Hint(word.Value, known), all))
		}
	}
	return slices.DeleteFunc(slices.Clone(kinds), func(k outputKind) bool { return !slices.Contains(wanted, k.name) })
}

func needsImage(kinds []outputKind) bool {
	return slices.ContainsFunc(kinds, func(k outputKind) bool { return k.needsImage })
}

// planOutputs works out what the target yields, and under which names.
func (t *plannedTarget) planOutputs(kinds []outputKind) {
	c, settings := t.component, t.settings
	wanted := t.wantedKinds(kinds, settings.Outputs)
	if settings.Outputs != nil && len(settings.Outputs) == 0 && len(settings.Derive) == 0 {
		t.problem(c.At, "%s has no outputs", t.name)
	}
	needsPrograms := slices.ContainsFunc(wanted, func(k outputKind) bool { return !k.needsImage })
	if !settings.hasDockerfile() || settings.Go.At.Line > 0 {
		t.Programs = t.programPaths(settings.Go, c.At)
	} else if needsPrograms {
		t.problem(c.At, `%s has a Dockerfile and no "go" key, so it has no binary to publish`, t.name)
	}
	if needsImage(wanted) {
		t.Image = &Image{}
		t.checkHasImage()
	}
	for _, kind := range wanted {
		kind.plan(t)
	}
	t.planDerived()
}

// file returns a file that the target yields.
func (t *plannedTarget) file(name string, kind record.Kind) record.File {
	f := record.NamedFile(name, kind)
	f.Component = t.name
	f.Platform = t.platform.AnyOSVersion()
	return f
}

func hasImages(p platforms.Platform) bool {
	return p.OS == "linux" || p.OS == "windows" || p.OS == "freebsd"
}

func (t *plannedTarget) checkHasImage() {
	if !hasImages(t.platform) {
		t.problem(t.at, "there are no container images for %s; "+
			`give it "outputs: [binary]", for the component or under "overrides"`, t.platform)
	}
	c := t.component
	_, unexpanded := c.scope.try(c.Image.Repository.Value)
	if err := checkRepository(c.repository); err != nil && unexpanded == nil {
		t.problem(c.repositoryPosition(), "%v", err)
	}
}

func (c resolved) repositoryPosition() Position { return c.Image.Repository.or("", c.Name.At).At }

// spec returns what the target must yield. Call it only after all targets are planned, because a later target may add
// to a shared output.
func (t *plannedTarget) spec() record.TargetSpec {
	spec := record.TargetSpec{
		Platform: t.platform,
		Image:    t.PushImage,
		ArchTags: t.archTags,
		Smoke:    t.settings.Smoke.Enabled.On,
	}
	for _, output := range t.Outputs {
		spec.Outputs = append(spec.Outputs, output.File)
	}
	return spec
}
