// Package goreleaser converts a project's .goreleaser.yaml to a draft of build.yaml.
package goreleaser

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/scaffold/dialect"
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

const withoutV = `.Version | trimPrefix "v"`

func newVocabulary(project, modulePath, remote string) dialect.Vocabulary {
	words := dialect.Vocabulary{
		".Version":    withoutV,
		".RawVersion": `printf "%v.%v.%v" .Major .Minor .Patch`,
		".Major":      ".Major",
		".Minor":      ".Minor",
		".Patch":      ".Patch",
		".Prerelease": ".Prerelease",
		// Viaduct also releases the commits after a tag, and they must not be named like the tag.
		".Tag":             ".Version",
		".Summary":         ".Git.Describe",
		".Branch":          ".Git.Branch",
		".Commit":          ".Git.Commit",
		".FullCommit":      ".Git.Commit",
		".ShortCommit":     ".Git.ShortCommit",
		".Date":            ".Date",
		".CommitDate":      ".Date",
		".Timestamp":       ".Timestamp",
		".CommitTimestamp": ".Timestamp",
		".IsGitDirty":      ".Git.Dirty",
		".IsGitClean":      "not .Git.Dirty",
		".GitTreeState":    dialect.TreeState,
		".IsSnapshot":      "not .Git.Tag",
		".IsNightly":       "false",
		".ProjectName":     strconv.Quote(project),
		".ModulePath":      strconv.Quote(modulePath),
		".Os":              ".OS",
		".Arch":            ".Arch",
		".Arm":             dialect.ArmVersion,
		".Amd64":           `or (and (eq .Arch "amd64") (or .Variant "v1")) ""`,
		".Mips":            `or (and (eq .Arch "mips" "mipsle" "mips64" "mips64le") (or .Variant "hardfloat")) ""`,
		"title":            "title",
		"tolower":          "lower",
		"toupper":          "upper",
	}
	if remote != "" {
		words[".GitURL"] = strconv.Quote(remote)
	}
	return words
}

// migration holds the state of one conversion of a GoReleaser config.
type migration struct {
	*draft.Draft
	project string
	words   dialect.Vocabulary
	env     []conf.Value
}

// Convert converts archives to bundles, and "dockers" and "kos" to images.
func Convert(ctx context.Context, root string) (*draft.Draft, error) {
	g := migration{Draft: draft.New(ctx, root, "Converted from GoReleaser.")}
	config, err := g.ReadConfig(root,
		".goreleaser.yaml", ".goreleaser.yml",
		"goreleaser.yaml", "goreleaser.yml",
		".config/goreleaser.yaml", ".config/goreleaser.yml",
	)
	if err != nil {
		return nil, err
	}
	top, _ := draft.Locate(root, ".")
	g.project = g.projectName(config, top)
	g.words = newVocabulary(g.project, top.ImportPath, g.Checkout.Remote)
	for _, setting := range conf.Values(config, "env") { // each variable can use the earlier ones
		g.env = append(g.env, g.Translate(g.words, setting)...)
		g.words = g.words.WithEnv([]conf.Value{setting})
	}
	g.DropOthers("", config,
		"version", "project_name", "env", "before", "builds", "archives", "checksum", "release",
		"kos", "dockers", "docker_manifests", "dockers_v2", gitLabURLs)
	g.DropStamps()
	g.before(conf.Get(config, "before"))

	builds := itemsOrDefault(conf.Get(config, "builds"))
	var binaries []binary
	for _, b := range builds {
		binaries = append(binaries, g.binariesOf(b)...)
	}
	var images []*published
	for _, i := range append(g.dockers(config), g.dockersV2(config)...) {
		images = append(images, g.dockerImage(i, binaries)...)
	}
	for _, ko := range yamlfile.Items(conf.Get(config, "kos")) {
		images = append(images, g.koImage(ko, builds)...)
	}
	g.addImages(images)
	g.archives(conf.Get(config, "archives"), binaries)
	g.release(config, top.ImportPath)
	g.checksum(conf.Get(config, "checksum"))
	return g.Finish()
}

// translateKey returns a key's value as a Viaduct template, or "".
func (g migration) translateKey(words dialect.Vocabulary, n *yaml.Node, key string) string {
	return strings.Join(conf.TextsOf(g.Translate(words, conf.Values(n, key)...)), "")
}

// projectName returns project_name, or GoReleaser's default for it. Programs and archives are named after the project.
func (g migration) projectName(config *yaml.Node, top draft.Program) string {
	name := conf.Text(config, "project_name")
	for _, host := range []string{"github", "gitlab", "gitea"} {
		if named := yamlfile.Text(config, "release", host, "name"); !strings.Contains(named, "{{") {
			name = cmp.Or(name, lastPart(named))
		}
	}
	_, project := draft.SplitProject(g.Checkout.Remote)
	ofRemote := lastPart(project)
	if top.ImportPath == "" {
		return cmp.Or(name, ofRemote, filepath.Base(g.Root))
	}
	return cmp.Or(name, ofRemote, top.Name())
}

func lastPart(project string) string { return project[strings.LastIndexByte(project, '/')+1:] }
