// Package helm renders Helm charts with the user's helm, lists a chart's versions, and finds the values key that sets
// an image.
package helm

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/source"
)

// ChartFile is the file that makes a folder a chart.
const ChartFile = "Chart.yaml"

// Chart is a Helm chart with the settings to render it. The chart is a folder, an archive, or an entry of a repository.
type Chart struct {
	Arg        string // as the user gave it
	Name       string // as helm takes it
	Repository string // the URL of an HTTP repository
	Version    string

	Release, Namespace string
	HasRealName        bool     // the release name was given, not guessed
	Values, Set        []string // as helm's flags
	Inline             string   // the YAML text of a GitOps object's values
	InlineNode         *yaml.Node
	DeployedBy         source.Place // the GitOps object, if any
	ValuesFiles        func() []ValuesFile
}

// ReleaseName returns the name of the Helm release, or "" for a nil chart.
func (c *Chart) ReleaseName() string {
	if c == nil {
		return ""
	}
	return c.Release
}

// IsLocal reports whether the chart is a folder or an archive on this machine.
func (c *Chart) IsLocal() bool { return c.Repository == "" && !strings.Contains(c.Name, "://") }

// IsChartURL reports whether a URL can name a chart. A URL with credentials or a query cannot.
func IsChartURL(u *url.URL) bool {
	knownScheme := slices.Contains([]string{"oci", "http", "https"}, u.Scheme)
	return knownScheme && u.User == nil && u.RawQuery == "" && strings.Trim(u.Path, "/") != ""
}

var notInReleaseName = regexp.MustCompile(`[^a-z0-9]+`)

// DefaultReleaseName derives a valid release name from the name of a chart's folder or archive.
func DefaultReleaseName(base string) string {
	name := strings.ToLower(strings.TrimSuffix(base, ".tgz"))
	name = notInReleaseName.ReplaceAllString(name, "-")
	name = strings.Trim(fmt.Sprintf("%.40s", name), "-")
	return cmp.Or(name, "release")
}

// ChartAt returns the chart with a name and a version in an OCI or HTTP repository.
func ChartAt(repository, name, version string) (Chart, error) {
	repository = strings.TrimRight(repository, "/")
	u, err := url.Parse(repository + "/" + name)
	if err != nil || !IsChartURL(u) || strings.HasPrefix(name, "-") {
		return Chart{}, errors.New("its chart has no usable oci://, http:// or https:// URL")
	}
	if u.Scheme == "oci" {
		return Chart{Name: u.String(), Version: version}, nil
	}
	return Chart{Name: name, Repository: repository, Version: version}, nil
}
