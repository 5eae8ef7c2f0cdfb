package diff

import (
	"cmp"
	"slices"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
)

// Report is the result of a comparison. Its JSON form is the output of "diff --json".
type Report struct {
	From        Header   `json:"from"`
	To          Header   `json:"to"`
	Differs     bool     `json:"differs"`
	Changes     []Change `json:"changes"`
	NotCompared []Gap    `json:"notCompared"`

	shared []Place // the components and platforms that both releases have
}

// Header identifies one side.
type Header struct {
	Name       string    `json:"name"`
	Version    string    `json:"version"`
	Profile    string    `json:"profile,omitempty"`
	Commit     string    `json:"commit"`
	CommitTime time.Time `json:"commitTime"`
	Notes      []string  `json:"notes,omitempty"` // such as "preview"
}

// Kind says what a change is of.
type Kind string

// The kinds.
const (
	Component  Kind = "component"
	Platform   Kind = "platform"
	Base       Kind = "base"
	Go         Kind = "go" // the version, and the settings of the build
	Module     Kind = "module"
	Setting    Kind = "setting"
	Annotation Kind = "annotation"
	Program    Kind = "program"
	Content    Kind = "content" // any other file inside an image or a bundle
	Image      Kind = "image"   // its size, or a digest that nothing else explains
	Chart      Kind = "chart"
	Artifact   Kind = "artifact"
	File       Kind = "file"
	Release    Kind = "release" // signatures and the like
	Digest     Kind = "digest"  // of anything else
)

// kinds returns them in the order of a report.
func kinds() []Kind {
	return []Kind{
		Component, Platform, Base, Go, Module, Setting, Annotation, Program, Content, Image, Chart, Artifact,
		File, Release, Digest,
	}
}

// Action says what became of a thing.
type Action string

// The actions.
const (
	Added   Action = "added"
	Removed Action = "removed"
	Changed Action = "changed"
)

// Change is one difference, with every place that has it.
type Change struct {
	Kind   Kind    `json:"kind"`
	Name   string  `json:"name"`
	Action Action  `json:"action"`
	From   string  `json:"from,omitempty"`
	To     string  `json:"to,omitempty"`
	Where  []Place `json:"where,omitempty"` // empty for the release as a whole

	group string // folds changes whose names differ by platform
}

// Place is an image or a file that has a change. The sizes are those of the thing that changed, if it has one.
type Place struct {
	Component string `json:"component,omitempty"`
	Platform  string `json:"platform,omitempty"`
	File      string `json:"file,omitempty"`
	FromSize  int64  `json:"fromSize,omitempty"`
	ToSize    int64  `json:"toSize,omitempty"`
}

// Gap is content whose digests differ, and that could not be read.
type Gap struct {
	What  string  `json:"what"`
	Why   string  `json:"why"`
	Where []Place `json:"where"`
}

func newReport(from, to Side, found findings) Report {
	r := Report{
		From:        headerOf(from),
		To:          headerOf(to),
		Differs:     len(found.changes) > 0,
		Changes:     foldChanges(found.changes),
		NotCompared: foldGaps(found.gaps),
	}
	theirs := targetsOf(to.Release)
	r.shared = slices.DeleteFunc(targetsOf(from.Release), func(p Place) bool { return !slices.Contains(theirs, p) })
	return r
}

func headerOf(s Side) Header {
	r := s.Release
	return Header{
		Name:       s.Name,
		Version:    r.Version,
		Profile:    r.Profile,
		Commit:     r.Commit,
		CommitTime: r.CommitTime,
		Notes:      notesOf(s),
	}
}

func notesOf(s Side) (notes []string) {
	state := s.Release.StateWith(s.Yank)
	if state != record.StateComplete {
		notes = append(notes, string(state))
	}
	if s.Release.IsDirty() {
		notes = append(notes, "dirty")
	}
	return notes
}

// foldChanges joins the changes that differ only in their places, and sorts the result.
func foldChanges(changes []Change) []Change {
	type identity struct {
		kind           Kind
		action         Action
		name, from, to string
	}
	folded := []Change{}
	seen := map[identity]int{}
	for _, c := range changes {
		id := identity{kind: c.Kind, action: c.Action, name: cmp.Or(c.group, c.Name), from: c.From, to: c.To}
		if i, ok := seen[id]; ok {
			folded[i].Where = withPlaces(folded[i].Where, c.Where)
			continue
		}
		seen[id] = len(folded)
		folded = append(folded, c)
	}
	order := kinds()
	slices.SortStableFunc(folded, func(a, b Change) int {
		return cmp.Or(slices.Index(order, a.Kind)-slices.Index(order, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return folded
}

// foldGaps joins the gaps of one sort. A reason often holds a digest, so the first reason stands for all.
func foldGaps(gaps []Gap) []Gap {
	folded := []Gap{}
	for _, gap := range gaps {
		if i := slices.IndexFunc(folded, func(g Gap) bool { return g.What == gap.What }); i >= 0 {
			folded[i].Where = withPlaces(folded[i].Where, gap.Where)
		} else {
			folded = append(folded, gap)
		}
	}
	return folded
}

func withPlaces(places, more []Place) []Place {
	for _, place := range more {
		if !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places
}
