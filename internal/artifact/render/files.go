package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/platforms"
)

// File is one of a release's files.
type File struct {
	Name   string // as its URL serves it
	Path   string // below the release's folder in the store
	Kind   string
	SHA256 string
	Size   int64

	// These are set for a file that a component yields for one platform.
	Component, OS, Arch, Variant string

	recorded  record.File
	downloads record.Downloads
}

// URL returns where the file is served.
func (f File) URL() (string, error) {
	if f.downloads.URL == "" {
		return "", errors.New(`this release has no page, so its files have no URL; set "downloadURL"` + "\n  " +
			`a page needs "forge", a commit with a version tag and no edits, and the config's own registry`)
	}
	return f.downloads.Of(f.recorded), nil
}

// addFiles adds the release's files. It leaves out rendered assets, since two of them could not hold each other's
// hashes.
func (v *Values) addFiles(release *record.Release) {
	for _, f := range slices.SortedFunc(slices.Values(release.Files), record.CompareFiles) {
		if !f.IsListed() || f.Kind == record.KindRendered {
			continue
		}
		file := File{
			Name:      f.Name,
			Path:      f.Name,
			Kind:      string(f.Kind),
			SHA256:    f.SHA256,
			Size:      f.Size,
			Component: f.Component,
			OS:        f.Platform.OS,
			Arch:      f.Platform.Arch,
			Variant:   f.Platform.Variant,
			recorded:  f,
			downloads: release.Downloads,
		}
		if release.Downloads.Page {
			file.Name = f.PageName
		}
		if f.Kind == record.KindBundle {
			v.Bundles = append(v.Bundles, file)
		}
		v.Files = append(v.Files, file)
	}
}

func (v Values) file(name string) (File, error) {
	var names []string
	for _, f := range v.Files {
		if f.Path == name {
			return f, nil
		}
		names = append(names, f.Path)
	}
	return File{}, fmt.Errorf("release %s has no file %q%s", v.Version, name, suggest.Hint(name, names))
}

// bundles returns the bundles that hold a component.
func (v Values) bundles(component string) ([]File, error) {
	lacksComponent := func(f File) bool { return !slices.Contains(f.recorded.Components, component) }
	found := slices.DeleteFunc(slices.Clone(v.Bundles), lacksComponent)
	if len(found) == 0 {
		return nil, fmt.Errorf("release %s has no bundle of %q", v.Version, component)
	}
	return found, nil
}

func (v Values) bundle(component, platform string) (File, error) {
	wanted, err := platforms.Parse(platform)
	if err != nil {
		return File{}, err
	}
	candidates, err := v.bundles(component)
	if err != nil {
		return File{}, err
	}
	var others []string
	for _, f := range candidates {
		has := platforms.Platform{OS: f.OS, Arch: f.Arch, Variant: f.Variant}
		if has == wanted || has.IsUniversal() && slices.Contains(has.Halves(), wanted) {
			return f, nil
		}
		others = append(others, has.String())
	}
	return File{}, fmt.Errorf("%s has no bundle for %s; it has %s", component, wanted, strings.Join(others, ", "))
}
