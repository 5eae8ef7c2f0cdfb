// Package chart reads a Helm chart's folder, and packages it as "helm package" would.
package chart

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	specs "github.com/opencontainers/image-spec/specs-go/v1"
	helm "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/viaduct-build/viaduct/internal/artifact/bundle"
	"github.com/viaduct-build/viaduct/internal/artifact/chart/helmcheck"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
)

// The media types of a chart in a registry.
const (
	ConfigType  = "application/vnd.cncf.helm.config.v1+json"
	ContentType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

const (
	chartFile        = "Chart.yaml"
	valuesFile       = "values.yaml"
	schemaFile       = "values.schema.json"
	requirementsFile = "requirements.yaml"
	ignoreFile       = ".helmignore"
)

// Packaged is a chart as a registry holds it.
type Packaged struct {
	Archive     []byte
	Config      []byte
	Annotations map[string]string

	loaded *helm.Chart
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
	files[chartFile], err = withVersions(files[chartFile], spec.Version, spec.AppVersion)
	if err != nil {
		return Packaged{}, err
	}
	if _, has := files[valuesFile]; has || len(spec.Values)+len(spec.AddValues) > 0 {
		files[valuesFile], err = withValues(files[valuesFile], spec, release)
		if err != nil {
			return Packaged{}, err
		}
	}
	if spec.IsShared { // the next release must give the same bytes for the same chart
		date = time.Unix(0, 0)
	}
	var archive bytes.Buffer
	if err := bundle.Write(&archive, bundle.TarGz, entries(spec.Name, files), date); err != nil {
		return Packaged{}, err
	}
	p := Packaged{Archive: archive.Bytes()}
	p.loaded, err = loader.LoadArchive(bytes.NewReader(p.Archive))
	if err != nil {
		return Packaged{}, explain(err)
	}
	p.Annotations = annotationsOf(p.loaded.Metadata)
	if !spec.IsShared {
		created := date.Format(time.RFC3339)
		p.Annotations[specs.AnnotationCreated] = cmp.Or(p.Annotations[specs.AnnotationCreated], created)
		p.Annotations[record.AnnotationCommitTime] = created
	}
	p.Config, err = json.Marshal(p.loaded.Metadata)
	return p, err
}

// Parcel returns the chart in the form that a registry takes.
func (p Packaged) Parcel() registry.Parcel {
	return registry.Parcel{
		Config:      registry.Piece{MediaType: ConfigType, Content: p.Config},
		Layers:      []registry.Piece{{MediaType: ContentType, Content: p.Archive}},
		Annotations: p.Annotations,
	}
}

func withValues(text []byte, spec record.ChartSpec, release Renderer) ([]byte, error) {
	var settings []setting
	for i, templates := range []map[string]string{spec.Values, spec.AddValues} {
		for _, key := range slices.Sorted(maps.Keys(templates)) {
			expanded, err := release.Template(key, templates[key])
			if err != nil {
				return nil, err
			}
			value := string(expanded)
			isLiteral := value == templates[key]
			settings = append(settings, setting{key: key, text: value, isLiteral: isLiteral, mayAdd: i > 0})
		}
	}
	text, err := set(text, settings...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", valuesFile, err)
	}
	return release.Manifest(valuesFile, text)
}

// Try does what an installation does before it needs a cluster, and returns the manifests. given is the text of a
// values file, or nil.
//
// A chart may ask its user for a value, with "required" or "fail". That is an error only if the chart's source does
// not ask, since the values that we have set are then the cause.
func (p Packaged) Try(source record.Tree, given []byte) ([]byte, error) {
	result, err := helmcheck.Install(p.loaded, given)
	if err != nil || result.Demand == nil {
		return result.Manifests, err
	}
	original, err := load(source)
	if err != nil {
		return nil, err
	}
	if before, err := helmcheck.Install(original, given); err == nil && before.Demand == nil {
		return nil, fmt.Errorf("with the release's values, %w", result.Demand)
	}
	return result.Manifests, nil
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
