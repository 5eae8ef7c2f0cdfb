// Package ko converts a project's .ko.yaml, and the calls of ko in its scripts, to a draft of build.yaml.
package ko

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
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

var vocabulary = dialect.Vocabulary{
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

// readConfig reads ko's config. override is the value of KO_CONFIG_PATH, which names a file or a folder.
func readConfig(d *draft.Draft, override string) (*yaml.Node, error) {
	if override != "" {
		if info, err := os.Stat(override); err != nil || !info.IsDir() {
			return d.ReadConfig("", override)
		}
		return d.ReadConfig(override, ".ko.yaml", ".ko.yml")
	}
	config, err := d.ReadConfig(d.Root, ".ko.yaml", ".ko.yml")
	if errors.Is(err, draft.NoFileError(".ko.yaml")) { // ko needs no file
		d.Drop(0, "any settings, since there is no .ko.yaml here, and KO_CONFIG_PATH names none")
		return nil, nil
	}
	return config, err
}

// Convert converts .ko.yaml to a draft. The draft builds the programs that .ko.yaml, the manifests or the scripts name.
func Convert(ctx context.Context, root string, getenv func(string) string) (*draft.Draft, error) {
	d := draft.New(ctx, root, "Converted from ko. KO_DOCKER_REPO serves as the registry, unless one is set here.\n"+
		"Repositories are named as by ko's --base-import-paths.")
	config, err := readConfig(d, getenv("KO_CONFIG_PATH"))
	if err != nil {
		return nil, err
	}
	programs, err := d.FindPrograms()
	if err != nil {
		return nil, err
	}
	d.DropOthers("", config,
		"defaultBaseImage", "baseImageOverrides", "defaultPlatforms",
		"defaultEnv", "defaultFlags", "defaultLdflags", "builds")
	fromEnv := conf.Defaults(strings.Fields(strings.ReplaceAll(getenv("KO_DEFAULTPLATFORMS"), ",", " "))...)
	d.Platforms = PlatformList(d, conf.FirstOf(fromEnv, conf.Values(config, "defaultPlatforms")))
	d.Tags = draft.UsualTags()
	d.DropStamps()

	builds := buildsByFolder(d, config, programs)
	bases := basesByImportPath(d, config, programs)
	defaultBase := cmp.Or(getenv("KO_DEFAULTBASEIMAGE"), conf.Text(config, "defaultBaseImage"))
	uses := findUses(d)
	for _, use := range uses {
		takeFlags(d, use)
	}
	isShipped := draft.Shipped(programs, func(p draft.Program) bool {
		return builds[p.Folder()] != nil || bases[strings.ToLower(p.ImportPath)] != "" || isNamedBy(p, uses)
	})
	for _, p := range draft.ShippedFirst(programs, isShipped) {
		b := builds[p.Folder()]
		settings := goSettings(d, p, b, config)
		if p.Cgo && !settings.Cgo {
			d.DropCgo(p)
			continue
		}
		c := d.AddProgram(&draft.Component{Keys: draft.Keys{Go: settings}}, p, path.Base(p.ImportPath))
		c.Keys.Image = ImageSettings(root, p, cmp.Or(bases[strings.ToLower(p.ImportPath)], defaultBase))
		c.Keys.Image.Capabilities = conf.Texts(b, "linux_capabilities")
		if !isShipped(p) {
			d.SetAside(c, p, draft.NotShipped)
		} else if c.Keys.Image.Base == "" {
			d.Drop(0, `ko's default base; the built-in "static" takes its place`)
		}
	}
	d.AddCharts()
	return d.Finish()
}

func goSettings(d *draft.Draft, p draft.Program, build, config *yaml.Node) draft.GoSettings {
	// A build's own list replaces the default.
	either := func(own, otherwise string) []conf.Value {
		return conf.FirstOf(conf.Values(build, own), conf.Values(config, otherwise))
	}
	env := either("env", "defaultEnv")
	words := vocabulary.WithEnv(env)
	s := draft.GoSettings{
		Path:    ProgramPath(p),
		Ldflags: conf.TextsOf(d.Translate(words, either("ldflags", "defaultLdflags")...)),
	}
	s.Env, s.Cgo = d.GoEnv(append(conf.Defaults(p.Env...), d.Translate(vocabulary, env...)...))
	s.TakeFlags(conf.TextsOf(d.Translate(words, either("flags", "defaultFlags")...)))
	return s
}

// buildsByFolder returns the entries of "builds" by their programs' folders.
func buildsByFolder(d *draft.Draft, config *yaml.Node, programs []draft.Program) map[string]*yaml.Node {
	builds := map[string]*yaml.Node{}
	for _, b := range yamlfile.Items(conf.Get(config, "builds")) {
		d.DropOthers("builds[].", b, "id", "dir", "main", "env", "flags", "ldflags", "linux_capabilities")
		main := conf.Text(b, "main")
		folder := draft.PackageFolder(conf.Text(b, "dir"), main)
		i := slices.IndexFunc(programs, func(p draft.Program) bool {
			return p.Folder() == folder || p.ImportPath == main
		})
		if i < 0 {
			d.Drop(b.Line, "this build, since %s is not a main package here", folder)
			continue
		}
		builds[programs[i].Folder()] = b
	}
	return builds
}

// basesByImportPath returns "baseImageOverrides" by import path, in lower case.
func basesByImportPath(d *draft.Draft, config *yaml.Node, programs []draft.Program) map[string]string {
	bases := map[string]string{}
	for key, base := range yamlfile.Pairs(conf.Get(config, "baseImageOverrides")) {
		bases[strings.ToLower(key.Value)] = base.Value
		isNamed := func(p draft.Program) bool { return strings.EqualFold(p.ImportPath, key.Value) }
		if !slices.ContainsFunc(programs, isNamed) {
			d.Drop(key.Line, "the base of %s, which is not a main package here", key.Value)
		}
	}
	return bases
}

// ProgramPath returns the path at which ko puts a program in its image.
func ProgramPath(p draft.Program) string { return "/ko-app/" + path.Base(p.ImportPath) }

// ImageSettings returns the image settings that a deployment of a ko image may rely on: kodata, KO_DATA_PATH and PATH.
func ImageSettings(root string, p draft.Program, base string) draft.Image {
	env := map[string]string{"KO_DATA_PATH": "/var/run/ko"}
	if base == "" { // another base's PATH is not known here
		env["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/ko-app"
	}
	data := draft.File{Dst: "/var/run/ko"}
	if _, err := os.Stat(filepath.Join(root, p.Folder(), "kodata")); err == nil {
		data.Src = path.Join(p.Folder(), "kodata")
	}
	return draft.Image{Base: base, Env: env, Files: []draft.File{data}}
}

// PlatformList converts ko's list of platforms. A value such as "all" depends on the base image, so it gives the
// default platforms and a note.
func PlatformList(d *draft.Draft, list []conf.Value) []string {
	for _, p := range list {
		if !strings.Contains(p.Text, "/") {
			d.Drop(p.Line, "the platforms %q, which ko takes from the base; list those that you ship", p.Text)
			list = nil
		}
	}
	return conf.FirstOf(conf.TextsOf(list), []string{"linux/amd64", "linux/arm64"})
}
