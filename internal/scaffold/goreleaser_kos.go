package scaffold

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
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// koImage converts an item of "kos" to a list of one component, or none.
func (g migration) koImage(ko *yaml.Node, builds []*yaml.Node) []*published {
	if g.isSkipped(ko) {
		return nil
	}
	id := cmp.Or(conf.Text(ko, "build"), conf.Text(ko, "id"), g.project)
	i := slices.IndexFunc(builds, func(b *yaml.Node) bool { return cmp.Or(conf.Text(b, "id"), g.project) == id })
	if i < 0 && conf.Text(ko, "build") != "" {
		g.LoseImage(g.SourceFile, ko.Line, "there is no build %s", id)
		return nil
	}
	b := builds[max(i, 0)]
	g.DropOthers("kos[].", ko,
		"id", "build", "main", "working_dir", "base_image", "labels", "annotations", "user", "repository",
		"repositories", "platforms", "tags", "ldflags", "flags", "env", "bare", "base_import_paths",
		"preserve_import_paths", "disable")
	dir := cmp.Or(conf.Text(ko, "working_dir"), conf.Text(b, "dir"))
	programs := g.program(dir, cmp.Or(conf.Text(ko, "main"), conf.Text(b, "main")), ko.Line)
	if programs == nil {
		g.LoseImage(g.SourceFile, ko.Line, "it has no program")
		return nil
	}
	p := programs[0]
	c := &draft.Component{Platforms: koPlatforms(g.Draft, conf.FirstOf(conf.Values(ko, "platforms"), conf.Defaults("linux/amd64")))}
	c.Keys.Go = g.settings(g.words, b, withoutKey(ko, "tags"))
	c.Keys.Go.Path = koPath(p)
	c.Keys.Go.SetProgram(p)
	c.Keys.Image = koImage(g.Root, p, g.translateKey(g.words, ko, "base_image"))
	c.Keys.Image.User = conf.Text(ko, "user")
	c.Keys.Image.Labels = g.overlay(nil, conf.SettingsOf(conf.Get(ko, "labels")))
	c.Keys.Image.Annotations = g.annotations(conf.SettingsOf(conf.Get(ko, "annotations")))
	return []*published{{component: c, line: ko.Line, names: g.imageNames(koNames(ko, p)), variant: "ko"}}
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

func koNames(ko *yaml.Node, p draft.Program) (names []conf.Value) {
	var below string
	switch {
	case conf.Text(ko, "preserve_import_paths") == "true":
		below = "/" + p.ImportPath
	case conf.Text(ko, "base_import_paths") == "true":
		below = "/" + path.Base(p.ImportPath)
	case conf.Text(ko, "bare") != "true":
		hash := md5.Sum([]byte(strings.ToLower(p.ImportPath))) //nolint:gosec // as above
		below = fmt.Sprintf("/%s-%x", path.Base(p.ImportPath), hash)
	}
	repositories := append(conf.Values(ko, "repositories"), conf.Values(ko, "repository")...)
	for _, repository := range conf.FirstOf(repositories, conf.Defaults("{{.Env.KO_DOCKER_REPO}}")) {
		for _, tag := range conf.FirstOf(conf.Values(ko, "tags"), conf.Defaults("latest")) {
			name := repository.Text + strings.ToLower(below) + ":" + tag.Text
			names = append(names, conf.Value{Text: name, Line: cmp.Or(tag.Line, ko.Line)})
		}
	}
	return names
}
