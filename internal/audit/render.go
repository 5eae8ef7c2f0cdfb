package audit

import (
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

// client runs the helm that is on the user's PATH.
type client struct {
	Environ     []string
	Insecure    []string // the registries that may use plain HTTP
	KubeVersion string
}

// renderChart returns the output of "helm template".
func (h client) renderChart(ctx context.Context, c chart) ([]byte, error) {
	args := []string{"template", "--skip-tests"}
	args = append(args, flags("values", c.values...)...)
	if c.inline != "" {
		args = append(args, "--values=-")
	}
	args = slices.Concat(args, flags("set", c.set...), flags("kube-version", h.KubeVersion))
	args = append(args, flags("namespace", c.namespace)...)
	return source.RunTool(ctx, h.Environ, c.inline, "helm", h.helmArgs(c, args, []string{c.release})...)
}

// valuesOf returns a chart's default values, followed by the values that override them.
func (h client) valuesOf(c chart) []valuesFile {
	own := valuesFile{name: filepath.Join(c.name, "values.yaml")}
	own.root = source.ReadYAML(own.name)
	if !source.IsDir(c.name) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		text, _ := source.RunTool(ctx, h.Environ, "", "helm", h.helmArgs(c, []string{"show", "values"}, nil)...) // best effort: for a hint
		own = valuesFile{root: source.FirstDocument(text)}
	}
	files := []valuesFile{own}
	for _, name := range c.values {
		files = append(files, valuesFile{name: name, root: source.ReadYAML(name)})
	}
	return append(files, valuesFile{name: c.deployedBy.File, root: c.inlineNode})
}

// helmArgs appends the arguments that identify the chart to a helm command.
func (h client) helmArgs(c chart, start, release []string) []string {
	args := slices.Concat(start, flags("repo", c.repository), flags("version", c.version))
	if u, err := url.Parse(c.name); err == nil && u.Scheme == "oci" && registry.AllowsPlainHTTP(u, h.Insecure) {
		args = append(args, "--plain-http")
	}
	name := c.name
	if c.isLocal() {
		name = source.LocalPath(name)
	}
	return slices.Concat(args, []string{"--"}, release, []string{name})
}

func flags(name string, values ...string) (args []string) {
	for _, value := range values {
		if value != "" {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}
