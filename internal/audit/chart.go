package audit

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

// chartFile is the file that makes a folder a chart.
const chartFile = "Chart.yaml"

// chart is a Helm chart with the settings to render it. The chart is a folder, an archive, or an entry of a repository.
type chart struct {
	arg        string // as the user gave it
	name       string // as helm takes it
	repository string // the URL of an HTTP repository
	version    string

	release, namespace string
	hasRealName        bool     // the release name was given, not guessed
	values, set        []string // as helm's flags
	inline             string   // the YAML text of a GitOps object's values
	inlineNode         *yaml.Node
	deployedBy         source.Place // the GitOps object, if any
	valuesFiles        func() []valuesFile
}

// releaseName returns the name of the Helm release, or "" for a nil chart.
func (c *chart) releaseName() string {
	if c == nil {
		return ""
	}
	return c.release
}

// isLocal reports whether the chart is a folder or an archive on this machine.
func (c *chart) isLocal() bool { return c.repository == "" && !strings.Contains(c.name, "://") }

// isChartURL reports whether a URL can name a chart. A URL with credentials or a query cannot.
func isChartURL(u *url.URL) bool {
	knownScheme := slices.Contains([]string{"oci", "http", "https"}, u.Scheme)
	return knownScheme && u.User == nil && u.RawQuery == "" && strings.Trim(u.Path, "/") != ""
}

var notInReleaseName = regexp.MustCompile(`[^a-z0-9]+`)

// defaultReleaseName derives a valid release name from the name of a chart's folder or archive.
func defaultReleaseName(base string) string {
	name := strings.ToLower(strings.TrimSuffix(base, ".tgz"))
	name = notInReleaseName.ReplaceAllString(name, "-")
	name = strings.Trim(fmt.Sprintf("%.40s", name), "-")
	return cmp.Or(name, "release")
}

// chartAt returns the chart with a name and a version in an OCI or HTTP repository.
func chartAt(repository, name, version string) (chart, error) {
	repository = strings.TrimRight(repository, "/")
	u, err := url.Parse(repository + "/" + name)
	if err != nil || !isChartURL(u) || strings.HasPrefix(name, "-") {
		return chart{}, errors.New("its chart has no usable oci://, http:// or https:// URL")
	}
	if u.Scheme == "oci" {
		return chart{name: u.String(), version: version}, nil
	}
	return chart{name: name, repository: repository, version: version}, nil
}
