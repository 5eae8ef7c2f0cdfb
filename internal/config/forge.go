package config

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/forge"
	"github.com/viaduct-build/viaduct/internal/record"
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

func (p *Project) addPage(ctx context.Context, plan *Plan) (trials []trial) {
	spec, keys := &plan.Release, p.settings.Forge
	spec.DownloadURL = p.top().siteAddress(p.settings.DownloadURL)
	if keys.At.Line > 0 && !keys.URL.set() {
		p.problems.Add(keys.At, `"forge" needs a url, such as https://github.com/acme/server`)
	}
	p.checkNotesKeys()
	if !p.options.Push && !p.expands(keys.URL) {
		spec.Unexpanded = append(spec.Unexpanded, "forge")
		return nil
	}
	page := record.Page{Repository: p.forgeAddress(keys), Draft: keys.Draft.On, Tag: p.gitTagFor(spec.Version)}
	if page.Repository == "" {
		return nil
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
	if page.Draft && page.Kind == forge.KindGitLab {
		p.problems.Add(keys.At, `GitLab has no drafts; remove "draft", or make the job that releases a manual one`)
	}
	if p.options.Profile != "" && strings.EqualFold(p.fullRelease().forgeAddress(p.plain.Forge), page.Repository) {
		p.problems.Add(keys.At, "profile %s cannot use the full release's page", p.options.Profile)
	}
	spec.Page = &page
	p.aboutFiles(func() { p.checkPageNames(*spec, keys.At) })
	if page.Tag == "" {
		return nil
	}
	page.Title = p.top().line(keys.Title)
	page.ListImages = !keys.Notes.File.set()
	sources := p.notesSources(ctx, page.Tag)
	page.Notes = plan.giveSource(sources)
	return []trial{func(*record.Release) { p.tryNotes(sources, spec.Sketch(), page) }} // the page's own URLs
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

// checkPageNames checks that the files can all be uploaded to a release page.
func (p *Project) checkPageNames(spec record.Spec, at Position) {
	files := spec.Files()
	for _, f := range files {
		if !plainFileName.MatchString(f.PageName) {
			p.problems.Add(at, "%q cannot name a file on a release page: %s", f.PageName, fileNameRule)
		} else {
			p.checkPageTakes(spec.Page, f, at)
		}
	}
	if len(files) > forge.MostFiles {
		p.problems.Add(at, "a release page takes at most %d files, not %d", forge.MostFiles, len(files))
	}
}

func (p *Project) checkPageTakes(page *record.Page, f record.File, at Position) {
	if page == nil || page.Tag == "" || page.DownloadsURL == "" { // there is no page, or its address was refused
		return
	}
	if err := forge.CheckFile(*page, f); err != nil {
		p.fileProblem(at, "%v", err)
	}
}

// forgeIfKnown returns the repository that "forge.url" names, or "" if it names none or cannot be worked out here.
func (p *Project) forgeIfKnown() string {
	if !p.expands(p.settings.Forge.URL) {
		return ""
	}
	return p.forgeAddress(p.settings.Forge)
}
