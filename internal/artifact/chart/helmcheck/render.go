package helmcheck

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	helm "helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"
)

// page is one template file, with the dot of its chart.
type page struct {
	name, text string
	basePath   string
	dot        values
}

// renderer runs the templates of a chart and of its subcharts, which share their definitions.
type renderer struct {
	pages     []page
	depth     int
	isGuessed bool // the current template has called a function whose true result is not known here
}

func render(top *instance, all values) (Result, error) {
	r := &renderer{}
	if _, err := r.addPages(top, top.name, all); err != nil {
		return Result{}, err
	}
	// Of two definitions of one name, Helm takes that of the file that is nearest to the top.
	slices.SortFunc(r.pages, func(a, b page) int {
		return cmp.Or(strings.Count(b.name, "/")-strings.Count(a.name, "/"), cmp.Compare(b.name, a.name))
	})
	set := template.New("").Option("missingkey=zero").Funcs(r.functions())
	r.bind(set)
	for _, p := range r.pages {
		if _, err := set.New(p.name).Parse(p.text); err != nil {
			return Result{}, brief(err)
		}
	}
	var result Result
	var failure error
	for _, p := range r.pages {
		r.isGuessed = false
		out, err := p.run(set)
		asked, asks := errors.AsType[demand](err)
		switch {
		case asks:
			result.Demand = cmp.Or(result.Demand, fmt.Errorf("%s fails: %w", p.name, asked))
		case err != nil && !r.isGuessed:
			failure = cmp.Or(failure, brief(err))
		case err == nil:
			result.Manifests = fmt.Appendf(result.Manifests, "\n---\n%s", out)
		}
	}
	if result.Demand != nil { // any other failure may be for lack of the same value
		failure = nil
	}
	return result, failure
}

// addPages adds the templates of a chart and of its subcharts, and returns the chart's dot.
func (r *renderer) addPages(in *instance, top string, own values) (values, error) {
	about := struct {
		helm.Metadata
		IsRoot bool
	}{Metadata: *in.Metadata, IsRoot: in.dir == ""}
	about.Name = in.name
	subcharts := values{}
	dot := values{
		"Chart":        about,
		"Files":        filesOf(in.Files),
		"Values":       table(own),
		"Subcharts":    subcharts,
		"Release":      release(),
		"Capabilities": capabilitiesFor(in.Root().Metadata.KubeVersion),
	}
	for _, child := range in.children {
		var err error
		subcharts[child.name], err = r.addPages(child, top, tableIn(own, child.name))
		if err != nil {
			return nil, err
		}
	}
	dir := path.Join(top, in.dir)
	for _, f := range in.Templates {
		if in.Metadata.Type != "library" || isPartial(f.Name) {
			name := path.Join(dir, f.Name)
			r.pages = append(r.pages, page{name: name, text: string(f.Data), basePath: dir + "/templates", dot: dot})
		}
	}
	for _, f := range in.Files {
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(f.Name)))
		if !strings.HasPrefix(f.Name, "crds/") || !isManifest {
			continue
		}
		if err := checkManifests(string(f.Data)); err != nil {
			return nil, fmt.Errorf("%s is no manifest: %w", path.Join(in.dir, f.Name), err)
		}
	}
	return dot, nil
}

func isPartial(name string) bool { return strings.HasPrefix(path.Base(name), "_") }

// run returns the manifests that a template gives.
func (p page) run(set *template.Template) (string, error) {
	if isPartial(p.name) {
		return "", nil
	}
	p.dot["Template"] = values{"Name": p.name, "BasePath": p.basePath}
	var out strings.Builder
	if err := set.ExecuteTemplate(&out, p.name, p.dot); err != nil || strings.HasSuffix(p.name, "NOTES.txt") {
		return "", err
	}
	text := withoutNoValue(out.String())
	if err := checkManifests(text); err != nil {
		return "", fmt.Errorf("%s gives no manifest: %w", p.name, err)
	}
	return text, nil
}

func withoutNoValue(text string) string { return strings.ReplaceAll(text, "<no value>", "") }

// A template that trims its newlines may put a document's first line right after the three dashes, and Helm takes that.
var manifestSeparator = regexp.MustCompile(`(?m)^---`)

// checkManifests reads the fields that Helm needs to put manifests in order.
func checkManifests(text string) error {
	for _, document := range manifestSeparator.Split(strings.TrimSpace(text), -1) {
		var head struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			Metadata   *struct {
				Name        string            `json:"name"`
				Annotations map[string]string `json:"annotations"`
			} `json:"metadata"`
		}
		if err := yaml.Unmarshal([]byte(strings.TrimSpace(document)), &head); err != nil {
			return err
		}
	}
	return nil
}

// brief returns the error of the innermost template, since each include adds a clause.
func brief(err error) error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if deeper, ok := errors.AsType[template.ExecError](inner); ok {
			err = deeper
		}
	}
	return errors.New(strings.TrimPrefix(err.Error(), "template: "))
}
