package config

import (
	"io/fs"
	"maps"
	"path"
	"strconv"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/version"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

// Placement says where files go in an image, and who owns them.
type Placement struct {
	Dst      string
	Into     bool        // Dst is a folder to put them in
	Mode     fs.FileMode // of files, if HasMode
	HasMode  bool
	UID, GID int
	Foreign  bool // executables for another platform may ship
}

// File returns the entry for a file or folder that has the given mode at its source. Only the execute bit of that mode
// counts, since the other bits vary with each checkout's umask.
func (p Placement) File(dst string, source fs.FileMode) manifest.File {
	f := manifest.File{Path: dst, Mode: 0o644, UID: p.UID, GID: p.GID}
	switch {
	case source.IsDir():
		f.Mode = fs.ModeDir
	case p.HasMode:
		f.Mode = p.Mode
	case source&0o100 != 0:
		f.Mode = 0o755
	}
	return f
}

// Borrowed names files to copy from another image.
type Borrowed struct {
	From Source
	// Platform says which of its images to read.
	Platform platforms.Platform
	Src      string // a path or a glob
	Placement
}

// IsGlob reports whether src is a pattern.
func IsGlob(src string) bool { return strings.ContainsAny(src, "*?[{") }

// files resolves "image.files", apart from downloads. It adds a label to labels for each foreign executable.
func (s scope) files(
	settings []fileSettings, programs []Program, labels map[string]string,
) (files []manifest.File, borrowed []Borrowed) {
	taken := map[string]bool{}
	for _, program := range programs {
		taken[program.Path] = true
	}
	for _, f := range settings {
		if f.Platform.set() && !f.From.set() {
			s.problem(f.Platform.At, `"platform" needs "from"; for a file of some platforms, use "overrides"`)
		}
		if f.URL.set() {
			continue
		}
		if !f.Dst.set() || f.From.set() && !f.Src.set() {
			s.problem(f.At, `a file needs a dst, and one with "from" needs a src too`)
			continue
		}
		place := s.placement(f)
		var found []manifest.File
		switch src, ok := s.expand(f.Src); {
		case !ok:
		case f.From.set():
			src, _ = s.imagePath(f.Src)
			from := Borrowed{From: s.source(f.From), Platform: s.lender(f), Src: src, Placement: place}
			borrowed = append(borrowed, from)
		case !f.Src.set():
			folder := place.File(place.Dst, fs.ModeDir)
			if place.HasMode {
				folder.Mode |= place.Mode
			} else if f.Owner.set() {
				folder.Mode |= 0o755
			}
			found = append(found, folder)
		default:
			var err error
			found, err = s.project.collect(src, place, f.Ignored)
			if err != nil {
				s.project.fileProblem(f.Src.At, "%v", err)
			}
			maps.Copy(labels, s.checkForeign(found, src, f.Src.At, place.Foreign))
		}
		for _, file := range found {
			if !file.Mode.IsDir() && taken[file.Path] {
				s.project.fileProblem(f.Dst.At, "%s: two files go to %s", s.name, file.Path)
			}
			taken[file.Path] = taken[file.Path] || !file.Mode.IsDir()
		}
		files = append(files, found...)
	}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "/" && len(settings) > 0; dir = path.Dir(dir) {
			if taken[dir] {
				s.project.fileProblem(settings[0].At, "%s: %s is both a file and a folder", s.name, dir)
			}
		}
	}
	return files, borrowed
}

// lender returns the platform of the image that a file is taken from.
func (s scope) lender(f fileSettings) platforms.Platform {
	name, ok := s.expand(f.Platform)
	if !ok || name == "" {
		return s.platform
	}
	p, err := platforms.Parse(name)
	if err != nil {
		s.problem(f.Platform.At, "%v", err)
	}
	return p
}

func (s scope) placement(f fileSettings) (p Placement) {
	p.Dst, p.Into = s.imagePath(f.Dst)
	p.Foreign = f.Foreign.On
	p.Mode, p.HasMode = s.mode(f.Mode)
	if owner, ok := s.expand(f.Owner); ok && f.Owner.set() {
		user, group, found := strings.Cut(owner, ":")
		if !found {
			group = user
		}
		uid, err1 := strconv.ParseUint(user, 10, 31)
		gid, err2 := strconv.ParseUint(group, 10, 31)
		p.UID, p.GID = int(uid), int(gid)
		if err1 != nil || err2 != nil {
			s.problem(f.Owner.At, "owner %q must be in numbers, such as 65532 or 65532:65532", owner)
		}
	}
	return p
}

func (s scope) mode(key text) (_ fs.FileMode, isSet bool) {
	mode, ok := s.expand(key)
	if !ok || !key.set() {
		return 0, false
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(mode, "0o"), 8, 12)
	if err != nil {
		s.problem(key.At, "mode %q is not in octal, such as 0644", mode)
	}
	return rootfs.Entry{Mode: uint32(bits)}.FileMode(), true
}

// checkoutRoot returns the top of the git checkout that holds dir, or else dir.
func checkoutRoot(dir string) string {
	if root, ok := version.CheckoutRoot(dir); ok {
		return root
	}
	return dir
}
