package config

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/artifact/ospackage"
	"github.com/viaduct-build/viaduct/internal/config/shipping"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/manifest"
)

// packageOutput returns the kind that packs programs and further files for a Linux distribution's package manager.
func packageOutput() outputKind { return outputKind{name: "package", plan: planPackages} }

func planPackages(t *plannedTarget) {
	keys := t.settings.Package
	if t.platform.OS != "linux" {
		isLinux := func(p placedPlatform) bool { return p.OS == "linux" }
		if len(t.words(t.settings.Outputs)) == 1 || !slices.ContainsFunc(t.component.platforms, isLinux) {
			t.problem(t.at, `there are no packages for %s; give it other "outputs" under "overrides"`, t.platform)
		}
		return
	}
	formats := t.words(keys.Formats)
	if keys.Formats == nil {
		formats = list{{Value: ospackage.Deb}, {Value: ospackage.RPM}}
	} else if len(formats) == 0 {
		t.problem(keys.At, `"formats" is empty; for no package, take it out of "outputs"`)
	}
	for format := range keys.Overrides {
		t.isFormat(text{Value: format, At: keys.At})
	}
	for _, format := range formats {
		if t.isFormat(format) {
			t.planPackage(keys, format.Value)
		}
	}
}

func (s scope) isFormat(format text) bool {
	known := slices.Contains([]string{ospackage.Deb, ospackage.RPM, ospackage.APK}, format.Value)
	if !known {
		s.problem(format.At, "a package's format is deb, rpm or apk, not %.40q", format.Value)
	}
	return known
}

var (
	wholeNumber      = regexp.MustCompile(`^\d{0,9}$`)
	packageExtension = regexp.MustCompile(`(?i)\.(deb|rpm|apk)$`)
)

func (t *plannedTarget) planPackage(keys packageSettings, format string) {
	at := cmp.Or(keys.At, t.component.At)
	p := ospackage.Package{
		Format:   format,
		Name:     t.line(keys.PackageName.or(t.name, at)),
		Platform: t.platform,
		Epoch:    t.line(keys.Epoch),
		Release:  t.line(keys.Release),
	}
	p.Version, _ = t.Version() // the plan's header reports its error
	if !wholeNumber.MatchString(p.Epoch) || !wholeNumber.MatchString(p.Release) {
		t.problem(at, `a package's "epoch" and "release" are whole numbers`)
	}
	if err := p.Check(); err != nil {
		t.problem(keys.PackageName.or("", at).At, "%v", err)
		return
	}
	name := p.FileName()
	if keys.Name.set() {
		name = packageExtension.ReplaceAllString(strings.TrimSpace(t.text(keys.Name)), "") + "." + format
	}
	if !t.taken.takeChosenFile(name, t.String(), keys.Name.or("", at).At) {
		return
	}
	output := &Output{File: t.file(name, record.KindPackage)}
	t.Outputs = append(t.Outputs, output)
	if !t.isSelected {
		return
	}
	t.describePackage(&p, keys, at)
	p.Files = t.packageFiles(keys, format, name, at)
	programs, bindirs := t.Programs, t.bindirs(keys)
	output.Make = func(m Materials) (Content, error) { return packageContent(p, programs, bindirs, m), nil }
}

func (t *plannedTarget) describePackage(p *ospackage.Package, keys packageSettings, at Position) {
	own := overlay(keys.PerFormat, keys.Overrides[p.Format])
	p.About = t.about(keys.AboutSettings)
	p.Date, _ = t.project.date() // annotations reports its error
	p.Vendor = t.line(keys.Vendor)
	p.Section = t.line(keys.Section)
	p.Priority = t.line(keys.Priority)
	p.Depends = t.relations(p.Format, own.Depends)
	p.Recommends = t.relations(p.Format, own.Recommends)
	p.Suggests = t.relations(p.Format, own.Suggests)
	p.Conflicts = t.plainRelations(p.Format, own.Conflicts)
	p.Replaces = t.plainRelations(p.Format, own.Replaces)
	p.Provides = t.plainRelations(p.Format, own.Provides)
	p.Scripts = ospackage.Scripts{
		PreInstall:  t.script(p.Format, own.Scripts.PreInstall),
		PostInstall: t.script(p.Format, own.Scripts.PostInstall),
		PreRemove:   t.script(p.Format, own.Scripts.PreRemove),
		PostRemove:  t.script(p.Format, own.Scripts.PostRemove),
	}
	if p.Maintainer == "" && p.Format == ospackage.Deb {
		t.project.warn(at, `a deb names its maintainer, and without "about.maintainer" that is "unknown"`)
	}
}

func (s scope) relations(format string, items list) (all []string) {
	for _, item := range items {
		value := s.line(item)
		if value == "" {
			continue
		}
		spelt, err := ospackage.Relations(format, value)
		if err != nil {
			s.problem(item.At, "%v", err)
		}
		all = append(all, spelt...)
	}
	return all
}

// plainRelations is like relations, for the keys in which dpkg refuses "a | b".
func (s scope) plainRelations(format string, items list) []string {
	all := s.relations(format, items)
	if slices.ContainsFunc(all, func(spelt string) bool { return strings.Contains(spelt, "|") }) {
		s.problem(items[0].At, "this key takes no alternatives; list each package")
	}
	return all
}

// script reads a script as a shell needs it, whatever editor has saved it.
func (s scope) script(format string, key text) []byte {
	name, ok := s.expand(key)
	if !ok || name == "" {
		return nil
	}
	content, ok := s.project.textFile(name, key.At)
	if !ok {
		return nil
	}
	if !bytes.HasPrefix(content, []byte("#!")) {
		s.project.fileProblem(key.At, `%s must start with a line such as "#!/bin/sh"`, name)
	} else if err := ospackage.CheckScript(format, content); err != nil {
		s.project.fileProblem(key.At, "%s: %v", name, err)
	}
	return content
}

// textFile reads a file of the checkout that goes into the release, with Unix line ends.
func (p *Project) textFile(name string, at Position) ([]byte, bool) {
	file := p.path(p.Dir, name)
	content, err := disk.ReadTextFile(file, maxFileSize)
	if err == nil {
		_, err = p.ship(shipping.Item{Name: name, Files: []string{file}})
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.fileProblem(at, "there is no file %s%s", name, siblingHint(file, name))
	case err != nil:
		p.fileProblem(at, "%v", err)
	case bytes.ContainsRune(content, 0): // rpm cannot open a package whose header has one
		p.fileProblem(at, "%s holds a NUL byte, so it is no text", name)
	case bytes.ContainsRune(content, '\r') && !bytes.ContainsRune(content, '\n'):
		p.fileProblem(at, "%s ends its lines with CR alone; save it with LF", name)
	default:
		return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), true
	}
	return nil, false
}

const includeDir = "/usr/include"

// bindirs returns the folder of each program.
func (t *plannedTarget) bindirs(keys packageSettings) (dirs []string) {
	for _, program := range t.Programs {
		usual := "/usr/bin"
		if program.HasHeader {
			usual = "/usr/lib"
		}
		dirs = append(dirs, t.packagePlace(keys.Bindir.or(usual, keys.At)).Dst)
	}
	return dirs
}

func (s scope) packagePlace(dst text) Placement {
	name, ok := s.expand(dst)
	if ok && !path.IsAbs(name) {
		s.problem(dst.At, "%q must be an absolute path, such as /etc/%s", name, s.name)
	}
	return Placement{Dst: path.Join("/", name), Into: strings.HasSuffix(name, "/")}
}

var accountName = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_.-]{0,31})?$`)

func (t *plannedTarget) packageFiles(keys packageSettings, format, name string, at Position) (files []ospackage.File) {
	all := newTree(name)
	for i, dir := range t.bindirs(keys) {
		all.claimProgram(t.scope, t.Programs[i], dir, includeDir)
	}
	traits := map[string]ospackage.File{} // by path; a folder is listed only if it has any
	for _, item := range keys.Files {
		if item.Packager.set() && (!t.isFormat(item.Packager) || item.Packager.Value != format) {
			continue
		}
		own := ospackage.File{Owner: t.line(item.Owner), Group: t.line(item.Group), IsConfig: item.Config.On}
		if !accountName.MatchString(own.Owner) || !accountName.MatchString(own.Group) {
			t.problem(item.At, `in a package, "owner" and "group" are names, such as root`)
		}
		place := t.placeInPackage(item)
		for _, f := range t.addToPackage(all, item, place) {
			cameWithSrc := f.Mode.IsDir() && item.Src.set()
			if cameWithSrc && (own.Owner+own.Group == "" || place.Into && f.Path == place.Dst) {
				continue
			}
			own.Mode = 0
			if place.HasMode && !cameWithSrc {
				own.Mode = place.Mode
			}
			traits[f.Path] = overlayTraits(traits[f.Path], own)
		}
	}
	all.checkFolders(t.scope, at)
	for _, f := range all.linked() {
		if file, isListed := traits[f.Path]; isListed {
			if file.Mode != 0 && f.Link == "" {
				f.Mode = f.Mode.Type() | file.Mode
			}
			file.File = f
			files = append(files, file)
		}
	}
	return files
}

// overlayTraits joins two items for one path. What the first has set stays, unless the second sets it too.
func overlayTraits(first, second ospackage.File) ospackage.File {
	return ospackage.File{
		File:     manifest.File{Mode: cmp.Or(second.Mode, first.Mode)},
		Owner:    cmp.Or(second.Owner, first.Owner),
		Group:    cmp.Or(second.Group, first.Group),
		IsConfig: first.IsConfig || second.IsConfig,
	}
}

func (s scope) placeInPackage(item packageFile) Placement {
	place := s.packagePlace(item.Dst.or("/", item.At)) // addToPackage reports that it is missing
	place.Mode, place.HasMode = s.mode(item.Mode)
	place.Foreign = item.Foreign.On
	if place.HasMode && place.Mode == 0 && strings.Trim(s.text(item.Mode), "0o") == "" { // nfpm would use its default
		s.problem(item.Mode.At, "a package's file cannot have the mode 0; set that in a script")
	}
	return place
}

// addToPackage returns the entries that an item has added.
func (s scope) addToPackage(all tree, item packageFile, place Placement) []candidate {
	if !item.Dst.set() || item.Src.set() && item.Link.set() {
		s.problem(item.At, `a package's file needs a "dst", and either "src" or "link"`)
		return nil
	}
	f := candidate{File: manifest.File{Path: place.Dst, Mode: fs.ModeDir | place.Mode}}
	switch src, ok := s.expand(item.Src); {
	case !ok:
		return nil
	case item.Src.set():
		return all.add(s, fileItem{at: item.At, src: src, place: place, ignored: item.Ignored})
	case item.Link.set():
		f.Mode = fs.ModeSymlink | 0o777
		f.Link = s.line(item.Link)
		if f.Link == "" {
			s.problem(item.Link.At, `"link" is empty; name the path that the link leads to`)
		}
		all.claim(s, f.Path, origin{shown: "the link to " + f.Link, same: "link " + f.Link}, item.At)
	}
	all.files[f.Path] = f
	return []candidate{f}
}

func packageContent(p ospackage.Package, programs []Program, bindirs []string, m Materials) Content {
	var contents record.Contents
	p.Files = slices.Clone(p.Files)
	for i, bin := range m.Binaries {
		base := path.Base(programs[i].Path)
		program := manifest.File{Path: path.Join(bindirs[i], base), Mode: 0o755, Size: bin.Size, Open: bin.Open}
		if programs[i].HasHeader {
			program.Mode = 0o644
			header := fileOf(path.Join(includeDir, programs[i].HeaderName(base)), bin.Header)
			p.Files = append(p.Files, ospackage.File{File: header})
		}
		p.Files = append(p.Files, ospackage.File{File: program})
		p.Libraries = append(slices.Clip(p.Libraries), bin.Libraries...)
		contents.Programs = append(contents.Programs, record.HeldProgram{Path: program.Path[1:], Digest: bin.Digest})
	}
	return Content{Write: p.Write, Contents: &contents}
}
