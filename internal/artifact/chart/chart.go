// Package chart reads a Helm chart's folder, and packages it as "helm package" would.
package chart

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/viaduct-build/viaduct/internal/artifact/bundle"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
)

// The media types of a chart in a registry.
const (
	ConfigType  = "application/vnd.cncf.helm.config.v1+json"
	ContentType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

const (
	chartFile  = "Chart.yaml"
	valuesFile = "values.yaml"
)

// Packaged is a chart as a registry holds it.
type Packaged struct {
	Archive []byte
	Config  []byte
}

// Renderer fills in a release's references.
type Renderer interface {
	Template(name, source string) ([]byte, error)
	Manifest(name string, source []byte) ([]byte, error)
}

// Package sets a chart's versions and values, and leaves every other byte of its files as it is.
func Package(source record.Tree, spec record.ChartSpec, release Renderer, date time.Time) (Packaged, error) {
	files := maps.Clone(source)
	var err error
	files[chartFile], err = withVersions(files[chartFile], spec)
	if err != nil {
		return Packaged{}, fmt.Errorf("%s: %w", chartFile, err)
	}
	if _, has := files[valuesFile]; has || len(spec.Values) > 0 {
		files[valuesFile], err = withValues(files[valuesFile], spec.Values, release)
		if err != nil {
			return Packaged{}, err
		}
	}
	about, err := readMetadata(files[chartFile])
	if err != nil {
		return Packaged{}, err
	}
	config, err := json.Marshal(about)
	if err != nil {
		return Packaged{}, err
	}
	var archive bytes.Buffer
	err = bundle.Write(&archive, bundle.TarGz, entries(spec.Name, files), date)
	return Packaged{Archive: archive.Bytes(), Config: config}, err
}

func withVersions(text []byte, spec record.ChartSpec) ([]byte, error) {
	text, err := setOrAdd(text, "version", spec.Version)
	if err != nil {
		return nil, err
	}
	return setOrAdd(text, "appVersion", spec.AppVersion)
}

func withValues(text []byte, templates map[string]string, release Renderer) ([]byte, error) {
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		expanded, err := release.Template(key, templates[key])
		if err != nil {
			return nil, err
		}
		isLiteral := string(expanded) == templates[key]
		text, err = set(text, key, value{text: string(expanded), isLiteral: isLiteral})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", valuesFile, err)
		}
	}
	return release.Manifest(valuesFile, text)
}

// entries puts Chart.yaml first, where repositories look for it.
func entries(name string, files record.Tree) (list []manifest.File) {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(file string) bool { return file == chartFile })
	for _, file := range append([]string{chartFile}, others...) {
		list = append(list, manifest.File{
			Path: path.Join(name, file),
			Mode: 0o644,
			Size: int64(len(files[file])),
			Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files[file])), nil },
		})
	}
	return list
}
