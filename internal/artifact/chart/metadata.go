package chart

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/mod/semver"
)

// metadata is the content of Chart.yaml. A registry also stores it as JSON, where Helm requires exactly these types.
type metadata struct {
	Name         string            `json:"name"`
	Home         string            `json:"home,omitempty"`
	Sources      []string          `json:"sources,omitempty"`
	Version      string            `json:"version"`
	Description  string            `json:"description,omitempty"`
	Keywords     []string          `json:"keywords,omitempty"`
	Maintainers  []maintainer      `json:"maintainers,omitempty"`
	Icon         string            `json:"icon,omitempty"`
	APIVersion   string            `json:"apiVersion" yaml:"apiVersion"`
	AppVersion   string            `json:"appVersion" yaml:"appVersion"`
	Deprecated   bool              `json:"deprecated,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	KubeVersion  string            `json:"kubeVersion,omitempty" yaml:"kubeVersion"`
	Dependencies []dependency      `json:"dependencies,omitempty"`
	Type         string            `json:"type,omitempty"`
}

type maintainer struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	URL   string `json:"url,omitempty"`
}

type dependency struct {
	Name       string   `json:"name"`
	Version    string   `json:"version,omitempty"`
	Repository string   `json:"repository"`
	Condition  string   `json:"condition,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Alias      string   `json:"alias,omitempty"`
}

func readMetadata(text []byte) (about metadata, err error) {
	if err := yaml.Unmarshal(text, &about); err != nil {
		return about, fmt.Errorf("%s: %w", chartFile, err)
	}
	return about, nil
}

var (
	threeNumbers = regexp.MustCompile(`^\d+\.\d+\.\d+($|[-+])`)
	notInVersion = regexp.MustCompile(`[^0-9A-Za-z.]+`)
)

// Version returns the chart version for a release's version. If the release's version is not SemVer, it returns a
// made-up 0.0.0 prerelease and false.
func Version(release string) (version string, isExact bool) {
	version = strings.TrimPrefix(release, "v")
	if semver.IsValid("v"+version) && threeNumbers.MatchString(version) {
		return version, true
	}
	prerelease := notInVersion.ReplaceAllString(release, "-")
	if !semver.IsValid("v0.0.0-" + prerelease) { // such as the hash 0123456: SemVer forbids the zero
		prerelease = "g" + strings.ReplaceAll(prerelease, ".", "-")
	}
	return "0.0.0-" + prerelease, false
}

// Tag returns a version as Helm spells it in a registry.
func Tag(version string) string { return strings.ReplaceAll(version, "+", "_") }

// NoSemVer is the error for a release whose charts cannot be pushed.
func NoSemVer(release string) error {
	const cure = "fetch git's tags, or pass --version"
	return fmt.Errorf("a chart needs a version such as 1.2.3 or 1.2.3-rc.1, and this release is %s; %s", release, cure)
}
