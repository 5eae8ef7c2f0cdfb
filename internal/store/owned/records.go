package owned

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// IsRecord reports whether a file is the record of a release or a shard.
func IsRecord(file string) bool { return filepath.Ext(file) == ".json" && readRecord(file) != nil }

// readRecord returns what a release's or a shard's record names, or nil if the file is neither.
func readRecord(file string) *record.Release {
	data, err := disk.ReadTextFile(file, record.MaxSize)
	if err != nil {
		return nil
	}
	if release, err := record.Decode[record.Release](data); err == nil && release.Config != "" {
		return release
	}
	built, err := record.Decode[record.Shard](data)
	if err != nil || built.Spec.Config == "" {
		return nil
	}
	release := &record.Release{Source: built.Spec.Source}
	for _, b := range built.Built {
		release.Files = append(release.Files, b.Files...)
	}
	for _, wanted := range built.Spec.Components { // for the names of their SBOMs and provenance
		c := record.Component{Name: wanted.Name}
		for _, t := range wanted.Targets {
			c.Images = append(c.Images, record.Image{Platform: t.Platform})
		}
		release.Components = append(release.Components, c)
	}
	return release
}

// named maps each file that records name to its SHA-256, or to "" where they give none.
type named map[string]string

// intact returns the files that exist, and have any hash that the records give.
func (n named) intact() map[string]bool {
	files := map[string]bool{}
	for file, hash := range n {
		if isRegular(file) && (hash == "" || hasHash(file, hash)) {
			files[file] = true
		}
	}
	return files
}

// namedBy returns what the records at some keys name, and those records themselves.
func (s *Set) namedBy(keys ...string) named {
	files := named{}
	add := func(key, hash string) {
		if filepath.IsLocal(filepath.FromSlash(key)) {
			files[s.path(key)] = hash
		}
	}
	for _, key := range keys {
		release := readRecord(s.path(key))
		if release == nil {
			continue
		}
		add(key, "")
		if IsRecord(s.path(release.RecordKey())) {
			add(release.RecordKey(), "")
		}
		for _, f := range release.Files {
			add(release.FileKey(f), f.SHA256)
		}
		for _, m := range release.Markers {
			if markedVersion(s.path(m.Name)) == release.Version {
				add(m.Name, "")
			}
		}
		for _, c := range release.Signed() {
			add(path.Join(DocumentsDir, c.ProvenanceName()), "")
			for _, img := range c.Images {
				add(path.Join(DocumentsDir, c.SBOMName(img, record.CycloneDX)), "")
				add(path.Join(DocumentsDir, c.SBOMName(img, record.SPDX)), "")
			}
		}
	}
	if len(files) > 0 {
		s.addLayout(files)
	}
	return files
}

// addLayout adds the files of the images that the layout lists as ours.
func (s *Set) addLayout(files named) {
	layout := registry.NewLayout(s.path(LayoutDir), nil)
	entries, _ := layout.Entries() // a list that cannot be read names nothing
	ours := slices.DeleteFunc(entries, func(e v1.Descriptor) bool { return e.Annotations[AnnotationOurs] == "" })
	for file := range layout.Reachable(context.Background(), ours) {
		files[file] = ""
	}
	if len(ours) > 0 {
		files[s.path(path.Join(LayoutDir, specs.ImageIndexFile))] = ""
		files[s.path(path.Join(LayoutDir, specs.ImageLayoutFile))] = ""
	}
}

// versionRecords returns the keys of the records in versions' folders.
func (s *Set) versionRecords() (keys []string) {
	for _, folder := range []string{"*", path.Join("*", record.ProfilesDir, "*")} {
		for _, pattern := range []string{record.FileName, path.Join(record.ShardsDir, "*.json")} {
			found, _ := fs.Glob(os.DirFS(s.dir), path.Join(folder, pattern)) // the patterns are valid
			keys = append(keys, found...)
		}
	}
	return keys
}

// isRecorded reports whether any record in the folder names a file, whatever the file holds now.
func (s *Set) isRecorded(file string) bool {
	_, isNamed := s.recorded()[file]
	return isNamed && isRegular(file) || s.NamesARelease(file)
}

// NamesARelease reports whether a file is a marker of a release that is recorded in this folder.
// No list and no record names a marker that "marker set" has written.
func (s *Set) NamesARelease(file string) bool {
	v := markedVersion(file)
	return v != "" && IsRecord(s.path(record.Source{Version: v}.RecordKey()))
}

// markedVersion returns "" for a file that is no marker.
func markedVersion(file string) string {
	const longestMarker = 4 << 10
	content, err := disk.ReadTextFile(file, longestMarker)
	v := record.MarkedVersion(string(content))
	if err != nil || !record.ValidVersion(v) || len(strings.Fields(string(content))) != 1 {
		return ""
	}
	return v
}

func isRegular(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.Mode().IsRegular()
}

func hasHash(file, sha256Hex string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = io.Copy(io.Discard, disk.Checked(f, sha256Hex))
	return err == nil
}
