package draft

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// AddCharts adds the project's Helm charts, and notes the charts that it leaves out.
func (d *Draft) AddCharts() {
	for _, name := range d.FilesNamed(func(name string) bool { return name == "Chart.yaml" }, IsSkippedFolder) {
		dir := path.Dir(name)
		isInAnother := path.Base(path.Dir(dir)) == "charts" && d.Glob(path.Join(dir, "../../Chart.yaml")) != nil
		if isInAnother {
			continue
		}
		meta, err := d.readYAML(name)
		switch missing := d.missingDependency(dir, meta); {
		case err != nil:
			d.DropIn(name, 0, "the chart: %v", err)
		case IsHelper(dir):
			d.DropIn(name, 1, `a chart that the project may not ship; if it does, add it to "charts"`)
		case missing != nil:
			const cure = `run "helm dependency build" under "before", and add it to "charts"`
			d.DropIn(name, missing.Line, "the chart, which needs %s; %s", conf.Text(missing, "name"), cure)
		default:
			d.Charts = append(d.Charts, chart{Dir: dir, Values: d.chartValues(path.Join(dir, "values.yaml"))})
		}
	}
}

func (d *Draft) readYAML(name string) (*yaml.Node, error) {
	data, err := disk.ReadTextFile(filepath.Join(d.Root, name), MaxConfig)
	if err != nil {
		return nil, err
	}
	return conf.FirstDocument(name, data)
}

func (d *Draft) missingDependency(dir string, meta *yaml.Node) *yaml.Node {
	for _, dependency := range yamlfile.Items(meta, "dependencies") {
		if d.Glob(path.Join(dir, "charts", conf.Text(dependency, "name")+"*")) == nil {
			return dependency
		}
	}
	return nil
}

// chartValues points the images in a values.yaml at the components of the same name.
func (d *Draft) chartValues(name string) map[string]string {
	root, _ := d.readYAML(name) // a chart needs none, and the build reports a broken one
	values := map[string]string{}
	var visit func(prefix string, mapping *yaml.Node, depth int)
	visit = func(prefix string, mapping *yaml.Node, depth int) {
		for key, n := range yamlfile.Pairs(mapping) {
			if key.Value == "image" {
				d.pointAtImage(values, name, prefix+"image", n)
			} else if depth < 3 && !strings.ContainsAny(key.Value, `.[\`) {
				visit(prefix+key.Value+".", n, depth+1)
			}
		}
	}
	visit("", root, 0)
	return values
}

func (d *Draft) pointAtImage(values map[string]string, file, key string, n *yaml.Node) {
	written := yamlfile.Text(n) + conf.Text(n, "repository")
	name, _, _ := strings.Cut(path.Base(written), ":")

	ours := func(field string) string { return fmt.Sprintf("{{(image %q).%s}}", name, field) }
	switch {
	case !slices.Contains(d.Names(), name) || conf.Get(n, "registry") != nil:
		d.DropIn(file, n.Line, `%s stays as it is; if it is one of yours, set it under "charts[].values"`, key)
	case n.Kind == yaml.ScalarNode && !strings.Contains(path.Base(written), ":"):
		values[key] = ours("Repository")
	case n.Kind == yaml.ScalarNode:
		values[key] = ours("Repository") + ":" + ours("Tag")
	default:
		values[key+".repository"] = ours("Repository")
		if conf.Get(n, "tag") != nil {
			values[key+".tag"] = ours("Tag")
		}
	}
}
