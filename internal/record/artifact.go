package record

import (
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Artifact is one manifest in a registry that has no platform: a chart, or an item of "artifacts".
type Artifact struct {
	Name       string   `json:"name"`
	Kind       string   `json:"kind"`
	Repository string   `json:"repository"`
	Digest     v1.Hash  `json:"digest"`
	Tags       []string `json:"tags"`
}

// KindArtifact is the kind of an Artifact that is no chart.
const KindArtifact = "artifact"

// IsChart reports whether it is a Helm chart.
func (a Artifact) IsChart() bool { return a.Kind == string(KindChart) }

// Reference returns repo:tag@digest, with the first tag if there is one.
func (a Artifact) Reference() string { return a.asIndex().Reference() }

// VersionTag returns the first of its tags that holds the version v, or "".
func (a Artifact) VersionTag(v string) string { return a.asIndex().VersionTag(v) }

func (a Artifact) asIndex() Component {
	return Component{Name: a.Name + "." + a.Kind, Repository: a.Repository, Digest: a.Digest, Tags: a.Tags}
}

// ChartSpec is a Helm chart to package.
type ChartSpec struct {
	Name       string   `json:"name"`
	Repository string   `json:"repository"` // below the registry
	Tags       []string `json:"tags"`
	Version    string   `json:"version"`
	// IsShared is set if the version is the chart's own, so that other releases may hold the same chart.
	IsShared   bool              `json:"shared,omitempty"`
	AppVersion string            `json:"appVersion"`
	Values     map[string]string `json:"values,omitempty"` // templates, by key
	AddValues  map[string]string `json:"addValues,omitempty"`
	Source     string            `json:"source"` // the hash of its Tree
}

// File returns the packaged chart, as it is planned.
func (c ChartSpec) File() File { return NamedFile(c.Name+"-"+c.Version+".tgz", KindChart) }

// ChartSpec returns what one of the release's charts is made from.
func (r *Release) ChartSpec(chart Artifact) (ChartSpec, bool) {
	versions := slices.DeleteFunc(slices.Clone(chart.Tags), isPromotedTag)
	for _, c := range r.Templates.Charts {
		if chart.IsChart() && c.Name == chart.Name && slices.Equal(c.Tags, versions) {
			return c, true
		}
	}
	return ChartSpec{}, false
}

// ChartsDir is where charts go by default, below the registry.
const ChartsDir = "charts"

// Chart returns a chart as the release's registry holds it. Docker Hub has no room for the default folder, so there the
// chart lies beside the images.
func (r *Release) Chart(c ChartSpec, digest v1.Hash) Artifact {
	repository := path.Join(r.Registry, c.Repository)
	if c.Repository == path.Join(ChartsDir, c.Name) && isTooDeepForDockerHub(repository) {
		repository = path.Join(r.Registry, c.Name)
		hasImage := func(index Component) bool { return index.Repository == repository }
		hasArtifact := func(a ArtifactSpec) bool { return a.Repository == c.Name }
		if slices.ContainsFunc(r.Indexes(), hasImage) || slices.ContainsFunc(r.Templates.Artifacts, hasArtifact) {
			repository += "-chart"
		}
	}
	return Artifact{Name: c.Name, Kind: string(KindChart), Repository: repository, Digest: digest, Tags: c.Tags}
}

func isTooDeepForDockerHub(repository string) bool {
	parsed, err := name.NewRepository(repository)
	if err != nil {
		return false
	}
	host := parsed.RegistryStr()
	isHub := host == name.DefaultRegistry || host == "registry-1.docker.io"
	return isHub && strings.Count(parsed.RepositoryStr(), "/") > 1
}

// ArtifactSpec is an item of "artifacts".
type ArtifactSpec struct {
	Name        string            `json:"name"`
	Repository  string            `json:"repository"` // below the registry
	Tags        []string          `json:"tags"`
	Type        string            `json:"type"` // "flux", or a media type
	IsRendered  bool              `json:"rendered,omitempty"`
	Annotations map[string]string `json:"annotations"`
	Source      string            `json:"source"` // the hash of its Tree
}

// Artifact returns the artifact as a registry holds it.
func (a ArtifactSpec) Artifact(registry string, digest v1.Hash) Artifact {
	repository := path.Join(registry, a.Repository)
	return Artifact{Name: a.Name, Kind: KindArtifact, Repository: repository, Digest: digest, Tags: a.Tags}
}
