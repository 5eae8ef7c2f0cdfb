// Package ospackage writes deb, rpm and apk packages, through nfpm. Equal inputs give equal bytes.
package ospackage

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/apk"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
	"github.com/goreleaser/nfpm/v2/rpm"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

// The formats, which are also the extensions.
const (
	Deb = "deb"
	RPM = "rpm"
	APK = "apk"
)

// Package is one package, in one format.
type Package struct {
	Format   string
	Name     string
	Version  string // the release's
	Platform platforms.Platform
	Date     time.Time
	record.About

	Epoch, Release            string
	Vendor, Section, Priority string

	Depends, Recommends, Suggests []string
	Conflicts, Replaces, Provides []string
	Libraries                     []string // the shared libraries that its programs need

	Files   []File
	Scripts Scripts
}

// File is a file, a folder or a link.
type File struct {
	manifest.File
	Owner, Group string
	IsConfig     bool
}

// Scripts holds the text of each script, or nil.
type Scripts struct{ PreInstall, PostInstall, PreRemove, PostRemove []byte }

// Write writes the package.
func (p Package) Write(w io.Writer) error {
	dir, err := os.MkdirTemp("", "viaduct-package-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	p.Description = cmp.Or(p.Description, "The program "+p.Name)
	p.Maintainer = cmp.Or(p.Maintainer, "Unknown maintainer <unknown@example.com>")
	if p.Date.Unix() <= 0 { // nfpm would take the clock
		p.Date = time.Unix(1, 0)
	}
	p.Date = p.Date.UTC()
	if p.Format == RPM {
		p.Scripts = p.Scripts.forRPM()
	}
	in := &folder{dir: dir, date: p.Date}
	info := p.info(in)
	var packager nfpm.Packager
	switch p.Format {
	case Deb:
		packager = deb.Default
		p.followDebianPolicy(info)
		p.Files = slices.Concat(p.Files, p.debianDocuments())
	case RPM:
		packager = rpm.DefaultRPM
		info.Changelog = in.text(p.rpmChangelog())
	default:
		packager = apk.Default
		info.Description = p.Summary()
		info.APK.Scripts.PreUpgrade = info.Scripts.PreInstall // as in the other formats
		info.APK.Scripts.PostUpgrade = info.Scripts.PostInstall
		for _, conflict := range p.Conflicts { // which nfpm would drop
			info.Depends = append(slices.Clip(info.Depends), "!"+conflict)
		}
	}
	for _, f := range p.Files {
		info.Contents = append(info.Contents, in.content(f))
	}
	if in.err != nil {
		return in.err
	}
	return packager.Package(nfpm.WithDefaults(info), w)
}

func (p Package) info(in *folder) *nfpm.Info {
	info := &nfpm.Info{
		Name:            p.Name,
		Arch:            p.Platform.Arch,
		Version:         Version(p.Format, p.Version),
		VersionSchema:   "none",
		Epoch:           p.Epoch,
		Release:         p.Release,
		Section:         cmp.Or(p.Section, "utils"),
		Priority:        cmp.Or(p.Priority, "optional"),
		Maintainer:      p.Maintainer,
		Description:     p.Description,
		Vendor:          p.Vendor,
		Homepage:        p.Homepage,
		License:         p.License,
		DisableGlobbing: true,
		MTime:           p.Date,
	}
	info.Overridables = nfpm.Overridables{
		Depends:    p.Depends,
		Recommends: p.Recommends,
		Suggests:   p.Suggests,
		Conflicts:  p.Conflicts,
		Replaces:   p.Replaces,
		Provides:   p.Provides,
		Deb:        nfpm.Deb{Arch: p.arch()},
		RPM:        nfpm.RPM{Arch: p.arch(), BuildHost: "reproducible", Group: "Applications/System"},
		APK:        nfpm.APK{Arch: p.arch()},
		Scripts: nfpm.Scripts{
			PreInstall:  in.text(p.Scripts.PreInstall),
			PostInstall: in.text(p.Scripts.PostInstall),
			PreRemove:   in.text(p.Scripts.PreRemove),
			PostRemove:  in.text(p.Scripts.PostRemove),
		},
	}
	return info
}

// folder holds copies of a package's files, since nfpm reads only from paths. It keeps the first error.
type folder struct {
	dir    string
	date   time.Time // an apk takes its scripts' dates from the copies
	copies int
	err    error
}

func (in *folder) copy(open func() (io.ReadCloser, error)) string {
	in.copies++
	file := filepath.Join(in.dir, fmt.Sprint(in.copies))
	in.err = cmp.Or(in.err, disk.CopyTo(file, open, 0o600), os.Chtimes(file, in.date, in.date))
	return file
}

// text returns "" for no content.
func (in *folder) text(content []byte) string {
	if content == nil {
		return ""
	}
	return in.copy(opener(content))
}

func opener(content []byte) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
}

func (in *folder) content(f File) *files.Content {
	c := &files.Content{
		Destination: f.Path,
		FileInfo:    &files.ContentFileInfo{Owner: f.Owner, Group: f.Group, Mode: unixMode(f.Mode)},
	}
	switch {
	case f.Mode.IsDir():
		c.Type = files.TypeDir
	case f.Link != "":
		c.Type = files.TypeSymlink
		c.Source = f.Link
		c.FileInfo.Size = int64(len(f.Link)) // nfpm would ask this machine's file at that path
	case f.IsConfig:
		c.Type = files.TypeConfigNoReplace
		c.Source = in.copy(f.Open)
	default:
		c.Source = in.copy(f.Open)
	}
	return c
}

// unixMode returns the bits as nfpm writes them into the package.
func unixMode(mode fs.FileMode) fs.FileMode {
	bits := mode.Perm()
	special := map[fs.FileMode]fs.FileMode{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000}
	for flag, bit := range special {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return bits
}
