package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/process"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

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
	deployedBy         Place // the GitOps object, if any
	valuesFiles        func() []valuesFile
}

const (
	chartFile = "Chart.yaml"
	rendered  = " (rendered)"
)

// releaseName returns the name of the Helm release, or "" for a nil chart.
func (c *chart) releaseName() string {
	if c == nil {
		return ""
	}
	return c.release
}

// standalone applies the user's Helm flags to a chart that no GitOps object deploys.
func (r *reader) standalone(c chart) chart {
	base := path.Base(c.name)
	if c.isLocal() {
		abs, _ := filepath.Abs(c.name)
		base = filepath.Base(abs)
	}
	c.release = cmp.Or(r.ReleaseName, defaultReleaseName(base))
	c.hasRealName = r.ReleaseName != ""
	c.namespace, c.values, c.set = r.Namespace, r.Values, r.Set
	r.usedValues = true
	return c
}

// isLocal reports whether the chart is a folder or an archive on this machine.
func (c *chart) isLocal() bool { return c.repository == "" && !strings.Contains(c.name, "://") }

func (r *reader) localChart(ctx context.Context, dir string) {
	if file := filepath.Join(dir, chartFile); yamlfile.Text(readYAML(file), "type") == "library" {
		r.omit(Place{File: file}, "it is a library chart, which deploys nothing by itself")
		return
	}
	r.helm(ctx, r.standalone(chart{arg: dir, name: dir}))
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
		case isDockerfile(name) || composeName.MatchString(e.Name()):
			r.omit(Place{File: name}, "%s; name it as an argument", reason)
		}
	}
}

var chartFolders = strings.Fields("templates charts crds ci files tests .git .github")

// remoteChart reads oci://host/path/NAME[:VERSION] or https://host/path/NAME[:VERSION].
func (r *reader) remoteChart(ctx context.Context, arg string) {
	u, err := url.Parse(arg)
	if err != nil || !isChartURL(u) {
		r.fail("", 0, "a chart's URL is oci://HOST/PATH/NAME[:VERSION] or https://HOST/PATH/NAME[:VERSION], "+
			"without credentials")
		return
	}
	parent, last := path.Split(strings.TrimRight(arg, "/"))
	c := chart{arg: arg, name: arg}
	if extension(last) != ".tgz" {
		c.name, c.version, _ = strings.Cut(last, ":")
		if u.Scheme == "oci" {
			c.name = parent + c.name
		} else {
			c.repository = strings.TrimRight(parent, "/")
		}
		r.inventory.charts = append(r.inventory.charts, r.standalone(c))
	}
	r.helm(ctx, r.standalone(c))
}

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

func (r *reader) helm(ctx context.Context, c chart) {
	output, err := r.renderChart(ctx, c)
	if err != nil {
		r.fail(c.arg, 0, "%v", err)
		return
	}
	r.readOutput(&c, output)
}

func (r *reader) readOutput(c *chart, output []byte) {
	c.hasRealName = c.hasRealName || c.deployedBy != Place{}
	c.valuesFiles = sync.OnceValue(func() []valuesFile { return r.valuesOf(*c) })
	r.chart = c
	r.stream(c.arg+rendered, bytes.NewReader(output), false)
	r.chart = nil
}

// valuesOf returns a chart's default values, followed by the values that override them.
func (r *reader) valuesOf(c chart) []valuesFile {
	own := valuesFile{name: filepath.Join(c.name, "values.yaml")}
	own.root = readYAML(own.name)
	if !isDir(c.name) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		text, _ := r.run(ctx, "", "helm", r.helmArgs(c, []string{"show", "values"}, nil)...) // best effort: for a hint
		own = valuesFile{root: firstDocument(text)}
	}
	files := []valuesFile{own}
	for _, name := range c.values {
		files = append(files, valuesFile{name: name, root: readYAML(name)})
	}
	return append(files, valuesFile{name: c.deployedBy.File, root: c.inlineNode})
}

// renderChart returns the output of "helm template".
func (r *reader) renderChart(ctx context.Context, c chart) ([]byte, error) {
	args := []string{"template", "--skip-tests"}
	args = append(args, flags("values", c.values...)...)
	if c.inline != "" {
		args = append(args, "--values=-")
	}
	args = slices.Concat(args, flags("set", c.set...), flags("kube-version", r.KubeVersion))
	args = append(args, flags("namespace", c.namespace)...)
	return r.run(ctx, c.inline, "helm", r.helmArgs(c, args, []string{c.release})...)
}

// helmArgs appends the arguments that identify the chart to a helm command.
func (r *reader) helmArgs(c chart, start, release []string) []string {
	args := slices.Concat(start, flags("repo", c.repository), flags("version", c.version))
	if u, err := url.Parse(c.name); err == nil && u.Scheme == "oci" && registry.AllowsPlainHTTP(u, r.Insecure) {
		args = append(args, "--plain-http")
	}
	name := c.name
	if c.isLocal() {
		name = localPath(name)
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

// localPath starts a relative path with "./", so that a tool does not mistake the path for a flag or for a chart in a
// repository.
func localPath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return "." + string(filepath.Separator) + name
}

// render runs a tool such as kustomize, and reads the manifests that the tool prints.
func (r *reader) render(ctx context.Context, source, tool string, args ...string) {
	output, err := r.run(ctx, "", tool, args...)
	if err != nil {
		r.fail(source, 0, "%v", err)
		return
	}
	r.stream(source+rendered, bytes.NewReader(output), false)
}

func (r *reader) run(ctx context.Context, input, tool string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := process.Command(ctx, tool, args...)
	cmd.Env = r.Environ
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := cmd.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("reading this needs %s on the PATH; install it, or pipe in its output", tool)
	case err != nil:
		return nil, fmt.Errorf("%s failed: %s", tool, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return stdout.Bytes(), nil
}
