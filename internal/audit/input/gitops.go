package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/audit/infer"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/internal/version"
)

// gitopsObject is an object of Flux, Argo CD or a like controller. It either tells the controller to deploy something,
// or names a source to deploy from.
type gitopsObject struct {
	node                  *yaml.Node
	kind, namespace, name string
	at                    source.Place
	install               *installation // for a kind that is known only by its shape
}

// takeGitOps reports whether an object is a GitOps object, and if so queues it until the rest of the input is read.
func (r *reader) takeGitOps(file string, obj *yaml.Node, kind string) bool {
	group, _, _ := strings.Cut(yamlfile.Text(obj, "apiVersion"), "/")
	o := gitopsObject{node: obj, kind: kind, at: source.Place{File: file, Line: obj.Line}}
	o.namespace, o.name = yamlfile.Text(obj, "metadata", "namespace"), yamlfile.Text(obj, "metadata", "name")
	switch {
	case group == "source.toolkit.fluxcd.io":
		r.sources = append(r.sources, o)
	case kind == "HelmRelease" && group != "helm.fluxcd.io",
		kind == "Kustomization" && group == "kustomize.toolkit.fluxcd.io",
		group == "argoproj.io" && (kind == "Application" || kind == "ApplicationSet"):
		r.gitops = append(r.gitops, o)
	default:
		for _, found := range installationsIn(obj, strings.Contains(kind, "Helm")) {
			o.install = &found
			o.at.Line = found.line
			r.gitops = append(r.gitops, o)
		}
		return false // it may have images of its own too
	}
	return true
}

// deployGitOps reads what the queued GitOps objects deploy. That may add further objects to the queue.
func (r *reader) deployGitOps(ctx context.Context) {
	r.BestEffort = true
	defer func() { r.BestEffort = false }()
	for len(r.gitops) > 0 && ctx.Err() == nil {
		o := r.gitops[0]
		r.gitops = r.gitops[1:]
		key := o.kind + " " + o.namespace + " " + o.name + " " + o.at.String() + o.install.String()
		if r.read[key] { // a chart of Applications may name itself
			continue
		}
		r.read[key] = true
		if err := r.deploy(ctx, o); err != nil {
			r.Omit(o.at, "the %s %s: %v", o.kind, o.name, err)
			r.inferFromValues(o)
		}
	}
}

func (r *reader) deploy(ctx context.Context, o gitopsObject) error {
	if o.install != nil {
		return r.install(ctx, o)
	}
	spec := yamlfile.Get(o.node, "spec")
	switch o.kind {
	case "HelmRelease":
		return r.helmRelease(ctx, o, spec)
	case "Kustomization":
		dir, err := r.fluxPath(o, yamlfile.Get(spec, "sourceRef"), cmp.Or(yamlfile.Text(spec, "path"), "."))
		if err != nil {
			return err
		}
		r.folder(ctx, dir)
		return refuseOverrides(spec, "images", "patches", "components", "postBuild")
	case "Application":
		var failures []error
		for _, src := range append(yamlfile.Items(spec, "sources"), yamlfile.Get(spec, "source")) {
			if yamlfile.Text(src, "chart")+yamlfile.Text(src, "path") != "" {
				failures = append(failures, r.application(ctx, o, src))
			}
		}
		if len(failures) > 0 {
			return errors.Join(failures...)
		}
	}
	return errors.New("only the cluster knows what it deploys")
}

// refuseOverrides returns an error if one of the keys is set. The audit does not apply these keys, and they may change
// the images.
func refuseOverrides(settings *yaml.Node, keys ...string) error {
	for _, key := range keys {
		if n := yamlfile.Get(settings, key); n != nil && len(n.Content) > 0 {
			return fmt.Errorf("its %s are not applied, and may change the images", key)
		}
	}
	return nil
}

// inferFromValues adds the images in a GitOps object's inline values. It is the fallback when the chart cannot be
// rendered.
func (r *reader) inferFromValues(o gitopsObject) {
	w := &inventory.Workload{
		Service:   cmp.Or(o.namespace, o.name),
		Kind:      o.kind,
		Namespace: o.namespace,
		Name:      o.name,
		At:        o.at,
	}
	values := yamlfile.Get(o.node, "spec")
	if o.install != nil {
		values = o.install.values
	}
	if values == nil {
		return
	}
	infer.Finder{Collector: r.Collector, File: o.at.File}.FromData(w, values, 0)
	r.Inventory.Add(w)
}

func (r *reader) source(o gitopsObject, ref *yaml.Node) (*yaml.Node, error) {
	kind, name := yamlfile.Text(ref, "kind"), yamlfile.Text(ref, "name")
	namespace := cmp.Or(yamlfile.Text(ref, "namespace"), o.namespace)
	for _, s := range r.sources {
		if s.kind == kind && s.name == name && (s.namespace == namespace || s.namespace == "" || namespace == "") {
			return yamlfile.Get(s.node, "spec"), nil
		}
	}
	return nil, fmt.Errorf("its source, the %s %s, is not in the input", kind, name)
}

func (r *reader) helmRelease(ctx context.Context, o gitopsObject, spec *yaml.Node) error {
	c, err := r.fluxChart(o, spec)
	if err != nil {
		return err
	}
	c.Namespace = cmp.Or(yamlfile.Text(spec, "targetNamespace"), o.namespace)
	c.Release = strings.TrimPrefix(yamlfile.Text(spec, "targetNamespace")+"-"+o.name, "-")
	c.Release = cmp.Or(yamlfile.Text(spec, "releaseName"), c.Release)
	if err := r.helmFor(ctx, o, c, yamlfile.Get(spec, "values")); err != nil {
		return err
	}
	chartSpec := yamlfile.Get(spec, "chart", "spec")
	return cmp.Or(refuseOverrides(spec, "valuesFrom", "postRenderers"), refuseOverrides(chartSpec, "valuesFiles"))
}

func (r *reader) fluxChart(o gitopsObject, spec *yaml.Node) (helm.Chart, error) {
	if ref := yamlfile.Get(spec, "chartRef"); ref != nil {
		src, err := r.source(o, ref)
		if err != nil {
			return helm.Chart{}, err
		}
		repository, name := path.Split(yamlfile.Text(src, "url"))
		tag := cmp.Or(yamlfile.Text(src, "ref", "semver"), yamlfile.Text(src, "ref", "tag"))
		return helm.ChartAt(repository, name, tag)
	}
	wanted := yamlfile.Get(spec, "chart", "spec")
	ref, name := yamlfile.Get(wanted, "sourceRef"), yamlfile.Text(wanted, "chart")
	if yamlfile.Text(ref, "kind") != "HelmRepository" {
		dir, err := r.fluxPath(o, ref, name)
		return helm.Chart{Name: dir}, err
	}
	src, err := r.source(o, ref)
	if err != nil {
		return helm.Chart{}, err
	}
	return helm.ChartAt(yamlfile.Text(src, "url"), name, yamlfile.Text(wanted, "version"))
}

func (r *reader) fluxPath(o gitopsObject, ref *yaml.Node, dir string) (string, error) {
	if kind := yamlfile.Text(ref, "kind"); kind != "GitRepository" {
		return "", fmt.Errorf("its source, the %s %s, cannot be read here", kind, yamlfile.Text(ref, "name"))
	}
	src, _ := r.source(o, ref) // optional: a repository often lacks its own GitRepository
	return inThisRepository(o.at.File, yamlfile.Text(src, "url"), dir)
}

func (r *reader) application(ctx context.Context, o gitopsObject, src *yaml.Node) (err error) {
	address, helmKeys := yamlfile.Text(src, "repoURL"), yamlfile.Get(src, "helm")
	var c helm.Chart
	if name := yamlfile.Text(src, "chart"); name != "" {
		if !strings.Contains(address, "://") {
			address = "oci://" + address
		}
		c, err = helm.ChartAt(address, name, yamlfile.Text(src, "targetRevision"))
	} else {
		c.Name, err = inThisRepository(o.at.File, address, yamlfile.Text(src, "path"))
	}
	if err != nil {
		return err
	}
	if source.IsDir(c.Name) && !source.Exists(filepath.Join(c.Name, helm.ChartFile)) {
		r.folder(ctx, c.Name)
		kustomize := yamlfile.Get(src, "kustomize")
		return cmp.Or(refuseOverrides(kustomize, "images", "patches", "components"), refuseOverrides(src, "plugin"))
	}
	c.Release = cmp.Or(yamlfile.Text(helmKeys, "releaseName"), o.name)
	c.Namespace = yamlfile.Text(o.node, "spec", "destination", "namespace")
	for _, file := range yamlfile.Items(helmKeys, "valueFiles") {
		local := filepath.Join(c.Name, file.Value)
		if !source.Exists(local) {
			return fmt.Errorf("its values file %s is not here", file.Value)
		}
		c.Values = append(c.Values, local)
	}
	for _, p := range yamlfile.Items(helmKeys, "parameters") {
		c.Set = append(c.Set, yamlfile.Text(p, "name")+"="+strings.ReplaceAll(yamlfile.Text(p, "value"), ",", `\,`))
	}
	values := cmp.Or(yamlfile.Get(helmKeys, "valuesObject"), yamlfile.Get(helmKeys, "values"))
	return cmp.Or(r.helmFor(ctx, o, c, values), refuseOverrides(helmKeys, "fileParameters"))
}

// helmFor renders a chart with a GitOps object's inline values, which are a mapping or YAML text.
func (r *reader) helmFor(ctx context.Context, o gitopsObject, c helm.Chart, values *yaml.Node) error {
	c.Arg = fmt.Sprintf("%s of %s", c.Name, o.at)
	c.DeployedBy = o.at
	c.Inline = yamlfile.Text(values)
	if values != nil && values.Kind == yaml.MappingNode {
		text, err := yaml.Marshal(source.PlainKeepingTypes(values))
		if err != nil {
			return err
		}
		c.Inline = string(text)
		c.InlineNode = values
	}
	output, err := r.helmClient().RenderChart(ctx, c)
	if err != nil {
		return err
	}
	r.deployedIndirectly[disk.Real(c.Name)] = true
	r.readOutput(&c, output)
	return nil
}

var repositoryName = regexp.MustCompile(`[^/:]+/[^/:]+$`)

// inThisRepository returns the local folder for the path dir of the git repository at address. It fails unless file
// lies in a checkout of that repository.
func inThisRepository(file, address, dir string) (string, error) {
	start, _ := filepath.Abs(strings.TrimSuffix(file, source.Rendered))
	elsewhere := fmt.Errorf("its path %s is not in this checkout", dir)
	if !source.Exists(start) || !filepath.IsLocal(filepath.Clean(dir)) {
		return "", elsewhere
	}
	root, inGit := version.CheckoutRoot(start)
	remotes, _ := os.ReadFile(filepath.Join(root, ".git", "config"))
	name := repositoryName.FindString(strings.TrimSuffix(strings.TrimRight(address, "/"), ".git"))
	isKnown := inGit && name != "" && bytes.Contains(remotes, []byte("[remote"))
	if isKnown && !bytes.Contains(bytes.ToLower(remotes), bytes.ToLower([]byte(name))) {
		return "", elsewhere
	}
	// The path "." exists in every checkout, so it does not show that this is the right repository.
	if !isKnown && filepath.Clean(dir) == "." {
		return "", elsewhere
	}
	for above := start; above != filepath.Dir(above); above = filepath.Dir(above) {
		if found := filepath.Join(above, dir); source.IsDir(found) && (!isKnown || above == root) {
			return shortest(found), nil
		}
		if above == root {
			break
		}
	}
	return "", elsewhere
}

func shortest(name string) string {
	here, _ := os.Getwd()
	relative, err := filepath.Rel(here, name)
	if err != nil {
		return name
	}
	return slices.MinFunc([]string{relative, name}, func(a, b string) int { return len(a) - len(b) })
}
