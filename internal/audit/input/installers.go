package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// Many controllers install charts and operators, and each has its own kinds. Their keys are much alike, so this file
// goes by the keys.

// installation is a chart or an operator that a custom resource installs.
type installation struct {
	line                      int
	unknown                   string // what it installs, unless that is a chart
	name, repository, version string
	settings                  *yaml.Node // the map that holds its values and the like
	values                    *yaml.Node
}

func (in *installation) String() string {
	if in == nil {
		return ""
	}
	return fmt.Sprint(" ", in.unknown, in.repository, in.name, in.version, in.settings.Column)
}

var (
	chartKey      = regexp.MustCompile(`(?i)^(helm)?chart(name|ref|url|path|content|template|spec|source)?$`)
	chartListKey  = regexp.MustCompile(`(?i)^(helm)?(charts|chartinflationgenerator)$|^helm(releases?)?$`)
	repositoryKey = regexp.MustCompile(`(?i)^(helm|chart)*(repo|repository)(url)?$|^url$`)
	versionKey    = regexp.MustCompile(`(?i)^(helm)?(chart)?version$`)
	valuesKey     = regexp.MustCompile(`(?i)^(helm|chart)?values(template|content|object|inline|yaml)?$`)
	overridesKey  = regexp.MustCompile(`(?i)values|^set$|patch|postrender|kustomize|customizations|overrides`)
	labelsKey     = regexp.MustCompile(`(?i)(labels|annotations|selector)$`)
)

// installationsIn returns what a custom resource installs. It takes their values out of the resource, since only the
// chart tells which of the images in them are used, and where. With isOfHelm, a bare "chart" key is enough.
func installationsIn(obj *yaml.Node, isOfHelm bool) (found []installation) {
	group, _, hasGroup := strings.Cut(yamlfile.Text(obj, "apiVersion"), "/")
	if hasGroup && !strings.Contains(group, ".") || group == "v1" || group == "apiextensions.k8s.io" {
		return nil
	}
	var visit func(key string, n *yaml.Node)
	visit = func(key string, n *yaml.Node) {
		if in, ok := installationAt(key, n, isOfHelm); ok {
			found = append(found, in)
		}
		for _, item := range yamlfile.Items(n) {
			visit(key, item)
		}
		for key, value := range yamlfile.Pairs(n) {
			isTaken := slices.ContainsFunc(found, func(in installation) bool { return in.settings == n })
			if !labelsKey.MatchString(key.Value) && (!isTaken || !chartKey.MatchString(key.Value)) {
				visit(key.Value, value)
			}
		}
	}
	for key, value := range yamlfile.Pairs(obj) {
		if key.Value != "metadata" && key.Value != "status" {
			visit(key.Value, value)
		}
	}
	if len(found) == 0 && installerKind.MatchString(group+"/"+yamlfile.Text(obj, "kind")) {
		return []installation{{line: obj.Line, settings: obj, unknown: "an operator or an add-on"}}
	}
	return found
}

// installationAt looks at one map, which is the value of key, or an item of that.
func installationAt(key string, n *yaml.Node, isOfHelm bool) (in installation, ok bool) {
	if n.Kind != yaml.MappingNode {
		return in, false
	}
	in = installation{line: n.Line, settings: n, unknown: unknownAt(n)}
	if in.unknown != "" {
		return in, true
	}
	about := n // the map that says where the chart is
	chartName, chart := entryLike(n, chartKey)
	switch {
	case chart == nil && chartListKey.MatchString(key):
		in.name = yamlfile.Text(n, "name")
	case chart == nil:
		return in, false
	case chart.Kind == yaml.MappingNode:
		about = cmp.Or(yamlfile.Get(chart, "spec"), chart)
		in.name = cmp.Or(yamlfile.Text(about, "name"), textLike(about, chartKey), yamlfile.Text(about, "path"))
	default:
		in.name = yamlfile.Text(chart)
	}
	_, repository := entryLike(about, repositoryKey)
	in.repository = cmp.Or(yamlfile.Text(repository), yamlfile.Text(repository, "url"))
	in.version = cmp.Or(textLike(about, versionKey), textLike(n, versionKey))
	valuesName, values := entryLike(n, valuesKey)

	// A dashboard has charts too.
	isPlainWord := chart == nil || chartName == "chart" && !isOfHelm
	hasPlace := repository != nil || in.version != "" || strings.ContainsRune(in.name, '/') || isChartSource(about)
	if in.name+in.repository == "" && !isChartSource(about) || isPlainWord && !hasPlace && values == nil {
		return in, false
	}
	if values != nil {
		in.values = values
		n.Content = withoutKey(n.Content, valuesName)
	}
	return in, true
}

// isChartSource reports whether a map refers to a chart's source, in place of naming its URL.
func isChartSource(n *yaml.Node) bool {
	return cmp.Or(yamlfile.Get(n, "sourceRef"), yamlfile.Get(n, "git"), yamlfile.Get(n, "releaseName")) != nil
}

// entryLike returns the first entry that has a value, and whose key matches.
func entryLike(n *yaml.Node, pattern *regexp.Regexp) (string, *yaml.Node) {
	for key, value := range yamlfile.Pairs(n) {
		if pattern.MatchString(key.Value) && !isEmpty(value) {
			return key.Value, value
		}
	}
	return "", nil
}

func isEmpty(n *yaml.Node) bool { return len(n.Content) == 0 && yamlfile.Text(n) == "" }

func textLike(n *yaml.Node, pattern *regexp.Regexp) string {
	_, value := entryLike(n, pattern)
	return yamlfile.Text(value)
}

func withoutKey(content []*yaml.Node, key string) (kept []*yaml.Node) {
	for pair := range slices.Chunk(content, 2) {
		if pair[0].Value != key {
			kept = append(kept, pair...)
		}
	}
	return kept
}

// install audits what an installation's chart deploys, or says why that cannot be done.
func (r *reader) install(ctx context.Context, o gitopsObject) error {
	in := o.install
	if in.unknown != "" {
		return fmt.Errorf("it installs %.150s, whose images only the cluster knows", in.unknown)
	}
	c, err := in.chart()
	if err != nil {
		return err
	}
	c.Release = cmp.Or(yamlfile.Text(in.settings, "releaseName"), helm.DefaultReleaseName(o.name))
	for _, key := range []string{"targetNamespace", "releaseNamespace", "namespace"} {
		c.Namespace = cmp.Or(c.Namespace, yamlfile.Text(in.settings, key))
	}
	values := in.values
	var unapplied error
	if text := yamlfile.Text(values); strings.Contains(text, "{{") || strings.Contains(text, "${") {
		values = nil
		unapplied = errors.New("its values are a template, so only the chart's defaults are audited")
	} else if values != nil && values.Kind == yaml.SequenceNode {
		values = nil
		unapplied = errors.New("its values are not applied, and may change the images")
	}
	if key, _ := entryLike(in.settings, overridesKey); key != "" {
		unapplied = fmt.Errorf("what is in its %q is not applied, and may change the images", key)
	}
	return cmp.Or(r.helmFor(ctx, o, c, values), unapplied)
}

func (in *installation) chart() (helm.Chart, error) {
	repository, name := in.repository, path.Base(in.name) // a name may start with that of its repository
	switch {
	case strings.Contains(in.name, "://"):
		repository, name = path.Split(in.name)
	case strings.HasSuffix(repository, ".tgz"), in.name == "":
		repository, name = path.Split(repository)
	case strings.HasPrefix(repository, "oci://"):
		repository, name = path.Split(strings.TrimRight(repository, "/") + "/" + in.name)
	}
	if !strings.Contains(repository, "://") {
		return helm.Chart{}, fmt.Errorf("it installs the chart %.100s, and gives no URL for it", in.name)
	}
	c, err := helm.ChartAt(repository, name, in.version)
	if err == nil && c.Repository != "" && strings.HasSuffix(name, ".tgz") {
		return helm.Chart{Name: c.Repository + "/" + name}, nil
	}
	return c, err
}
