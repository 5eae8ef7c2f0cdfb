package goreleaser

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/shlex"
	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/scaffold/dialect"
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

func (g migration) before(n *yaml.Node) {
	g.DropOthers("before.", n, "hooks")
	for _, hook := range yamlfile.Items(n, "hooks") {
		g.DropOthers("before.hooks[].", hook, "cmd")
		written := conf.Value{Text: cmp.Or(yamlfile.Text(hook), conf.Text(hook, "cmd")), Line: hook.Line}
		for _, line := range g.Translate(g.words, written) {
			run := commandWords(line.Text)
			if run == nil {
				g.Drop(hook.Line, "this hook, which cannot be split into words")
				continue
			}
			g.Before = append(g.Before, draft.Command{Run: slices.Concat(g.hookEnv(run), run)})
		}
	}
}

// hookEnv returns an "env" command that gives a hook the config's variables, as GoReleaser does. "go mod" needs none.
func (g migration) hookEnv(run []string) []string {
	if len(g.env) == 0 || strings.HasPrefix(strings.Join(run, " "), "go mod ") {
		return nil
	}
	return append([]string{"env"}, conf.TextsOf(g.env)...)
}

// These hide characters from shlex: spaces and quotes inside a template action, and "#" anywhere.
var (
	hideBlanks = strings.NewReplacer(" ", "\x01", `"`, "\x02")
	showBlanks = strings.NewReplacer("\x01", " ", "\x02", `"`, "\x03", "#")
)

func commandWords(line string) []string {
	line = strings.ReplaceAll(dialect.Action.ReplaceAllStringFunc(line, hideBlanks.Replace), "#", "\x03")
	words, err := shlex.Split(line)
	for i, word := range words {
		words[i] = showBlanks.Replace(word)
	}
	isBroken := func(word string) bool { return !dialect.Parses(word) }
	if err != nil || len(words) == 0 || slices.ContainsFunc(words, isBroken) {
		return nil
	}
	return words
}

func (g migration) release(config *yaml.Node, modulePath string) {
	n := conf.Get(config, "release")
	g.DropOthers("release.", n, "github", "gitlab", "gitea", "draft", "disable", "extra_files", "prerelease")
	if prerelease := conf.Text(n, "prerelease"); prerelease == "true" || prerelease == "false" {
		g.Drop(conf.LineOf(n, "prerelease"), "release.prerelease; the version decides, as with auto")
	}
	for _, item := range yamlfile.Items(n, "extra_files") {
		for _, src := range g.Translate(g.words, conf.Values(item, "glob")...) {
			if g.mayMatch(src) {
				g.Assets = append(g.Assets, draft.Asset{
					Src:  src.Text,
					Name: g.translateKey(g.words, item, "name_template"),
				})
			}
		}
	}
	disable := conf.Text(n, "disable")
	if disable == "true" {
		return
	}
	if strings.Contains(disable, "{{") {
		g.Drop(conf.LineOf(n, "disable"), "release.disable; each version tag gets a page")
	}
	if g.isOnGitLab(config, modulePath) {
		g.Forge = g.onGitLab(config, modulePath)
	} else {
		g.Forge = g.forge(n, modulePath)
		if urls := conf.Get(config, gitLabURLs); urls != nil {
			g.Drop(urls.Line, "%s", gitLabURLs)
		}
	}
	if g.Forge.URL == "" {
		g.Drop(conf.LineOf(n, ""), `the release page; set "forge.url" and "forge.kind"`)
	}
}

// forge returns the repository for release pages. It tries the config, then the remote "origin", then the module path.
func (g migration) forge(n *yaml.Node, modulePath string) draft.Forge {
	host, owner, name := draft.SplitRepository(g.Checkout.Remote)
	if host == "" {
		host, owner, name = draft.SplitRepository(modulePath)
	}
	f := draft.Forge{Draft: conf.Text(n, "draft") == "true"}
	named := cmp.Or(conf.Get(n, "github"), conf.Get(n, "gitea"))
	switch {
	case conf.Get(n, "gitea") != nil && host != "" && host != "github.com", host == "codeberg.org":
		f.Kind = "gitea"
	case conf.Get(n, "github") != nil && (host == "" || host == "github.com" || g.Checkout.Remote == ""):
		host = "github.com"
	case host != "github.com" || conf.Get(n, "gitea") != nil:
		return draft.Forge{}
	}
	owner = cmp.Or(g.translateKey(g.words, named, "owner"), owner)
	name = cmp.Or(g.translateKey(g.words, named, "name"), name)
	if owner == "" || name == "" {
		return draft.Forge{}
	}
	f.URL = "https://" + host + "/" + owner + "/" + name
	return f
}

const checksums = "checksums.txt.tmpl"

func (g migration) checksum(n *yaml.Node) {
	g.DropOthers("checksum.", n, "name_template", "disable", "algorithm")
	isBundle := func(c *draft.Component) bool { return slices.Contains(c.Outputs, "bundle") }
	switch {
	case conf.Text(n, "disable") == "true":
	case !slices.ContainsFunc(g.Components, isBundle):
		g.Drop(conf.LineOf(n, ""), "the name of the checksums; they are in SHA256SUMS")
	case cmp.Or(conf.Text(n, "algorithm"), "sha256") != "sha256":
		g.Drop(conf.LineOf(n, "algorithm"), "checksum.algorithm; there is only SHA256SUMS")
	case conf.Text(n, "name_template") == "SHA256SUMS": // every release has that
	default:
		usual := g.project + "_{{" + withoutV + "}}_checksums.txt"
		g.Assets = append(g.Assets, draft.Asset{
			Name:   cmp.Or(g.translateKey(g.words, n, "name_template"), usual),
			Render: checksums,
		})
		g.Companions[checksums] = "{{range .Bundles}}{{.SHA256}}  {{.Name}}\n{{end -}}\n"
	}
}
