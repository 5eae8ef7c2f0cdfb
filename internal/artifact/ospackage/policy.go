package ospackage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/goreleaser/nfpm/v2"
	"github.com/klauspost/compress/gzip"

	"github.com/viaduct-build/viaduct/manifest"
)

// This file adds what lintian and rpmlint require of every package.

func (p Package) followDebianPolicy(info *nfpm.Info) {
	if p.Description == p.Summary() {
		info.Description += fmt.Sprintf("\nThis package installs %s.", p.Name)
	}
	isLibc := func(relation string) bool { return strings.HasPrefix(relation, "libc6") }
	if slices.Contains(p.Libraries, "libc.so.6") && !slices.ContainsFunc(p.Depends, isLibc) {
		info.Depends = append(slices.Clip(p.Depends), "libc6")
	}
}

// debianDocuments returns those that the user does not bring.
func (p Package) debianDocuments() (documents []File) {
	add := func(name string, content []byte) {
		isInTheWay := func(f File) bool {
			return f.Path == name || !f.Mode.IsDir() && strings.HasPrefix(name, f.Path+"/")
		}
		if !slices.ContainsFunc(p.Files, isInTheWay) {
			documents = append(documents, File{File: manifest.File{Path: name, Mode: 0o644, Open: opener(content)}})
		}
	}
	docs := path.Join("/usr/share/doc", p.Name)
	changelog := "changelog.gz"
	if p.Release != "" {
		changelog = "changelog.Debian.gz"
	}
	add(path.Join(docs, changelog), p.debianChangelog())
	add(path.Join(docs, "copyright"), p.copyright())
	const overrides = "# A Go program is linked statically, and keeps its symbols unless its ldflags say otherwise.\n" +
		"%[1]s: statically-linked-binary\n%[1]s: unstripped-binary-or-object\n"
	add(path.Join("/usr/share/lintian/overrides", p.Name), fmt.Appendf(nil, overrides, p.Name))
	return documents
}

// Debian keeps the text of these licences in one folder, and wants each package to refer to it.
var commonLicenses = []string{"Apache-2.0", "GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3", "MPL-2.0"}

func (p Package) copyright() []byte {
	text := fmt.Appendf(nil, "%s is maintained by %s.\n", p.Name, p.Maintainer)
	if p.Homepage != "" {
		text = fmt.Appendf(text, "Its sources name the holders of its copyright: %s\n", p.Homepage)
	}
	text = fmt.Appendf(text, "\nLicense: %s\n", cmp.Or(p.License, "see its sources"))
	for _, name := range commonLicenses {
		if strings.Contains(" "+p.License, " "+name) {
			text = fmt.Appendf(text, "On Debian systems, the text is in /usr/share/common-licenses/%s.\n", name)
		}
	}
	return text
}

// fullVersion returns the version with its epoch and release.
func (p Package) fullVersion(usualRelease string) string {
	full := Version(p.Format, p.Version)
	if p.Epoch != "" {
		full = p.Epoch + ":" + full
	}
	if release := cmp.Or(p.Release, usualRelease); release != "" {
		full += "-" + release
	}
	return full
}

func (p Package) debianChangelog() []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // a valid level
	w.ModTime = time.Unix(0, 0)
	const entry = "%s (%s) stable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n"
	fmt.Fprintf(w, entry, p.Name, p.fullVersion(""), p.Version, p.Maintainer, p.Date.Format(time.RFC1123Z))
	_ = w.Close() // into memory
	return packed.Bytes()
}

// rpmChangelog returns one entry, in the form that nfpm reads.
func (p Package) rpmChangelog() []byte {
	type change struct {
		Note string `json:"note"`
	}
	type entry struct {
		Version  string    `json:"semver"`
		Date     time.Time `json:"date"`
		Packager string    `json:"packager"`
		Changes  []change  `json:"changes"`
	}
	changes := []change{{Note: "Release " + p.Version}}
	only := entry{Version: p.fullVersion("1"), Date: p.Date, Packager: p.Maintainer, Changes: changes}
	text, _ := json.Marshal([]entry{only})
	return text
}
