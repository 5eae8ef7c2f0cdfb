package goreleaser

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/scaffold/dialect"
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// packed is one program in one kind of output, across its platforms.
type packed struct {
	binary   binary
	output   string
	format   string // on its first platform
	variants []variant
}

// archives adds a component for each program. A program that is packed twice for one platform gets a second component.
func (g migration) archives(list *yaml.Node, binaries []binary) {
	archives := itemsOrDefault(list)
	var all []*packed
	for _, a := range archives {
		g.DropOthers("archives[].", a,
			"id", "ids", "builds", "format", "formats", "format_overrides", "name_template", "wrap_in_directory",
			"files", "allow_different_binary_count", "strip_binary_directory")
		for _, b := range binaries {
			if includesBuild(a, b) {
				all = g.pack(all, a, b)
			}
		}
	}
	for _, p := range all {
		c := join(p.variants)
		c.Outputs = []string{p.output}
		name := p.binary.name()
		g.Add(c, name, name+"-"+p.output, name+"-"+p.format)
	}
	for _, b := range binaries {
		if !slices.ContainsFunc(archives, func(a *yaml.Node) bool { return includesBuild(a, b) }) {
			g.Drop(b.line, "the files of the build %s, since no archive includes it", b.id)
		}
	}
}

func (g migration) pack(all []*packed, a *yaml.Node, b binary) []*packed {
	for _, platform := range b.platforms {
		for _, format := range g.formats(a, platform) {
			output, v := "bundle", variant{platforms: []string{platform}, keys: draft.Keys{Go: b.Settings}}
			v.keys.Go.SetProgram(b.Program)
			v.keys.Go.Path = "/" + b.File
			if format == "binary" {
				g.Drop(a.Line, "the names of the raw binaries; on a page they are now <program>_<os>_<arch>")
				output = "binary"
			} else {
				v.keys.Bundle = g.bundle(a, b, platform, format)
			}
			i := slices.IndexFunc(all, func(p *packed) bool {
				isFree := !slices.Contains(platformsOf(p.variants), platform)
				return p.binary.name() == b.name() && p.output == output && isFree
			})
			if i < 0 {
				i = len(all)
				all = append(all, &packed{binary: b, output: output, format: format})
			}
			all[i].variants = widen(all[i].variants, v)
		}
	}
	return all
}

func (g migration) formats(a *yaml.Node, platform string) (formats []string) {
	for _, o := range yamlfile.Items(a, "format_overrides") {
		if strings.HasPrefix(platform, conf.Text(o, "goos")+"/") {
			a = o
			break
		}
	}
	for _, format := range conf.FirstOf(conf.Values(a, "formats"), conf.Values(a, "format"), conf.Defaults("tar.gz")) {
		switch format.Text {
		case "none":
		case "tar.gz", "zip", "binary":
			formats = conf.Union(formats, []string{format.Text})
		default:
			g.Drop(format.Line, "the format %s; it is now tar.gz", format.Text)
			formats = conf.Union(formats, []string{"tar.gz"})
		}
	}
	return formats
}

func (g migration) bundle(a *yaml.Node, b binary, platform, format string) draft.Bundle {
	usual := g.project + "_{{" + withoutV + "}}_{{.OS}}_{{.Arch}}{{.Variant}}"
	if strings.Contains(platform, "/mips") {
		usual = strings.Replace(usual, "{{.Variant}}", `_{{or .Variant "hardfloat"}}`, 1)
	}
	made := draft.Bundle{
		Name:  cmp.Or(g.translateKey(b.words, a, "name_template"), usual),
		Files: g.archiveFiles(a, b.words),
	}
	if isDefault := strings.HasPrefix(platform, "windows/") == (format == "zip"); !isDefault {
		made.Format = format
	}
	switch wrap := g.translateKey(b.words, a, "wrap_in_directory"); wrap {
	case "true":
		made.WrapIn = made.Name
	case "false":
	default:
		made.WrapIn = wrap
	}
	return made
}

var usualFiles = strings.Fields("license* LICENSE* readme* README* changelog* CHANGELOG*")

func (g migration) archiveFiles(a *yaml.Node, words dialect.Vocabulary) (files []draft.File) {
	items := yamlfile.Items(conf.Get(a, "files"))
	if len(items) == 0 {
		for _, pattern := range usualFiles {
			if g.Glob(pattern) != nil {
				files = append(files, draft.File{Src: pattern})
			}
		}
	}
	for _, item := range items {
		g.DropOthers("archives[].files[].", item, "src", "dst", "strip_parent")
		written := conf.Value{Text: cmp.Or(yamlfile.Text(item), conf.Text(item, "src")), Line: item.Line}
		for _, src := range g.Translate(words, written) {
			if top, isDeep := strings.CutSuffix(src.Text, "/**/*"); isDeep {
				g.Drop(src.Line, "GoReleaser 2.11's omission of the files directly in %s; they are now included", top)
			}
			if g.mayMatch(src) {
				files = append(files, draft.File{Src: src.Text, Dst: g.destination(item, src, words)})
			}
		}
	}
	return files
}

var writtenByHand = regexp.MustCompile(`(?i)^(licen[cs]e|readme|changelog|notice|copying)(\.\w+|\.?\*)?$`)

// mayMatch reports whether a file pattern can match at build time. GoReleaser ignores a pattern without matches, but
// Viaduct fails on one.
func (g migration) mayMatch(pattern conf.Value) bool {
	if g.Glob(pattern.Text) != nil || strings.Contains(pattern.Text, "{{") {
		return true
	}
	if strings.HasPrefix(pattern.Text, "none") { // the usual way to ask for no files
		return false
	}
	isNotGoMod := func(c draft.Command) bool { return len(c.Run) < 2 || c.Run[0] != "go" || c.Run[1] != "mod" }
	if slices.ContainsFunc(g.Before, isNotGoMod) && !writtenByHand.MatchString(pattern.Text) {
		g.Drop(pattern.Line, "ignoring %s when nothing matches; remove it unless a hook creates it", pattern.Text)
		return true
	}
	g.Drop(pattern.Line, "the files %s, since there are none", pattern.Text)
	return false
}

func (g migration) destination(item *yaml.Node, src conf.Value, words dialect.Vocabulary) string {
	dst := g.translateKey(words, item, "dst")
	if conf.Text(item, "strip_parent") != "true" {
		return dst
	}
	if strings.ContainsAny(path.Dir(src.Text), "*?[") || g.Glob(src.Text+"/*") != nil {
		g.Drop(src.Line, "strip_parent, for the folders below %s", src.Text)
	}
	return path.Clean(dst) + "/"
}
