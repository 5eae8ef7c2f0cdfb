package record

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/platforms"
)

// This file brings what earlier versions of Viaduct stored up to today's types. Nothing else knows of old records.

func (r *Release) upgrade() {
	for _, d := range r.Destinations {
		d.Page.upgrade(r.Version)
	}
	for _, c := range r.Components {
		for _, img := range c.Images {
			img.upgrade()
		}
	}
	// Older records give no file a page name, and leave the kind of most to be read from their names.
	if slices.ContainsFunc(r.Files, func(f File) bool { return f.PageName != "" }) {
		return
	}
	for i := range r.Files {
		r.Files[i].upgrade()
	}
	for i, f := range r.Files {
		if _, pageHasItsOwn := r.File(path.Join(PageDir, f.Name)); pageHasItsOwn {
			r.Files[i].PageName = ""
		}
	}
}

// upgrade removes the mark that older records put before the key of a layer that is compressed in chunks.
func (img Image) upgrade() {
	for i := range img.Programs {
		layer := &img.Programs[i].Layer
		layer.Key = strings.TrimPrefix(layer.Key, "chunked:")
	}
}

// oldPlan is what shard schemas 1 and 2 say of a target's files.
type oldPlan struct {
	Components []struct {
		Targets []struct {
			Files  []string
			Bundle *struct {
				Name       string
				Components []string
			}
		}
	}
}

func (s *Shard) upgrade(stored []byte) error {
	if s.Schema >= 3 {
		return nil
	}
	s.Spec.Page.upgrade(s.Spec.Version)
	for i := range s.Spec.Given {
		s.Spec.Given[i].upgrade()
	}
	for _, b := range s.Built {
		for i := range b.Files {
			b.Files[i].upgrade()
		}
	}
	var old struct{ Plan oldPlan }
	if err := json.Unmarshal(stored, &old); err != nil {
		return err
	}
	for i, c := range s.Spec.Components {
		for j, t := range old.Plan.Components[i].Targets {
			target := &c.Targets[j]
			for _, name := range t.Files {
				f := File{Name: name, Component: c.Name}
				if t.Bundle != nil && t.Bundle.Name == name {
					f.Kind = KindBundle
					f.Components = t.Bundle.Components
					f.Platform = target.Platform.AnyOSVersion()
				}
				f.upgrade()
				target.Outputs = append(target.Outputs, f)
			}
		}
	}
	return nil
}

// upgrade reads the file's kind, platform and page name from its name.
func (f *File) upgrade() {
	name, isChecksum := strings.CutSuffix(f.Name, ".sha256")
	f.Checksum = f.Checksum || f.Kind == "" && isChecksum
	f.PageName = path.Base(f.Name)
	parts := strings.Split(name, "/")
	// An older Viaduct that stores a newer record again keeps the kinds, and drops the page names.
	mayBeProgram := f.Kind == "" || f.Kind == KindBinary || f.Kind == KindSBOM
	switch {
	case mayBeProgram && len(parts) == 3: // <os>/<arch><variant>/<program>, or its SBOM
		f.upgradeProgram(parts[0], parts[1], parts[2])
	case f.Kind != "":
	case parts[0] == "images":
		f.Kind = KindArchive
		slug := strings.TrimPrefix(path.Base(name), f.Component+"-")
		f.Platform = platformOfSlug(strings.TrimSuffix(slug, ".tar.gz"))
	case path.Base(name) == ChecksumsName:
		f.Kind = KindChecksums
	case f.Attestation && strings.HasPrefix(name, "provenance."):
		f.Kind = KindProvenance
	case f.Attestation:
		f.Kind = KindSignature
	}
	if f.Checksum {
		f.Platform = platforms.Platform{}
	}
	if f.Checksum || f.Kind == KindSource {
		f.PageName = ""
	}
}

func (f *File) upgradeProgram(os, arch, program string) {
	f.Kind = KindBinary
	f.Platform = platformOfSlug(os + "-" + arch)
	f.PageName = BinaryPageName(program, os, arch)
	if f.Attestation {
		f.Kind = KindSBOM
		f.PageName = BinaryPageName(strings.TrimSuffix(program, string(CycloneDX)), os, arch) + string(CycloneDX)
	}
}

// platformOfSlug undoes Platform.Slug, in which nothing marks where the variant starts. It is zero for no slug.
func platformOfSlug(slug string) platforms.Platform {
	parts := strings.Split(slug, "-")
	os, arch := "linux", parts[len(parts)-1]
	if len(parts) > 1 {
		os = parts[0]
	}
	if len(parts) > 2 {
		os += "(" + parts[1] + ")"
	}
	for end := len(arch); end > 0; end-- {
		p, err := platforms.Parse(path.Join(os, arch[:end], arch[end:]))
		if err == nil && p.Arch+p.Variant == arch {
			return p
		}
	}
	return platforms.Platform{}
}

func (p *Page) upgrade(version string) {
	if p == nil || p.DownloadsURL != "" {
		return
	}
	tag := EscapePath(cmp.Or(p.Tag, version))
	if p.Kind == "gitea" {
		tag = strings.ReplaceAll(tag, "/", "%2F")
	}
	p.DownloadsURL = p.Repository + "/releases/download/" + tag
}
