package helmcheck

import (
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	helm "helm.sh/helm/v3/pkg/chart"
)

// The types in this file are what a template finds in its dot. Charts depend on their names.

func release() values {
	return values{
		"Name":      "release-name",
		"Namespace": "default",
		"Service":   "Helm",
		"Revision":  1,
		"IsInstall": true,
		"IsUpgrade": false,
	}
}

// table is .Values.
type table values

func (t table) AsMap() values { return t }
func (t table) YAML() string  { return toYAML(t) + "\n" }

func (t table) Table(name string) (table, error) {
	if found := tableIn(t, strings.Split(name, ".")...); found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("%q is not a table", name)
}

func (t table) PathValue(name string) (any, error) {
	keys := strings.Split(name, ".")
	last := len(keys) - 1
	value, has := tableIn(t, keys[:last]...)[keys[last]]
	if _, isMap := value.(values); isMap || !has {
		return nil, fmt.Errorf("%q is not a value", name)
	}
	return value, nil
}

type capabilities struct {
	KubeVersion kubeVersion
	APIVersions apiVersions
	HelmVersion struct{ Version, GitCommit, GitTreeState, GoVersion, KubeClientVersion string }
}

// capabilitiesFor returns those of a recent cluster, or of the newest one that a chart's kubeVersion allows.
func capabilitiesFor(constraint string) *capabilities {
	const recent = 36
	c := &capabilities{KubeVersion: kubernetes(recent), APIVersions: strings.Fields(commonAPIs)}
	for minor := recent; minor > 0 && constraint != ""; minor-- {
		if Satisfies(kubernetes(minor).Version, constraint) {
			c.KubeVersion = kubernetes(minor)
			break
		}
	}
	c.HelmVersion.Version = "v4.2.0"
	return c
}

type kubeVersion struct{ Version, Major, Minor string }

func kubernetes(minor int) kubeVersion {
	return kubeVersion{Version: fmt.Sprintf("v1.%d.0", minor), Major: "1", Minor: strconv.Itoa(minor)}
}

func (v kubeVersion) GitVersion() string { return v.Version }
func (v kubeVersion) String() string     { return v.Version }

type apiVersions []string

// commonAPIs is for a chart that searches the list itself, in place of calling Has.
const commonAPIs = `v1 admissionregistration.k8s.io/v1 apiextensions.k8s.io/v1 apps/v1 autoscaling/v1 autoscaling/v2
	batch/v1 certificates.k8s.io/v1 coordination.k8s.io/v1 discovery.k8s.io/v1 networking.k8s.io/v1 node.k8s.io/v1
	policy/v1 rbac.authorization.k8s.io/v1 scheduling.k8s.io/v1 storage.k8s.io/v1`

var builtInAPI = regexp.MustCompile(`^(([a-z]+|[a-z.]+\.k8s\.io)/)?v\d(/[A-Z]\w*)?$`)

// Has is true for the stable versions of Kubernetes' own groups.
func (apiVersions) Has(version string) bool {
	return builtInAPI.MatchString(version) && !addOn.MatchString(version)
}

var addOn = regexp.MustCompile(`^(gateway\.networking|snapshot\.storage|autoscaling|metrics)\.k8s\.io/`)

type files map[string][]byte

func filesOf(list []*helm.File) files {
	all := files{}
	for _, f := range list {
		all[f.Name] = f.Data
	}
	return all
}

func (f files) GetBytes(name string) []byte { return f[name] }
func (f files) Get(name string) string      { return string(f[name]) }

func (f files) Lines(name string) []string {
	if len(f[name]) == 0 {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(f.Get(name), "\n"), "\n")
}

// In Helm's patterns, ** crosses folders wherever it stands, as in "files/**.yaml".
var anyPath = regexp.MustCompile(`\*\*+`)

func (f files) Glob(pattern string) files {
	pattern = anyPath.ReplaceAllString(pattern, "{*,*/**/*}")
	found := files{}
	for name, content := range f {
		if doublestar.MatchUnvalidated(pattern, name) {
			found[name] = content
		}
	}
	return found
}

func (f files) AsConfig() string {
	return f.asEntries(func(content []byte) string { return string(content) })
}

func (f files) AsSecrets() string { return f.asEntries(base64.StdEncoding.EncodeToString) }

func (f files) asEntries(encode func([]byte) string) string {
	entries := map[string]string{}
	for name, content := range f {
		entries[path.Base(name)] = encode(content)
	}
	return toYAML(entries)
}
