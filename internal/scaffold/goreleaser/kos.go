package goreleaser

import (
	"cmp"
	"crypto/md5" //nolint:gosec // ko names repositories with it
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/scaffold/ko"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// koImage converts an item of "kos" to a list of one component, or none.
func (g migration) koImage(entry *yaml.Node, builds []*yaml.Node) []*published {
	if g.isSkipped(entry) {
		return nil
	}
	id := cmp.Or(conf.Text(entry, "build"), conf.Text(entry, "id"), g.project)
	i := slices.IndexFunc(builds, func(b *yaml.Node) bool { return cmp.Or(conf.Text(b, "id"), g.project) == id })
	if i < 0 && conf.Text(entry, "build") != "" {
		g.LoseImage(g.SourceFile, entry.Line, "there is no build %s", id)
		return nil
	}
	b := builds[max(i, 0)]
	g.DropOthers("kos[].", entry,
		"id", "build", "main", "working_dir", "base_image", "labels", "annotations", "user", "repository",
		"repositories", "platforms", "tags", "ldflags", "flags", "env", "bare", "base_import_paths",
		"preserve_import_paths", "disable")
	dir := cmp.Or(conf.Text(entry, "working_dir"), conf.Text(b, "dir"))
	programs := g.program(dir, cmp.Or(conf.Text(entry, "main"), conf.Text(b, "main")), entry.Line)
	if programs == nil {
		g.LoseImage(g.SourceFile, entry.Line, "it has no program")
		return nil
	}
	p := programs[0]
	wanted := conf.FirstOf(conf.Values(entry, "platforms"), conf.Defaults("linux/amd64"))
	c := &draft.Component{Platforms: ko.PlatformList(g.Draft, wanted)}
	c.Keys.Go = g.settings(g.words, b, withoutKey(entry, "tags"))
	c.Keys.Go.Path = ko.ProgramPath(p)
	c.Keys.Go.SetProgram(p)
	c.Keys.Image = ko.ImageSettings(g.Root, p, g.translateKey(g.words, entry, "base_image"))
	c.Keys.Image.User = conf.Text(entry, "user")
	c.Keys.Image.Labels = g.overlay(nil, conf.SettingsOf(conf.Get(entry, "labels")))
	c.Keys.Image.Annotations = g.annotations(conf.SettingsOf(conf.Get(entry, "annotations")))
	return []*published{{component: c, line: entry.Line, names: g.imageNames(koNames(entry, p)), variant: "ko"}}
}

// withoutKey copies a mapping without one key. "tags" means image tags in "kos", but build tags in "builds".
func withoutKey(mapping *yaml.Node, unwanted string) *yaml.Node {
	rest := &yaml.Node{Kind: yaml.MappingNode, Line: mapping.Line}
	for key, value := range yamlfile.Pairs(mapping) {
		if key.Value != unwanted {
			rest.Content = append(rest.Content, key, value)
		}
	}
	return rest
}

func koNames(entry *yaml.Node, p draft.Program) (names []conf.Value) {
	var below string
	switch {
	case conf.Text(entry, "preserve_import_paths") == "true":
		below = "/" + p.ImportPath
	case conf.Text(entry, "base_import_paths") == "true":
		below = "/" + path.Base(p.ImportPath)
	case conf.Text(entry, "bare") != "true":
		hash := md5.Sum([]byte(strings.ToLower(p.ImportPath))) //nolint:gosec // as above
		below = fmt.Sprintf("/%s-%x", path.Base(p.ImportPath), hash)
	}
	repositories := append(conf.Values(entry, "repositories"), conf.Values(entry, "repository")...)
	for _, repository := range conf.FirstOf(repositories, conf.Defaults("{{.Env.KO_DOCKER_REPO}}")) {
		for _, tag := range conf.FirstOf(conf.Values(entry, "tags"), conf.Defaults("latest")) {
			name := repository.Text + strings.ToLower(below) + ":" + tag.Text
			names = append(names, conf.Value{Text: name, Line: cmp.Or(tag.Line, entry.Line)})
		}
	}
	return names
}
