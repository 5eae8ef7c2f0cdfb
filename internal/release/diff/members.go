package diff

import (
	"path"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
)

// memberChanges compares the files of two images or archives, and the programs among them.
func (c *comparison) memberChanges(from, to listing) (changes []Change) {
	from, to = withPairedNames(c.from.Release, from, to), withPairedNames(c.to.Release, to, from)
	oldParents, newParents := parentsIn(from), parentsIn(to)
	for _, name := range keysOf(from, to) {
		was, inFrom := from[name]
		now, inTo := to[name]
		// Each layer repeats the folders above its files, so such a folder in one layer alone says nothing.
		if inFrom != inTo && (inFrom && oldParents[name] || inTo && newParents[name]) {
			continue
		}
		if inFrom && inTo && was.Mode == now.Mode && c.haveSameContent(was, now) {
			continue
		}
		change := c.memberChange(name, was, now)
		change.Action = actionOf(inFrom, inTo)
		changes = append(changes, change)
		changes = append(changes, programChanges(was, now)...)
	}
	return changes
}

// withPairedNames takes the version out of each name that the other side lacks.
func withPairedNames[V any](r *record.Release, ours, theirs map[string]V) map[string]V {
	spelling := strings.NewReplacer(versionPairs(r.Version)...)
	paired := map[string]V{}
	for _, name := range keysOf(ours, nil) {
		key := spelling.Replace(name)
		_, isShared := theirs[name]
		_, isTaken := paired[key]
		if isShared || isTaken {
			key = name
		}
		paired[key] = ours[name]
	}
	return paired
}

// parentsIn returns the folders that hold anything.
func parentsIn(files listing) map[string]bool {
	parents := map[string]bool{}
	for name := range files {
		parents[path.Dir(name)] = true
	}
	return parents
}

func (c *comparison) haveSameContent(was, now member) bool {
	return was.Sum == now.Sum || was.Text != "" && now.Text != "" && c.isNoNews(was.Text, now.Text)
}

func (c *comparison) memberChange(name string, was, now member) Change {
	change := Change{Kind: Content, Name: name, Where: []Place{{FromSize: was.Size, ToSize: now.Size}}}
	if was.Go != nil || now.Go != nil {
		change.Kind = Program
	}
	news := c.news(was.Text, now.Text)
	switch {
	case was.Sum == "" || now.Sum == "": // it was added or removed
	case was.Mode != now.Mode:
		change.From = was.Mode
		change.To = now.Mode
	case len(news) == 1 && !secretName.MatchString(news[0].from+news[0].to):
		change.From = strings.TrimSpace(news[0].from)
		change.To = strings.TrimSpace(news[0].to)
	}
	return change
}

// programChanges compares what two builds of a Go program were made of.
func programChanges(was, now member) []Change {
	if was.Go == nil || now.Go == nil {
		return nil
	}
	return append(valueChanges(Go, was.Go, now.Go), valueChanges(Module, was.Modules, now.Modules)...)
}
