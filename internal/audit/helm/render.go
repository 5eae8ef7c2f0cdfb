package helm

import (
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

// Client runs the helm that is on the user's PATH.
type Client struct {
	Environ     []string
	Insecure    []string // the registries that may use plain HTTP
	KubeVersion string
}

// RenderChart returns the output of "helm template".
func (h Client) RenderChart(ctx context.Context, c Chart) ([]byte, error) {
	args := []string{"template", "--skip-tests"}
	args = append(args, flags("values", c.Values...)...)
	if c.Inline != "" {
		args = append(args, "--values=-")
	}
	args = slices.Concat(args, flags("set", c.Set...), flags("kube-version", h.KubeVersion))
	args = append(args, flags("namespace", c.Namespace)...)
	return source.RunTool(ctx, h.Environ, c.Inline, "helm", h.helmArgs(c, args, []string{c.Release})...)
}

// ValuesOf returns a chart's default values, followed by the values that override them.
func (h Client) ValuesOf(c Chart) []ValuesFile {
	own := ValuesFile{name: filepath.Join(c.Name, "values.yaml")}
	own.root = source.ReadYAML(own.name)
	if !source.IsDir(c.Name) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		args := h.helmArgs(c, []string{"show", "values"}, nil)
		text, _ := source.RunTool(ctx, h.Environ, "", "helm", args...) // best effort: the values only give a hint
		own = ValuesFile{root: source.FirstDocument(text)}
	}
	files := []ValuesFile{own}
	for _, name := range c.Values {
		files = append(files, ValuesFile{name: name, root: source.ReadYAML(name)})
	}
	return append(files, ValuesFile{name: c.DeployedBy.File, root: c.InlineNode})
}

// helmArgs appends the arguments that identify the chart to a helm command.
func (h Client) helmArgs(c Chart, start, release []string) []string {
	args := slices.Concat(start, flags("repo", c.Repository), flags("version", c.Version))
	if u, err := url.Parse(c.Name); err == nil && u.Scheme == "oci" && registry.AllowsPlainHTTP(u, h.Insecure) {
		args = append(args, "--plain-http")
	}
	name := c.Name
	if c.IsLocal() {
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
