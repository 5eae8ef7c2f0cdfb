package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/artifact/ocifiles"
	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
)

func (p *Project) addArtifacts(plan *Plan, taken names) (trials []trial) {
	for _, keys := range p.settings.Artifacts {
		a, ok := p.artifactSpec(plan, keys)
		if !ok || !taken.take("repository", a.Repository, ownerAt("the artifact", keys.At), keys.At) {
			continue
		}
		taken.take("artifact name", a.Name, ownerAt("the artifact "+a.Repository, keys.At), keys.At)
		p.checkProfileArtifact(keys, a)
		src := cmp.Or(keys.Src, keys.Render)
		files, err := p.artifactFiles(p.top().text(src), keys.Ignored)
		if err != nil {
			p.fileProblem(src.At, "%v", err)
			continue
		}
		a.Source = plan.giveSource(files)
		plan.Release.Templates.Artifacts = append(plan.Release.Templates.Artifacts, a)
		trials = append(trials, func(sketch *record.Release) {
			if err := p.tryArtifact(keys, files, a, sketch); err != nil {
				p.fileProblem(keys.At, "the artifact %s: %v", a.Name, err)
			}
		})
	}
	return trials
}

func (p *Project) artifactSpec(plan *Plan, keys artifactSettings) (a record.ArtifactSpec, ok bool) {
	s := p.top()
	if !keys.Repository.set() || !keys.Type.set() || keys.Src.set() == keys.Render.set() {
		s.problem(keys.At, `an artifact needs a "repository", a "type", and either "src" or "render"`)
		return a, false
	}
	a.Repository = strings.Trim(s.line(keys.Repository), "/")
	if a.Repository == "" {
		return a, false
	}
	if err := registry.CheckRepository(a.Repository); err != nil {
		s.problem(keys.Repository.At, "%v", err)
		return a, false
	}
	a.Type = s.line(keys.Type)
	if !ocifiles.IsType(a.Type) {
		const unknown = "an artifact's type is flux, or a media type such as application/json, not %.80q"
		s.problem(keys.Type.At, unknown, a.Type)
		return a, false
	}
	a.Name = strings.ReplaceAll(a.Repository, "/", "-")
	a.Tags = s.releaseTags()
	a.IsRendered = keys.Render.set()
	a.Annotations = s.annotations(PerPlatform{}, plan.Release.Source)
	a.Annotations[specs.AnnotationTitle] = a.Name
	return a, true
}

// artifactFiles returns the files of an item, by their paths from its folder.
func (p *Project) artifactFiles(src string, ignoredKey text) (record.Tree, error) {
	isFolder := src != "" && isDir(p.path(p.Dir, src))
	found, err := p.collect(src, Placement{Dst: "/", Into: !isFolder}, ignoredKey)
	if err != nil {
		return nil, err
	}
	files := record.Tree{}
	var size int64
	for _, f := range found {
		size += f.Size
		if size > record.MaxTree {
			return nil, fmt.Errorf("%s holds more than %d MiB, the limit", src, record.MaxTree>>20)
		}
		if f.Mode.IsDir() {
			continue
		}
		files[f.Path[1:]], err = contentOf(f)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func contentOf(f manifest.File) ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (p *Project) tryArtifact(
	keys artifactSettings, files record.Tree, a record.ArtifactSpec, sketch *record.Release,
) (err error) {
	if a.IsRendered {
		files, err = render.Lasting(sketch).Each(files)
		if err != nil {
			return err
		}
	}
	hasContent := func(content []byte) bool { return len(bytes.TrimSpace(content)) > 0 }
	if !slices.ContainsFunc(slices.Collect(maps.Values(files)), hasContent) {
		return errors.New("its files are all empty; check the command that writes them")
	}
	var manifests [][]byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		isManifest := len(files) == 1 && a.IsRendered || render.IsManifest(name)
		if isManifest {
			manifests = append(manifests, files[name])
		}
		switch left := render.Unresolved(files[name]); {
		case isManifest && !a.IsRendered && strings.HasPrefix(left, "viaduct:"):
			return fmt.Errorf(`%s holds %s, and "src" copies a file as it is; use "render"`, name, left)
		case left != "" && a.IsRendered:
			p.warn(keys.At, "in %s of the artifact %s, %s is left as it is", name, a.Name, left)
		}
	}
	if a.IsRendered {
		p.checkDeploys(sketch, render.Join(manifests), keys.At, "the artifact "+a.Name, copiesAsItIs)
	}
	_, err = ocifiles.Pack(files, a, sketch.CommitTime)
	return err
}

// checkProfileArtifact refuses a profile's artifact that would take a tag of the full release's artifact.
func (p *Project) checkProfileArtifact(keys artifactSettings, ours record.ArtifactSpec) {
	if p.options.Profile == "" || p.ownRegistry() {
		return
	}
	full := p.fullRelease().top()
	isShared := func(tag string) bool { return slices.Contains(full.releaseTags(), tag) }
	for _, theirs := range p.plain.Artifacts {
		repository := strings.Trim(full.line(theirs.Repository), "/")
		if repository == ours.Repository && slices.ContainsFunc(ours.Tags, isShared) {
			const taken = "profile %s cannot publish the full release's artifact; " +
				`give it another "repository", or the profile other tags`
			p.problems.Add(keys.At, taken, p.options.Profile)
		}
	}
}
