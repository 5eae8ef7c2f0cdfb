package config

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/viaduct-build/viaduct/internal/config/shipping"
	"github.com/viaduct-build/viaduct/internal/forge"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/version"
)

// webAddress expands a key that holds an HTTP or HTTPS URL. It returns nil if the key is empty or has a mistake.
func (s scope) webAddress(t text) *url.URL {
	value, ok := s.expand(t)
	value = strings.TrimSpace(value)
	if !ok || value == "" {
		return nil
	}
	u, err := url.Parse(value)
	switch { // no message quotes the URL, since it may hold a password
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		s.problem(t.At, "this must be a URL such as https://example.com/path")
	case u.User != nil:
		s.problem(t.At, "this URL must not hold a user name or a password")
	default:
		return u
	}
	return nil
}

// siteAddress is like webAddress, but returns a normalized base URL to which paths can be appended.
func (s scope) siteAddress(t text) string {
	u := s.webAddress(t)
	if u == nil {
		return ""
	}
	if u.RawQuery != "" || u.Fragment != "" {
		s.problem(t.At, `this URL cannot have a "?" or a "#"`)
	}
	u.Host = strings.ToLower(u.Host)
	return strings.TrimRight(u.String(), "/")
}

func (p *Project) forgeAddress(keys forgeSettings) string {
	return strings.TrimSuffix(p.top().siteAddress(keys.URL), ".git")
}

func (p *Project) addPage(ctx context.Context, plan *Plan) {
	spec, keys := &plan.Release, p.settings.Forge
	spec.DownloadURL = p.top().siteAddress(p.settings.DownloadURL)
	if keys.At.Line > 0 && !keys.URL.set() {
		p.problems.Add(keys.At, `"forge" needs a url, such as https://github.com/acme/server`)
	}
	if !p.options.Push && !p.expands(keys.URL) {
		spec.Unexpanded = append(spec.Unexpanded, "forge")
		return
	}
	page := record.Page{Repository: p.forgeAddress(keys), Draft: keys.Draft.On, Tag: p.gitTagFor(spec.Version)}
	if page.Repository == "" {
		return
	}
	page.Kind = forge.KindOf(p.top().text(keys.Kind), page.Repository)
	// An untagged commit has no page. Its download URLs assume a git tag that equals the version.
	tagged := page
	tagged.Tag = cmp.Or(page.Tag, spec.Version)
	var err error
	page.DownloadsURL, err = forge.DownloadsURL(tagged)
	if err != nil {
		p.problems.Add(keys.At, "%v", err)
	}
	if p.options.Profile != "" && strings.EqualFold(p.fullRelease().forgeAddress(p.plain.Forge), page.Repository) {
		p.problems.Add(keys.At, "profile %s cannot use the full release's page", p.options.Profile)
	}
	spec.Page = &page
	p.aboutFiles(func() { p.checkPageNames(*spec, keys.At) })
	if page.Tag != "" {
		page.ListImages = !keys.Notes.File.set()
		page.Notes = plan.giveSource(record.Tree{record.NotesName: []byte(p.notes(ctx, page.Tag))})
	}
}

// gitTagFor returns the commit's tag for a version, with its prefix, or "".
func (p *Project) gitTagFor(v string) string {
	g, _ := p.git() // header reports the error
	tags := append([]string{g.Tag}, g.Tags...)
	if i := slices.IndexFunc(tags, func(tag string) bool { return tag != "" && version.Spells(tag, v) }); i >= 0 {
		return p.settings.GitTagPrefix.Value + tags[i]
	}
	return ""
}

func (p *Project) notes(ctx context.Context, gitTag string) string {
	key := p.settings.Forge.Notes.File
	if key.set() {
		return p.notesFile(key)
	}
	prefix := p.settings.GitTagPrefix.Value
	history, err := version.ReadHistory(ctx, p.Dir, prefix, strings.TrimPrefix(gitTag, prefix), p.options.Environ)
	if err != nil {
		p.problems.Add(Position{}, "%v", err)
	}
	if history.Shallow {
		p.warn(Position{}, "this clone is shallow, so the notes may lack commits; run git fetch --tags --unshallow")
	}
	return forge.Changes(history)
}

func (p *Project) notesFile(key text) string {
	name, ok := p.top().expand(key)
	if !ok {
		return ""
	}
	file := p.path(p.Dir, name)
	notes, err := disk.ReadTextFile(file, maxFileSize)
	if err == nil {
		_, err = p.ship(shipping.Item{Name: name, Files: []string{file}})
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.fileProblem(key.At, "there is no file %s%s", name, siblingHint(file, name))
	case err != nil:
		p.fileProblem(key.At, "%v", err)
	case utf8.RuneCount(notes) > forge.LongestNotes:
		p.fileProblem(key.At, "%s has more than %d characters, the limit", name, forge.LongestNotes)
	}
	return strings.ReplaceAll(string(notes), "\r\n", "\n")
}

// checkPageNames checks that the files can all be uploaded to a release page. A page has no folders, so names may
// clash.
func (p *Project) checkPageNames(spec record.Spec, at Position) {
	files := spec.Files()
	owners := map[string]string{}
	for _, f := range files {
		file, name := f.Name, f.PageName
		if first, taken := owners[strings.ToLower(name)]; taken {
			p.problems.Add(at, "%s and %s would both be %s on the release page", first, file, name)
		}
		owners[strings.ToLower(name)] = file
		if !plainFileName.MatchString(name) {
			p.problems.Add(at, "%q cannot name a file on a release page: %s", name, fileNameRule)
		}
	}
	if len(files) > forge.MostFiles {
		p.problems.Add(at, "a release page takes at most %d files, not %d", forge.MostFiles, len(files))
	}
}

// ForgeAddress returns the repository that "forge.url" names, or "" if it names none or cannot be worked out here.
func (p *Project) ForgeAddress() string {
	if !p.expands(p.settings.Forge.URL) {
		return ""
	}
	return p.forgeAddress(p.settings.Forge)
}
