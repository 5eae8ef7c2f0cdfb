package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/viaduct-build/viaduct/internal/audit/compose"
	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// standalone applies the user's Helm flags to a chart that no GitOps object deploys.
func (r *reader) standalone(c helm.Chart) helm.Chart {
	base := path.Base(c.Name)
	if c.IsLocal() {
		abs, _ := filepath.Abs(c.Name)
		base = filepath.Base(abs)
	}
	c.Release = cmp.Or(r.ReleaseName, helm.DefaultReleaseName(base))
	c.HasRealName = r.ReleaseName != ""
	c.Namespace, c.Values, c.Set = r.Namespace, r.Values, r.Set
	r.usedValues = true
	return c
}

func (r *reader) localChart(ctx context.Context, dir string) {
	if file := filepath.Join(dir, helm.ChartFile); yamlfile.Text(source.ReadYAML(file), "type") == "library" {
		r.Omit(source.Place{File: file}, "it is a library chart, which deploys nothing by itself")
		return
	}
	r.chartAsInput(ctx, r.standalone(helm.Chart{Arg: dir, Name: dir}))
	r.omitBeside(dir)
}

// omitBeside reports what lies in a chart's folder, but is no part of the chart, as not audited.
func (r *reader) omitBeside(dir string) {
	const reason = "it is in a chart's folder, but is not part of the chart"
	entries, _ := os.ReadDir(dir) // helm has already reported any error
	for _, e := range entries {
		switch name := filepath.Join(dir, e.Name()); {
		case slices.Contains(chartFolders, e.Name()), r.excludes(dir, name), slices.Contains(r.args, name):
		case e.IsDir():
			r.omitIfImages(name, reason)
		case isDockerfile(name) || compose.FileName.MatchString(e.Name()):
			r.Omit(source.Place{File: name}, "%s; name it as an argument", reason)
		}
	}
}

var chartFolders = strings.Fields("templates charts crds ci files tests .git .github")

// remoteChart reads oci://host/path/NAME[:VERSION] or https://host/path/NAME[:VERSION].
func (r *reader) remoteChart(ctx context.Context, arg string) {
	u, err := url.Parse(arg)
	if err != nil || !helm.IsChartURL(u) {
		r.Fail("", 0, "a chart's URL is oci://HOST/PATH/NAME[:VERSION] or https://HOST/PATH/NAME[:VERSION], "+
			"without credentials")
		return
	}
	parent, last := path.Split(strings.TrimRight(arg, "/"))
	c := helm.Chart{Arg: arg, Name: arg}
	if source.Extension(last) != ".tgz" {
		c.Name, c.Version, _ = strings.Cut(last, ":")
		if u.Scheme == "oci" {
			c.Name = parent + c.Name
		} else {
			c.Repository = strings.TrimRight(parent, "/")
		}
		r.Inventory.Charts = append(r.Inventory.Charts, r.standalone(c))
	}
	r.chartAsInput(ctx, r.standalone(c))
}

func (r *reader) helmClient() helm.Client {
	return helm.Client{Environ: r.Environ, Insecure: r.Insecure, KubeVersion: r.KubeVersion}
}

// ReadChart renders one chart, and returns what it deploys.
func (in Options) ReadChart(ctx context.Context, c helm.Chart) (*inventory.Inventory, error) {
	r := newReader(in)
	r.chartAsInput(ctx, c)
	r.Inventory.Finish()
	return r.Inventory, errors.Join(r.Problems...)
}

func (r *reader) chartAsInput(ctx context.Context, c helm.Chart) {
	output, err := r.helmClient().RenderChart(ctx, c)
	if err != nil {
		r.Fail(c.Arg, 0, "%v", err)
		return
	}
	r.readOutput(&c, output)
}

func (r *reader) readOutput(c *helm.Chart, output []byte) {
	c.HasRealName = c.HasRealName || c.DeployedBy != source.Place{}
	c.ValuesFiles = sync.OnceValue(func() []helm.ValuesFile { return r.helmClient().ValuesOf(*c) })
	r.chart = c
	r.stream(c.Arg+source.Rendered, bytes.NewReader(output), false)
	r.chart = nil
}
