package record

import (
	"net/url"
	"slices"
	"strings"
)

// Page is a release's page on a forge.
type Page struct {
	Repository   string `json:"repository"` // its address on the web
	Kind         string `json:"kind"`
	Tag          string `json:"tag"` // git's; empty where the commit has none for its version
	Title        string `json:"title,omitempty"`
	Draft        bool   `json:"draft,omitempty"`
	Notes        string `json:"notes,omitempty"`        // the hash of their Tree
	ListImages   bool   `json:"listImages,omitempty"`   // below the notes
	DownloadsURL string `json:"downloadsURL,omitempty"` // of the folder from which its files are served
}

// The files in the notes' Tree. All but the first may be missing.
const (
	NotesName     = "notes.md"
	NotesTemplate = "notes.md.tmpl" // in place of it
	NotesHeader   = "header"
	NotesFooter   = "footer"
	NotesPrevious = "previous" // the git tag of the previous release
)

// Address returns where people find the page.
func (p Page) Address() string {
	if p.Kind == GitLab {
		return p.Repository + "/-/releases/" + EscapeSegment(p.Tag)
	}
	return p.Repository + "/releases/tag/" + EscapePath(p.Tag)
}

// GitLab is the kind of a page on GitLab.
const GitLab = "gitlab"

// EscapeSegment escapes a name that must stay one part of a URL's path.
func EscapeSegment(name string) string { return strings.ReplaceAll(EscapePath(name), "/", "%2F") }

// Of returns the address of a file.
func (d Downloads) Of(f File) string {
	if d.Page {
		return d.URL + "/" + EscapePath(f.PageName)
	}
	return d.URL + "/" + EscapePath(f.Name)
}

// EscapePath escapes each part of a path for a URL.
func EscapePath(name string) string {
	escaped := (&url.URL{Path: name}).EscapedPath()
	return strings.ReplaceAll(escaped, "+", "%2B") // S3 takes a plus for a space
}

// PageFiles returns the files that go on a page.
func (r *Release) PageFiles() []File {
	return slices.DeleteFunc(CloneFiles(r.Files), func(f File) bool { return f.PageName == "" })
}

// Page returns the release's page, or nil.
func (r *Release) Page() *Page {
	for _, d := range r.Destinations {
		if d.Page != nil {
			return d.Page
		}
	}
	return nil
}
