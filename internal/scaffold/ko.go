package scaffold

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/scaffold/dialect"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

var koDialect = dialect.Vocabulary{
	".Date":                ".Date",
	".Timestamp":           ".Timestamp",
	".GoEnv.GOOS":          ".OS",
	".GoEnv.GOARCH":        ".Arch",
	".Git.Branch":          ".Git.Branch",
	".Git.Tag":             ".Git.LastTag",
	".Git.ShortCommit":     ".Git.ShortCommit",
	".Git.FullCommit":      ".Git.Commit",
	".Git.CommitDate":      ".Date",
	".Git.CommitTimestamp": ".Timestamp",
	".Git.IsDirty":         ".Git.Dirty",
	".Git.IsClean":         "not .Git.Dirty",
	".Git.TreeState":       dialect.TreeState,
}

// readKo reads ko's config. override is the value of KO_CONFIG_PATH, which names a file or a folder.
func (d *Draft) readKo(override string) (*yaml.Node, error) {
	if override != "" {
		if info, err := os.Stat(override); err != nil || !info.IsDir() {
			return d.readConfig("", override)
		}
		return d.readConfig(override, ".ko.yaml", ".ko.yml")
	}
	config, err := d.readConfig(d.root, ".ko.yaml", ".ko.yml")
	if errors.Is(err, noFileError(".ko.yaml")) { // ko needs no file
		d.drop(0, "any settings, since there is no .ko.yaml here, and KO_CONFIG_PATH names none")
		return nil, nil
	}
	return config, err
}

// FromKo converts .ko.yaml to a draft. The draft builds the programs that .ko.yaml, the manifests or the scripts name.
func FromKo(ctx context.Context, root string, getenv func(string) string) (*Draft, error) {
	d := newDraft(ctx, root, "Converted from ko. KO_DOCKER_REPO serves as the registry, unless one is set here.\n"+
		"Repositories are named as by ko's --base-import-paths.")
	config, err := d.readKo(getenv("KO_CONFIG_PATH"))
	if err != nil {
		return nil, err
	}
	programs, err := d.findPrograms()
	if err != nil {
		return nil, err
	}
	d.dropOthers("", config,
		"defaultBaseImage", "baseImageOverrides", "defaultPlatforms",
		"defaultEnv", "defaultFlags", "defaultLdflags", "builds")
	fromEnv := conf.Defaults(strings.Fields(strings.ReplaceAll(getenv("KO_DEFAULTPLATFORMS"), ",", " "))...)
	d.Platforms = d.koPlatforms(conf.FirstOf(fromEnv, conf.Values(config, "defaultPlatforms")))
	d.Tags = usualTags()
	d.dropStamps()

	builds := d.koBuilds(config, programs)
	bases := d.koBases(config, programs)
	defaultBase := cmp.Or(getenv("KO_DEFAULTBASEIMAGE"), conf.Text(config, "defaultBaseImage"))
	uses := d.findKoUses()
	for _, use := range uses {
		d.takeKoFlags(use)
	}
	isShipped := shipped(programs, func(p program) bool {
		return builds[p.folder()] != nil || bases[strings.ToLower(p.importPath)] != "" || p.isNamedBy(uses)
	})
	for _, p := range shippedFirst(programs, isShipped) {
		b := builds[p.folder()]
		settings := d.koSettings(p, b, config)
		if p.cgo && !settings.Cgo {
			d.dropCgo(p)
			continue
		}
		c := d.addProgram(&component{Keys: keys{Go: settings}}, p, path.Base(p.importPath))
		c.Keys.Image = koImage(root, p, cmp.Or(bases[strings.ToLower(p.importPath)], defaultBase))
		c.Keys.Image.Capabilities = conf.Texts(b, "linux_capabilities")
		if !isShipped(p) {
			d.setAside(c, p, notShipped)
		} else if c.Keys.Image.Base == "" {
			d.drop(0, `ko's default base; the built-in "static" takes its place`)
		}
	}
	d.addCharts()
	return d.finish()
}

func (d *Draft) koSettings(p program, build, config *yaml.Node) goSettings {
	// A build's own list replaces the default.
	either := func(own, otherwise string) []conf.Value {
		return conf.FirstOf(conf.Values(build, own), conf.Values(config, otherwise))
	}
	env := either("env", "defaultEnv")
	words := koDialect.WithEnv(env)
	s := goSettings{Path: p.koPath(), Ldflags: conf.TextsOf(d.translate(words, either("ldflags", "defaultLdflags")...))}
	s.Env, s.Cgo = d.goEnv(append(conf.Defaults(p.env...), d.translate(koDialect, env...)...))
	s.takeFlags(conf.TextsOf(d.translate(words, either("flags", "defaultFlags")...)))
	return s
}

// koBuilds returns the entries of "builds" by their programs' folders.
func (d *Draft) koBuilds(config *yaml.Node, programs []program) map[string]*yaml.Node {
	builds := map[string]*yaml.Node{}
	for _, b := range yamlfile.Items(conf.Get(config, "builds")) {
		d.dropOthers("builds[].", b, "id", "dir", "main", "env", "flags", "ldflags", "linux_capabilities")
		main := conf.Text(b, "main")
		folder := packageFolder(conf.Text(b, "dir"), main)
		i := slices.IndexFunc(programs, func(p program) bool { return p.folder() == folder || p.importPath == main })
		if i < 0 {
			d.drop(b.Line, "this build, since %s is not a main package here", folder)
			continue
		}
		builds[programs[i].folder()] = b
	}
	return builds
}

// koBases returns "baseImageOverrides" by import path, in lower case.
func (d *Draft) koBases(config *yaml.Node, programs []program) map[string]string {
	bases := map[string]string{}
	for key, base := range yamlfile.Pairs(conf.Get(config, "baseImageOverrides")) {
		bases[strings.ToLower(key.Value)] = base.Value
		if !slices.ContainsFunc(programs, func(p program) bool { return strings.EqualFold(p.importPath, key.Value) }) {
			d.drop(key.Line, "the base of %s, which is not a main package here", key.Value)
		}
	}
	return bases
}

// koPath returns the path at which ko puts a program in its image.
func (p program) koPath() string { return "/ko-app/" + path.Base(p.importPath) }

// koImage returns the image settings that a deployment of a ko image may rely on: kodata, KO_DATA_PATH and PATH.
func koImage(root string, p program, base string) image {
	env := map[string]string{"KO_DATA_PATH": "/var/run/ko"}
	if base == "" { // another base's PATH is not known here
		env["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/ko-app"
	}
	data := file{Dst: "/var/run/ko"}
	if _, err := os.Stat(filepath.Join(root, p.folder(), "kodata")); err == nil {
		data.Src = path.Join(p.folder(), "kodata")
	}
	return image{Base: base, Env: env, Files: []file{data}}
}

// koPlatforms converts ko's list of platforms. A value such as "all" depends on the base image, so it gives the default
// platforms and a note.
func (d *Draft) koPlatforms(list []conf.Value) []string {
	for _, p := range list {
		if !strings.Contains(p.Text, "/") {
			d.drop(p.Line, "the platforms %q, which ko takes from the base; list those that you ship", p.Text)
			list = nil
		}
	}
	return conf.FirstOf(conf.TextsOf(list), []string{"linux/amd64", "linux/arm64"})
}
