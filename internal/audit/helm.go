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

// chart is a folder, an archive, or a chart in a repository.
type chart struct {
	arg        string // as the user gave it
	name       string // as helm takes it
	repository string // the URL of an HTTP repository
	version    string

	release, namespace string
	isNamed            bool     // the release's name is the real one
	values, set        []string // as helm's flags
	inline             string   // further values,
	inlineNode         *yaml.Node
	deployedBy         Place // from this object
	valuesFiles        func() []valuesFile
}

const (
	chartFile = "Chart.yaml"
	rendered  = " (rendered)"
)

func (c *chart) releaseName() string {
	if c == nil {
		return ""
	}
	return c.release
}

// byItself returns a chart that no object deploys, with the user's settings.
func (r *reader) byItself(c chart) chart {
	base := path.Base(c.name)
	if c.isLocal() {
		abs, _ := filepath.Abs(c.name)
		base = filepath.Base(abs)
	}
	c.release = cmp.Or(r.ReleaseName, releaseName(base))
	c.isNamed = r.ReleaseName != ""
	c.namespace, c.values, c.set = r.Namespace, r.Values, r.Set
	r.usedValues = true
	return c
}

func (c *chart) isLocal() bool { return c.repository == "" && !strings.Contains(c.name, "://") }

func (r *reader) localChart(ctx context.Context, dir string) {
	if file := filepath.Join(dir, chartFile); yamlfile.Text(readSettings(file), "type") == "library" {
		r.omit(Place{File: file}, "it is a library chart, which deploys nothing by itself")
		return
	}
	r.helm(ctx, r.byItself(chart{arg: dir, name: dir}))
	r.omitBeside(dir)
}

// omitBeside lists what lies in a chart's folder and is not the chart's.
func (r *reader) omitBeside(dir string) {
	const reason = "it lies in a chart's folder"
	entries, _ := os.ReadDir(dir) // helm has said so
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
		r.inventory.charts = append(r.inventory.charts, r.byItself(c))
	}
	r.helm(ctx, r.byItself(c))
}

func isChartURL(u *url.URL) bool {
	knownScheme := slices.Contains([]string{"oci", "http", "https"}, u.Scheme)
	return knownScheme && u.User == nil && u.RawQuery == "" && strings.Trim(u.Path, "/") != ""
}

var notInReleaseName = regexp.MustCompile(`[^a-z0-9]+`)

// releaseName makes a name that helm takes from that of a chart's folder or archive.
func releaseName(base string) string {
	name := strings.ToLower(strings.TrimSuffix(base, ".tgz"))
	name = notInReleaseName.ReplaceAllString(name, "-")
	name = strings.Trim(fmt.Sprintf("%.40s", name), "-")
	return cmp.Or(name, "release")
}

func (r *reader) helm(ctx context.Context, c chart) {
	output, err := r.template(ctx, c)
	if err != nil {
		r.fail(c.arg, 0, "%v", err)
		return
	}
	r.readOutput(&c, output)
}

func (r *reader) readOutput(c *chart, output []byte) {
	c.isNamed = c.isNamed || c.deployedBy != Place{}
	c.valuesFiles = sync.OnceValue(func() []valuesFile { return r.valuesOf(*c) })
	r.chart = c
	r.stream(c.arg+rendered, bytes.NewReader(output), false)
	r.chart = nil
}

// valuesOf returns a chart's own values, and then those that were laid over them.
func (r *reader) valuesOf(c chart) []valuesFile {
	own := valuesFile{name: filepath.Join(c.name, "values.yaml")}
	own.root = readSettings(own.name)
	if !isDir(c.name) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		text, _ := r.run(ctx, "", "helm", r.helmArgs(c, []string{"show", "values"}, nil)...) // only a hint hangs on it
		own = valuesFile{root: firstDocument(text)}
	}
	files := []valuesFile{own}
	for _, name := range c.values {
		files = append(files, valuesFile{name: name, root: readSettings(name)})
	}
	return append(files, valuesFile{name: c.deployedBy.File, root: c.inlineNode})
}

func (r *reader) template(ctx context.Context, c chart) ([]byte, error) {
	args := []string{"template", "--skip-tests"}
	args = append(args, flags("values", c.values...)...)
	if c.inline != "" {
		args = append(args, "--values=-")
	}
	args = slices.Concat(args, flags("set", c.set...), flags("kube-version", r.KubeVersion))
	args = append(args, flags("namespace", c.namespace)...)
	return r.run(ctx, c.inline, "helm", r.helmArgs(c, args, []string{c.release})...)
}

// helmArgs ends a command with what names the chart.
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

// localPath keeps a tool from taking a folder for a flag, or for a repository's chart.
func localPath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return "." + string(filepath.Separator) + name
}

// render reads what the user's own tool makes of a source.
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
