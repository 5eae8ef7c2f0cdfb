package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
	"golang.org/x/mod/semver"

	"github.com/viaduct-build/viaduct/internal/artifact/helmindex"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/version"
)

// This file has the built-in templates that are data, and so are written by an encoder.

func (v Values) scoopManifest(b BuiltIn) ([]byte, error) {
	type build struct {
		URL        string   `json:"url"`
		Hash       string   `json:"hash"`
		ExtractDir string   `json:"extract_dir,omitempty"`
		Bin        []string `json:"bin"`
	}
	manifest := struct {
		Version      string           `json:"version"`
		Description  string           `json:"description,omitempty"`
		Homepage     string           `json:"homepage,omitempty"`
		License      string           `json:"license,omitempty"`
		Architecture map[string]build `json:"architecture"`
	}{
		Version:      v.number(),
		Description:  b.About.Summary(),
		Homepage:     b.About.Homepage,
		License:      strings.NewReplacer(" OR ", "|", " AND ", ",").Replace(b.About.License),
		Architecture: map[string]build{},
	}
	downloads, err := v.downloadsFor(b, []string{"windows"}, []string{"amd64", "arm64", "386"})
	if err != nil {
		return nil, err
	}
	if path.Ext(b.File) != ".json" {
		return nil, fmt.Errorf("%s cannot name a Scoop manifest, which ends in .json", b.File)
	}
	for _, d := range downloads {
		one := build{URL: d.URL, Hash: d.SHA256, ExtractDir: d.Folder}
		for _, p := range d.Programs {
			one.Bin = append(one.Bin, strings.ReplaceAll(p.Path, "/", `\`))
		}
		if !d.IsBundle { // Scoop saves the download under this name
			one.URL += "#/" + one.Bin[0]
		}
		manifest.Architecture[map[string]string{"amd64": "64bit", "arm64": "arm64", "386": "32bit"}[d.Arch]] = one
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "    ")
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(manifest)
	return out.Bytes(), err
}

type krewPlugin struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name string }
	Spec       struct {
		Version          string
		Homepage         string `yaml:",omitempty"`
		ShortDescription string `yaml:"shortDescription"`
		Description      string
		Platforms        []krewPlatform
	}
}

type krewPlatform struct {
	Selector struct {
		MatchLabels struct{ OS, Arch string } `yaml:"matchLabels"`
	}
	URI, SHA256, Bin string
}

func (v Values) krewManifest(b BuiltIn) ([]byte, error) {
	architectures := []string{"amd64", "arm64", "arm", "386", "ppc64le", "s390x", "riscv64"}
	downloads, err := v.downloadsFor(b, []string{"darwin", "linux", "windows"}, architectures)
	if err != nil {
		return nil, err
	}
	if b.About.Summary() == "" {
		return nil, errors.New(`krew needs "about.description"`)
	}
	if !krewName.MatchString(path.Base(b.File)) {
		const rule = `letters, digits, "-" and "_", and ends in .yaml`
		return nil, fmt.Errorf("%s cannot name a krew manifest, which has %s", b.File, rule)
	}
	plugin := krewPlugin{APIVersion: "krew.googlecontainertools.github.com/v1alpha2", Kind: "Plugin"}
	plugin.Metadata.Name = b.name()
	plugin.Spec.Version, err = krewVersion(v.Version)
	if err != nil {
		return nil, err
	}
	plugin.Spec.Homepage = b.About.Homepage
	plugin.Spec.ShortDescription = b.About.Summary()
	plugin.Spec.Description = b.About.Description
	for _, d := range downloads {
		if !d.IsBundle {
			const raw = `krew takes only bundles; add bundle to the "outputs" of %s for %s`
			return nil, fmt.Errorf(raw, b.Component, d.Platform)
		}
		p := krewPlatform{URI: d.URL, SHA256: d.SHA256, Bin: d.Paths()[0]}
		p.Selector.MatchLabels.OS = d.OS
		p.Selector.MatchLabels.Arch = d.Arch
		plugin.Spec.Platforms = append(plugin.Spec.Platforms, p)
	}
	return yaml.Dump(plugin, yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

var krewName = regexp.MustCompile(`^[\w-]+\.yaml$`)

// krewVersion spells a version by SemVer's rules, since krew rejects a manifest with any other.
func krewVersion(text string) (string, error) {
	isStrict := func(s string) bool { return semver.Canonical(s)+semver.Build(s) == s }
	spelt := "v" + strings.TrimPrefix(text, "v")
	v, isProper := version.Parse(text)
	switch {
	case isStrict(spelt):
	case !isProper: // the letter keeps a hash from being read as a number
		spelt = "v0.0.0-g" + text
	case len(v.Rank().Numbers) == 3:
		spelt = strings.TrimSuffix(fmt.Sprintf("v%d.%d.%d-%s", v.Major, v.Minor, v.Patch, v.Prerelease), "-")
	}
	if !isStrict(spelt) {
		return "", fmt.Errorf("krew cannot read the version %s; it needs one such as v1.2.3 or v1.2.3-rc.1", text)
	}
	return spelt, nil
}

// chart is what an index says of one of the release's charts.
type chart struct {
	record.ChartSpec
	created time.Time
}

// helmIndex lists the release's own charts. Where no server has their files, it leads to the registry.
func (v Values) helmIndex(BuiltIn) ([]byte, error) {
	if len(v.charts) == 0 {
		return nil, errors.New(`the release has no "charts" to list`)
	}
	index, _ := helmindex.Parse(nil) // an empty one
	for _, c := range v.charts {
		f, err := v.file(c.File().Name)
		if err != nil {
			return nil, err
		}
		address, _ := f.URL() // empty if it has none
		inRegistry := "oci://" + v.Registry + "/" + c.Repository + ":" + strings.ReplaceAll(c.Version, "+", "_")
		entry := helmindex.Entry{Metadata: v.metadata[f.Path], URL: cmp.Or(address, inRegistry), SHA256: f.SHA256}
		entry.Created = c.created
		if entry.Metadata == nil { // it is not built yet
			entry.Metadata = fmt.Appendf(nil, `{"name": %s, "version": %s}`, quote(c.Name), quote(c.Version))
		}
		if err := index.Add(entry); err != nil {
			return nil, err
		}
	}
	return index.Bytes()
}

// WithMetadata returns the values with each packaged chart's Chart.yaml, as JSON and by the name of the chart's file.
func (v Values) WithMetadata(metadata map[string][]byte) Values {
	v.metadata = metadata
	return v
}
