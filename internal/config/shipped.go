package config

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/viaduct-build/viaduct/internal/artifact/chart"
	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/config/shipping"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
)

// openCheckout opens the checkout that decides which files ship.
func (p *Project) openCheckout(ctx context.Context) {
	p.checkout = shipping.Open(ctx, p.Dir, p.options.Environ)
	p.read = func(name string) error { return p.checkout.Read(ctx, name) }
	p.ship = func(item shipping.Item) (shipping.Selection, error) {
		selection, err := p.checkout.Select(ctx, item)
		for _, warning := range selection.Warnings {
			p.warn(Position{}, "%s", warning)
		}
		return selection, err
	}
}

// secretFiles lists every key and secret that the config names, whatever profile, component or part is being built.
func (p *Project) secretFiles() (paths []string) {
	for _, profile := range append([]TopLevel{{}}, p.profiles...) {
		other := p.fullRelease()
		other.settings = overlay(p.plain, profile)
		add := func(s scope, t text) {
			if name, err := s.try(t.Value); err == nil && name != "" {
				paths = append(paths, p.path(p.Dir, name))
			}
		}
		add(other.top(), other.settings.Attest.Sign.Key)
		for _, w := range other.settings.Buildkit.Workers {
			add(other.top(), w.TLS.Key)
		}
		for _, c := range other.components() {
			for _, platform := range c.platforms {
				s, settings := c.on(platform.Platform)
				for _, item := range settings.Dockerfile.Secrets {
					add(s, item.Src)
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// choice reads the key "ignored" of an item.
func (p *Project) choice(key text) shipping.Choice {
	choice := shipping.Choice(key.Value)
	if !slices.Contains([]shipping.Choice{shipping.Refuse, shipping.Skip, shipping.Ship}, choice) {
		p.problems.Add(key.At, `"ignored" is skip or ship, not %.40q`, key.Value)
	}
	return choice
}

// shipOrRefuse reads an "ignored" key that cannot be "skip", because the go command or BuildKit chooses the files.
func (p *Project) shipOrRefuse(key text, howToSkip string) shipping.Choice {
	if key.Value != "" && key.Value != string(shipping.Ship) {
		p.problems.Add(key.At, `here "ignored" can only be ship; to leave files out, %s`, howToSkip)
	}
	return shipping.Choice(key.Value)
}

const chooseOnItem = `say "ignored: skip" or "ignored: ship" on this item`

// shipped returns the candidates of an item that ship.
func (p *Project) shipped(found []candidate, item shipping.Item) (files []candidate, err error) {
	item.Cure = chooseOnItem
	for _, c := range found {
		if !c.Mode.IsDir() {
			item.Files = append(item.Files, c.source)
		}
	}
	selection, err := p.ship(item)
	if err != nil {
		return nil, err
	}
	hasFiles, hasLeftOut := map[string]bool{}, map[string]bool{}
	for _, name := range item.Files {
		has := hasFiles
		if selection.LeftOut[name] {
			has = hasLeftOut
		}
		for dir := filepath.Dir(name); !has[dir]; dir = filepath.Dir(dir) {
			has[dir] = true
		}
	}
	for _, c := range found {
		if c.Mode.IsDir() && !hasFiles[c.source] {
			if err := p.checkout.CheckFolder(c.source); err != nil {
				return nil, err
			}
			if selection.AsCloned || hasLeftOut[c.source] {
				continue
			}
		}
		if selection.LeftOut[c.source] {
			continue
		}
		if c.err != nil {
			return nil, c.err
		}
		files = append(files, c)
	}
	if len(files) > maxFiles {
		return nil, fmt.Errorf("it holds more than %d files, the limit", maxFiles)
	}
	return files, nil
}

// shippedTree removes the files that do not ship from a tree. The tree's paths are relative to the project's folder.
func (p *Project) shippedTree(files record.Tree, src string, ignoredKey text) (record.Tree, error) {
	item := shipping.Item{Name: src, Ignored: p.choice(ignoredKey), Cure: chooseOnItem}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		item.Files = append(item.Files, p.path(p.Dir, name))
	}
	isManifest := func(name string, isDir bool) bool { return isDir || render.IsManifest(name) }
	if err := p.checkout.Expect(p.path(p.Dir, src), isManifest); err != nil {
		return nil, err
	}
	selection, err := p.ship(item)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return selection.LeftOut[p.path(p.Dir, name)] })
	return files, err
}

// chartFiles returns the files of a chart that ship. .helmignore applies first, so git's view of the files that it
// excludes does not matter.
func (p *Project) chartFiles(dir string, ignoredKey text) ([]manifest.File, error) {
	item := shipping.Item{Name: dir, Ignored: p.choice(ignoredKey)}
	found, err := p.candidates(collection{src: dir, place: Placement{Dst: "/"}, ignored: item.Ignored})
	if err != nil {
		return nil, err
	}
	var readable []manifest.File
	for _, c := range found {
		if c.err == nil {
			readable = append(readable, c.File)
		}
	}
	folder, err := chart.Survey(readable)
	if err != nil {
		return nil, fmt.Errorf("the chart in %s: %w", dir, err)
	}
	isPacked := func(name string, isDir bool) bool { return !folder.LeavesOut(path.Join("/", name), isDir) }
	if err := p.checkout.Expect(p.path(p.Dir, dir), isPacked); err != nil {
		return nil, err
	}
	if err := p.read(filepath.Join(p.path(p.Dir, dir), ".helmignore")); err != nil { // it may exclude itself
		return nil, err
	}
	found = slices.DeleteFunc(found, func(c candidate) bool {
		isFolder := c.Mode.IsDir() || c.err != nil && isDir(c.source) // a link that cannot ship has no mode
		return folder.LeavesOut(c.Path, isFolder)
	})
	dependencies := map[string][]string{}
	for _, c := range found {
		if dependency := folder.DependencyOf(c.Path); dependency != "" && !c.Mode.IsDir() {
			dependencies[dependency] = append(dependencies[dependency], c.source)
		}
	}
	item.Generated = slices.Collect(maps.Values(dependencies))
	found, err = p.shipped(found, item)
	return filesOf(found), err
}
