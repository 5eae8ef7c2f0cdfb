package config

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
)

// Opener reads a file's content from the start.
type Opener = func() (io.ReadCloser, error)

// trial makes a chart or an asset for a release with placeholder digests, to find mistakes before anything is built.
type trial func(sketch *record.Release)

// addExtras adds the parts of a plan that belong to no component: commands, registries, charts, assets and the page.
func (p *Project) addExtras(ctx context.Context, plan *Plan, taken names) {
	spec := &plan.Release
	plan.AwaitsBefore = p.awaitsBefore()
	plan.Given = map[string]Opener{}
	for _, keys := range p.settings.Before {
		plan.Before = append(plan.Before, p.top().command(keys))
	}
	if spec.Version == "" { // already reported
		return
	}
	p.addRegistries(spec)
	spec.Checksums = p.checksumsName(taken)
	trials := slices.Concat(
		p.addCharts(plan, taken),
		p.addArtifacts(plan, taken),
		p.addAssets(ctx, plan, taken),
		p.addPage(ctx, plan),
		p.addGitRepos(plan),
	)
	p.aboutFiles(func() { p.checkPageNamesDiffer(*spec) })
	slices.SortFunc(spec.Given, record.CompareFiles)
	if p.err() != nil || len(p.options.Tags) > 0 {
		return
	}
	whole := spec.Local()
	if p.options.Push {
		whole, _, _ = spec.Pushed()
	}
	for _, try := range trials {
		try(whole.Sketch())
	}
	if p.options.ShowNotes {
		plan.Notes = p.shownNotes(ctx, whole.Sketch())
	}
}

func (p *Project) addRegistries(spec *record.Spec) {
	check := func(prefix string, at Position) string {
		prefix = strings.TrimRight(strings.TrimSpace(prefix), "/")
		if err := registry.CheckPrefix(prefix); err != nil {
			p.problems.Add(at, "%v", err)
		}
		return prefix
	}
	for _, item := range p.settings.ExtraRegistries {
		if !p.options.Push && !p.expands(item) {
			spec.Unexpanded = append(spec.Unexpanded, "extraRegistries")
		} else if prefix, ok := p.top().expand(item); ok && strings.TrimSpace(prefix) != "" {
			spec.ExtraRegistries = append(spec.ExtraRegistries, check(prefix, item.At))
		}
	}
	for _, prefix := range p.options.ExtraRegistries {
		spec.AddedRegistries = append(spec.AddedRegistries, check(prefix, Position{}))
	}
	if len(spec.ExtraRegistries) > 0 || p.settings.Forge.URL.set() || len(p.settings.GitRepos) > 0 {
		spec.Home = p.configuredRegistry()
	}
}

// give adds a file to the release that comes from the checkout rather than from a build.
func (p *Plan) give(f record.File, open Opener) {
	if !slices.ContainsFunc(p.Release.Given, func(other record.File) bool { return other.Name == f.Name }) {
		p.Release.Given = append(p.Release.Given, f)
		p.Given[f.SHA256] = open
	}
}

// giveSource adds the source files of a chart, an asset or the notes to the release, and returns their hash.
func (p *Plan) giveSource(files record.Tree) string {
	content := files.Encode()
	sum := sha256.Sum256(content)
	hash := hex.EncodeToString(sum[:])
	f := record.File{Name: record.SourceName(hash), SHA256: hash, Size: int64(len(content)), Kind: record.KindSource}
	p.give(f, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil })
	return hash
}
