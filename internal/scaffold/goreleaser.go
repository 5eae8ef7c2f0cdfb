package scaffold

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

func goreleaserDialect(project string) dialect {
	return dialect{
		".Version": `(.Version | trimPrefix "v")`, ".Tag": ".Git.LastTag", ".Summary": ".Git.Describe", ".ProjectName": strconv.Quote(project),
		".Major": ".Major", ".Minor": ".Minor", ".Patch": ".Patch", ".Prerelease": ".Prerelease", ".Branch": ".Git.Branch",
		".Commit": ".Git.Commit", ".FullCommit": ".Git.Commit", ".ShortCommit": ".Git.ShortCommit",
		".Date": ".Date", ".CommitDate": ".Date", ".Timestamp": ".Timestamp", ".CommitTimestamp": ".Timestamp",
		".IsGitDirty": ".Git.Dirty", ".IsGitClean": "(not .Git.Dirty)", ".GitTreeState": treeState,
		".Os": ".OS", ".Arch": ".Arch", "tolower": "lower", "toupper": "upper",
	}
}

type goreleaser struct {
	*Draft
	root, project string
	words         dialect
	env           []string
}

// FromGoReleaser converts "builds" to raw binaries, and "kos" to images.
func FromGoReleaser(root string) (*Draft, error) {
	config, err := readConfig(root, ".goreleaser.yaml", ".goreleaser.yml", "goreleaser.yaml", "goreleaser.yml", ".config/goreleaser.yaml", ".config/goreleaser.yml")
	if err != nil {
		return nil, err
	}
	g := goreleaser{Draft: &Draft{}, root: root, project: cmp.Or(text(config, "project_name"), filepath.Base(root)), env: texts(config, "env")}
	g.words = goreleaserDialect(g.project)
	for _, setting := range g.env { // GoReleaser's templates see these, and ours see only the real environment
		if name, value, _ := strings.Cut(setting, "="); !strings.Contains(value, "{{") {
			g.words[".Env."+name] = strconv.Quote(value)
		}
	}
	g.dropOthers("", config, "version", "project_name", "env", "builds", "kos")
	builds, kos := yamlfile.Items(get(config, "builds")), yamlfile.Items(get(config, "kos"))
	if len(builds) == 0 {
		builds = []*yaml.Node{{}}
	}
	g.line(0, "# Converted from GoReleaser.")
	registry := g.destination(kos)
	g.line(0, "components:")
	for _, ko := range kos {
		id := cmp.Or(text(ko, "build"), text(ko, "id"), g.project)
		i := slices.IndexFunc(builds, func(b *yaml.Node) bool { return cmp.Or(text(b, "id"), g.project) == id })
		g.image(ko, builds[max(i, 0)], registry)
	}
	for _, b := range builds {
		g.binary(b)
	}
	if len(g.names) == 0 {
		return nil, errNoPrograms
	}
	return g.Draft, nil
}

// repository returns where ko would push, split into a registry and a name, which is empty unless it is bare.
func (g goreleaser) repository(ko *yaml.Node) (registry, name string) {
	repositories := g.translate(g.words, append(texts(ko, "repositories"), texts(ko, "repository")...)...)
	if len(repositories) == 0 {
		return "", ""
	}
	if len(repositories) > 1 {
		g.drop(`the further repositories %s: copy a release there with "viaduct promote"`, strings.Join(repositories[1:], ", "))
	}
	if text(ko, "bare") == "true" {
		return path.Dir(repositories[0]), path.Base(repositories[0])
	}
	if text(ko, "base_import_paths") != "true" {
		g.drop("ko's repository names: they are now as with base_import_paths")
	}
	return repositories[0], ""
}

// destination writes the registry and the tags, which Viaduct has one of for all components.
func (g goreleaser) destination(kos []*yaml.Node) (registry string) {
	if len(kos) == 0 {
		return ""
	}
	registry, _ = g.repository(kos[0])
	tags := texts(kos[0], "tags")
	for _, ko := range kos[1:] {
		if !slices.Equal(texts(ko, "tags"), tags) {
			g.drop("the tags on line %d: all components have the same", ko.Line)
		}
	}
	if len(tags) == 0 {
		tags = []string{"latest"}
	}
	g.field(0, "registry", quote(registry))
	g.field(0, "tags", quoteList(g.translate(g.words, tags...)))
	return registry
}

func (g goreleaser) program(dir, main string, line int) (program, bool) {
	p, ok := locate(g.root, packageFolder(dir, main))
	if !ok {
		g.drop("the build on line %d: it is in no Go module", line)
	}
	return p, ok
}

// settings returns the "go" keys of a build, with a ko's own over them.
func (g goreleaser) settings(b, ko *yaml.Node) []string {
	either := func(key string, otherwise ...string) []string {
		for _, list := range [][]string{texts(ko, key), texts(b, key), otherwise} {
			if len(list) > 0 {
				return g.translate(g.words, list...)
			}
		}
		return nil
	}
	env, cgo := g.goEnv(append(g.translate(g.words, g.env...), either("env")...))
	flags, ldflags := goFlags(either("flags"), either("ldflags", "-s -w -X main.version={{.Version}} -X main.commit={{.Commit}} -X main.date={{.Date}}"))
	return []string{"ldflags", quoteList(ldflags), "tags", quoteList(g.translate(g.words, texts(b, "tags")...)), "flags", quoteList(flags), "env", quoteMap(env), "cgo", cgo}
}

func (g goreleaser) image(ko, b *yaml.Node, registry string) {
	g.dropOthers("kos[].", ko, "id", "build", "main", "working_dir", "base_image", "labels", "annotations", "user", "repository", "repositories",
		"platforms", "tags", "ldflags", "flags", "env", "bare", "base_import_paths")
	p, ok := g.program(cmp.Or(text(ko, "working_dir"), text(b, "dir")), cmp.Or(text(ko, "main"), text(b, "main")), ko.Line)
	if !ok {
		return
	}
	own, repository := g.repository(ko)
	if own != registry {
		g.drop("the registry %s: all components have the same", own)
	}
	name := g.component(path.Base(p.importPath), text(ko, "id"))
	list := texts(ko, "platforms")
	if len(list) == 0 {
		list = []string{"linux/amd64"}
	}
	pairs := func(key string) string {
		var settings []string
		for k, v := range yamlfile.Pairs(get(ko, key)) {
			if key == "labels" || k.Value != "org.opencontainers.image.version" { // Viaduct sets that one
				settings = append(settings, g.translate(g.words, k.Value+"="+v.Value)...)
			}
		}
		return quoteMap(settings)
	}
	g.field(2, "platforms", quoteList(g.koPlatforms(list)))
	g.section(2, "go", slices.Concat(p.goFields(name), []string{"path", quote("/ko-app/" + path.Base(p.importPath))}, g.settings(b, ko))...)
	g.section(2, "image", append(koImage(g.root, p, text(ko, "base_image")),
		"repository", quote(repository), "user", quote(text(ko, "user")), "labels", pairs("labels"), "annotations", pairs("annotations"))...)
}

func (g goreleaser) binary(b *yaml.Node) {
	if builder := cmp.Or(text(b, "builder"), "go"); text(b, "skip") == "true" || builder != "go" {
		g.drop("the build on line %d: it is skipped, or not of Go", b.Line)
		return
	}
	g.dropOthers("builds[].", b, "id", "builder", "dir", "main", "binary", "env", "flags", "ldflags", "tags", "goos", "goarch", "goarm", "goamd64", "ignore", "targets", "skip")
	p, ok := g.program(text(b, "dir"), text(b, "main"), b.Line)
	if !ok {
		return
	}
	file := g.project
	if names := g.translate(g.words, texts(b, "binary")...); len(names) > 0 {
		file = path.Base(names[0])
	}
	name := g.component(cmp.Or(text(b, "id"), g.project), "binary")
	g.field(2, "platforms", quoteList(g.targets(b)))
	g.line(2, "outputs: [binary]")
	g.section(2, "go", slices.Concat(p.goFields(name), []string{"path", quote("/" + file)}, g.settings(b, nil))...)
}

// The architectures that Go has for each system but Linux, which has them all.
var ports = map[string]string{
	"darwin": "amd64 arm64", "windows": "386 amd64 arm64", "freebsd": "386 amd64 arm arm64", "netbsd": "386 amd64 arm arm64",
	"openbsd": "386 amd64 arm arm64 ppc64 riscv64", "js": "wasm", "wasip1": "wasm", "aix": "ppc64", "illumos": "amd64", "solaris": "amd64",
	"dragonfly": "amd64", "plan9": "386 amd64 arm", "android": "arm64",
}

// targets multiplies a build's matrix out, less what it ignores and what Go lacks.
func (g goreleaser) targets(b *yaml.Node) (list []string) {
	add := func(target string) {
		if p, err := platforms.Parse(target); err != nil {
			g.drop("the target %s", target)
		} else if !slices.Contains(list, p.String()) {
			list = append(list, p.String())
		}
	}
	for _, target := range texts(b, "targets") {
		add(strings.ReplaceAll(target, "_", "/"))
	}
	if len(list) > 0 {
		return list
	}
	or := func(key, otherwise string) []string {
		if values := texts(b, key); len(values) > 0 {
			return values
		}
		return strings.Split(otherwise, " ")
	}
	for _, os := range or("goos", "darwin linux windows") {
		for _, arch := range or("goarch", "386 amd64 arm64") {
			for _, variant := range or("go"+arch, map[string]string{"arm": "6"}[arch]) {
				ignored := slices.ContainsFunc(yamlfile.Items(get(b, "ignore")), func(rule *yaml.Node) bool {
					return cmp.Or(text(rule, "goos"), os) == os && cmp.Or(text(rule, "goarch"), arch) == arch &&
						cmp.Or(text(rule, "goarm"), text(rule, "goamd64"), variant) == variant
				})
				if !ignored && (os == "linux" && arch != "wasm" || slices.Contains(strings.Fields(ports[os]), arch)) {
					add(path.Join(os, arch, variant))
				}
			}
		}
	}
	return list
}
